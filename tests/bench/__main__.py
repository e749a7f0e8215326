"""Prints the benchmark's table. tests/bench/run prepares for this and runs it."""

import argparse
import contextlib
import os
import sys
import tempfile
from pathlib import Path

from bench import aggregation, control, events, growth, guard, page, serve, soak, stacks, syscalls
from bench.lab import Lab
from bench.row import HEADER

PARTS = {part.__name__: part for part in (
    events.cpu, events.flood, events.hit, events.subscribers, events.latency, control.idle,
    events.stopped, control.resolve, control.one_shot, control.glob, control.cheap_sites,
    growth.growth, growth.merging, growth.resources, guard.guard, page.page,
    aggregation.aggregation, syscalls.syscalls, stacks.stacks, serve.serve, soak.soak)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run")
    parser.add_argument("programs", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("parts", nargs="*", metavar="PART", help="of: " + " ".join(PARTS))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"no part {unknown.pop()}; there are: {' '.join(PARTS)}")
    os.environ.pop("TRACECTL_SOCKET", None)
    os.environ["DEBUGINFOD_URLS"] = ""
    missed = False
    with tempfile.TemporaryDirectory(prefix="tracerd-bench-") as folder:
        with contextlib.closing(Lab(arguments.programs.resolve(), Path(folder))) as lab:
            print(HEADER, flush=True)
            for name in arguments.parts or [name for name in PARTS if name != "soak"]:
                for row in PARTS[name](lab):
                    print(row, flush=True)
                    missed |= str(row).endswith("| NO |")
    sys.exit(missed)


main()
