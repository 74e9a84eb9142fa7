#!/usr/bin/env python3
"""Compares `cargo fatbin inspect --images` with `cuobjdump -lelf -lptx` on one large library.

    pip install --no-deps --target /tmp/cublas nvidia-cublas==13.1.0.3
    cargo build --release --package cargo-fatbin
    benchmarks/inspect/compare.py /tmp/cublas/nvidia/cu13/lib/libcublasLt.so.13

It fails unless both list the same images; with --kernels, also the same kernels, registers and
shared memory. Linux only.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

ROUNDS = 7


def measure(command: list[str]) -> tuple[float, float]:
    """Wall seconds and peak resident MiB. The peak is never below this script's own."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def output(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def agree(what: str, ours: Counter, theirs: Counter) -> None:
    if ours != theirs or not ours:
        only_ours, only_theirs = list(ours - theirs)[:3], list(theirs - ours)[:3]
        sys.exit(f"the {what} differ\nonly ours: {only_ours}\nonly cuobjdump's: {only_theirs}")
    print(f"both list the same {ours.total()} {what}")


def images_of(command: list[str]) -> list[dict]:
    modules = json.loads(output([*command, "--json"]))["modules"]
    # cuobjdump shows the inputs of a device link only when asked for all.
    return [image for m in modules if m["linkage"] != "link_input" for image in m["images"]]


def compare_images(ours: list[str], theirs: list[str]) -> None:
    # cuobjdump's file names leave out the f of a family target.
    found = Counter((image["kind"], image["arch"].rstrip("f")) for image in images_of(ours))
    names = re.findall(r"\.sm_(\d+a?)f?\.(cubin|ptx)$", output(theirs), re.MULTILINE)
    kinds = {"cubin": "sass", "ptx": "ptx"}
    agree("images", found, Counter((kinds[kind], arch) for arch, kind in names))


def compare_kernels(ours: list[str], theirs: list[str]) -> None:
    found = Counter(
        (kernel["symbol"], kernel["registers"], kernel["shared_bytes"])
        for image in images_of(ours)
        if image["kind"] == "sass"
        for kernel in image["kernel_details"]
    )
    # Only a kernel has the constant bank 0, which holds its parameters.
    pattern = r"Function (\S+):\s+REG:(\d+) STACK:\d+ SHARED:(\d+) .*CONSTANT\[0\]"
    rows = re.findall(pattern, output(theirs))
    listed = Counter((symbol, int(registers), int(shared)) for symbol, registers, shared in rows)
    agree("kernels, with registers and shared memory", found, listed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("library")
    parser.add_argument("--tool", default=str(Path(__file__).parents[2] / "target/release/cargo-fatbin"))
    parser.add_argument("--cuobjdump", default="cuobjdump")
    parser.add_argument("--kernels", action="store_true")
    args = parser.parse_args()

    inspect = [args.tool, "inspect", args.library]
    ours, theirs = [*inspect, "--images"], [args.cuobjdump, "-lelf", "-lptx", args.library]
    # They take turns, after a round that fills the page cache.
    rounds = [(measure(ours), measure(theirs)) for _ in range(1 + ROUNDS)][1:]
    print(f"{args.library}: {os.path.getsize(args.library) / 1e6:.0f} MB, median of {ROUNDS} runs")
    medians = []
    for name, runs in zip(("inspect --images", "cuobjdump -lelf -lptx"), zip(*rounds)):
        medians.append(statistics.median(seconds for seconds, _ in runs))
        print(f"{name:24}{medians[-1] * 1e3:8.1f} ms{max(peak for _, peak in runs):8.0f} MiB at most")
    print(f"cuobjdump takes {medians[1] / medians[0]:.1f}x as long")

    compare_images(ours, theirs)
    if args.kernels:
        compare_kernels(inspect, [args.cuobjdump, "-res-usage", args.library])


if __name__ == "__main__":
    main()
