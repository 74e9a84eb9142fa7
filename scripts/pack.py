"""Fills the folder for scripts/gpu-pack, from cargo's JSON messages on standard input."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

RUNNER = """#!/usr/bin/env bash
# Runs every GPU test and program in this folder. They fail if there is no GPU.
cd "$(dirname "$0")" || exit
failed=()
check() {{
    printf '\\n== %s\\n' "$*"
    "$@" || failed+=("$1")
}}

{checks}

if ((${{#failed[@]}})); then
    printf '\\nFAILED: %s\\n' "${{failed[*]}}"
    exit 1
fi
printf '\\nEverything passed.\\n'
"""


def gpu_filter(target: dict, executable: str) -> "list[str] | None":
    """The arguments that select a test executable's GPU tests, or None if it has none."""
    if target["name"] == "gpu" or "gpu" in target.get("required-features", []):
        return []
    listed = subprocess.check_output([executable, "--list", "--format=terse", "gpu::"])
    return ["gpu::"] if listed.strip() else None


def main(folder: Path) -> None:
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"]))
    package_names = {package["id"]: package["name"] for package in metadata["packages"]}
    # Programs there are packed, but they are started by tests or by hand.
    not_run = {Path(metadata["workspace_root"], name) for name in ("benchmarks", "suites")}
    checks: dict[str, list[str]] = {}
    for message in map(json.loads, sys.stdin):
        executable = message.get("executable")
        if not executable or "gpu" not in message["features"]:
            continue
        target = message["target"]
        if message["profile"]["test"]:
            name = f"test-{package_names[message['package_id']]}-{target['name']}"
            arguments = gpu_filter(target, executable)
            if arguments is None:
                continue
        else:
            name = target["name"]
            arguments = ["doctor"] if name == "cargo-fatbin" else []
        subprocess.check_call(["strip", "-o", folder / name, executable])
        if message["profile"]["test"] or not_run.isdisjoint(Path(target["src_path"]).parents):
            checks[name] = [f"./{name}", *arguments]

    if not any(name.startswith("test-") for name in checks):
        sys.exit("error: cargo built no GPU test")
    lines = [f"check {shlex.join(command)}" for _, command in sorted(checks.items())]
    (folder / "run").write_text(RUNNER.format(checks="\n".join(lines)))
    (folder / "run").chmod(0o755)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
