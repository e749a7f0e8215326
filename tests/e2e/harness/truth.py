"""What a test program says that it did, to compare with what a probe saw."""

from collections import defaultdict
from pathlib import Path

from harness.machine import Machine
from harness.paths import PROGRAMS


def told(machine: Machine, program: Path) -> dict[str, list[int]]:
    """Runs a program that uses programs/tell.h, untraced, and gives its values by name."""
    values = defaultdict(list)
    for line in machine.run(program).stdout.splitlines():
        what, value = line.split()
        values[what].append(int(value))
    return dict(values)


def line_of(source: str, text: str) -> int:
    """The number of the one line that holds `text`, in a file of programs/."""
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number
