"""What the tests of counters share: programs/counted.c, and reading `tracectl stat`."""

from pathlib import Path

from harness.machine import Machine
from harness.tracectl import Output

PAGES = 0x200000000
MARK = 0x1122334455667788
ON_PAGES = f"address >= {PAGES} && address < {2 * PAGES}"


def has_pmu() -> bool:
    return any(Path("/sys/bus/event_source/devices", name).exists() for name in ("cpu", "cpu_core"))


def extent(machine: Machine, program: Path, symbol: str) -> range:
    """The addresses of a function or variable, as linked."""
    for line in machine.run("nm", "-S", program).stdout.splitlines():
        *numbers, _, name = line.split()
        if name == symbol:
            return range(int(numbers[0], 16), int(numbers[0], 16) + int(numbers[1], 16))
    raise KeyError(symbol)


def totals(out: Output) -> dict[str, int | None]:
    """By event. None for one that was not counted."""
    return {record["event"]: record.get("value") for record in out.of_type("count")}
