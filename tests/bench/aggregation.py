"""The rows about aggregation in the daemon."""

from collections.abc import Iterator

from bench.lab import SEEK, Lab, Load, finish, median_of
from bench.row import Row

EVENTS = 1_000_000


def _run(lab: Lab, *words: str) -> tuple[float, float]:
    """The CPU time of daemon and client for an event, in ns, and the daemon's peak in MB."""
    with lab.daemon() as daemon:
        load = Load(lab, "seek", EVENTS)
        [stream] = daemon.streams(1, "--output", lab.output, "-p", load.pid, SEEK, *words,
                                  verb="agg")
        before = daemon.cpu_ns()
        load.run()
        cpu_ns, lost = finish(stream, EVENTS)
        if lost:
            raise AssertionError("events were lost")
        return (cpu_ns + daemon.cpu_ns() - before) / EVENTS, daemon.megabytes("VmHWM")


def aggregation(lab: Lab) -> Iterator[Row]:
    few, many = (("--by", key, "--histogram", "offset") for key in ("comm", "offset"))
    yield Row("CPU for an event, from ring to a histogram by comm",
              median_of(3, lambda: _run(lab, *few)[0]), "ns")
    yield Row("The daemon's peak memory with a key that has a million values", _run(lab, *many)[1],
              "MB", "with one value", _run(lab, *few)[1])
