"""Fails if the top-level modules of a crate under crates/ import each other in a circle."""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path


def product_code(file: Path) -> str:
    """Without comments and tests, which may name anything."""
    text = file.read_text(encoding="utf-8")
    tests = re.search(r"^#\[cfg\(test\)\]\s+mod \w+ \{", text, re.MULTILINE)
    lines = text[: tests.start() if tests else None].splitlines()
    return "\n".join(line.partition("//")[0] for line in lines)


def named_from_the_root(code: str) -> set[str]:
    """`a` and `b` for `crate::{a::{x, y}, b}`. A macro's `$crate` is its caller's import."""
    while (flat := re.sub(r"\b(?!crate\b)(\w+)::\{[^{}]*\}", r"\1", code)) != code:
        code = flat
    lists = re.findall(r"(?<![\w$])crate::(\w+|\{[^{}]*\})", code)
    return {name for found in lists for name in re.findall(r"(?:^|[{,])\s*(\w+)", found)}


def floors(source: Path) -> list[str]:
    root = product_code(min(source.glob("lib.rs"), default=source / "main.rs"))
    modules = set(re.findall(r"\bmod (\w+);", root))
    owners = {module: module for module in modules}
    for module, exported in re.findall(r"\buse (\w+)::([^;]*);", root):
        for name in re.findall(r"\w+", exported) if module in modules else []:
            owners.setdefault(name, module)
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for module in sorted(modules):
        files = [*source.glob(f"{module}.rs"), *source.glob(f"{module}/**/*.rs")]
        code = "\n".join(product_code(file) for file in files if file.name != "tests.rs")
        used = {owners[name] for name in named_from_the_root(code) if name in owners}
        sorter.add(module, *sorted(used - {module}))
    return list(sorter.static_order())


def main() -> int:
    status = 0
    for source in sorted(Path(__file__).parent.parent.glob("crates/*/src")):
        try:
            print(f"{source.parent.name}, lowest first:", *floors(source))
        except CycleError as error:
            circle = " uses ".join(reversed(error.args[1]))
            print(f"error: in {source.parent.name}, {circle}", file=sys.stderr)
            print("help: move what they share to a module below them", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
