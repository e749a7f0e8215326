"""The rows about the overhead guard, with default settings."""

import json
from collections.abc import Iterator
from typing import Any

from bench.lab import HIT, Lab, Load, Word, median_of, reap
from bench.row import Row


def _run(lab: Lab, load: Load, *words: Word) -> tuple[float, list[dict[str, Any]]]:
    """The time of each call in ns, and the stream's records."""
    with lab.daemon(cpu=None) as daemon:
        [stream] = daemon.streams(1, "-o", "json", "--output", lab.output, "-x", lab.load, "-p",
                                  load.pid, *words, verb="trace", guarded=True)
        each_ns = load.run()
        reap(stream)
        return each_ns, [json.loads(line) for line in lab.output.read_bytes().splitlines()]


def guard(lab: Lab) -> Iterator[Row]:
    """A call takes a few ns when it is not probed, so the load tells the two apart itself."""
    count = int(10e9 / median_of(3, lambda: Load(lab, "timed", 100_000_000).run()))
    for what, spec in ("an emulated", HIT), ("a single-stepped", "hit+0 seq"):
        load = Load(lab, "timed", count)
        each_ns, records = _run(lab, load, spec)
        times = [record["mono_ns"] for record in records if record["type"] == "event"]
        gaps = sum(record["type"] == "gap" and "to" not in record for record in records)
        if times[-1] - times[0] < each_ns * count / 2:
            raise AssertionError("no event came in the second half")
        yield Row(f"Share of a {each_ns * count / 1e9:.1f} s tight loop that {what} probe takes, "
                  f"with {gaps} gaps", 100 * load.slow_ns / each_ns, "%", most_value=15)
    records = _run(lab, Load(lab, "hit", 10_000, rate=1000), "hit+0 seq")[1]
    yield Row("Pauses of a single-stepped probe that is hit 1,000 times a second for 10 s",
              sum(record["type"] == "gap" for record in records), "", most_value=0)
