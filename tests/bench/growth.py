"""The rows about how costs grow."""

import json
import math
import os
from collections.abc import Iterator

from bench.events import daemon_cpu_with_subscribers
from bench.lab import SEEK, Daemon, Lab, Load, Word, finish, median_of
from bench.row import Row

FLAT = 1.25  # the ratio up to which a cost counts as unchanged


def _daemon_cpu(daemon: Daemon, load: Load, *events: Word) -> float:
    """For each event, in ns. Arming and disarming are left out."""
    [stream] = daemon.streams(1, "--output", "/dev/null", "-p", load.pid, *events)
    before = daemon.cpu_ns()
    load.run(exit=False)
    cpu_ns = daemon.cpu_ns() - before
    load.exit()
    if finish(stream, load.count)[1]:
        raise AssertionError("events were lost")
    return cpu_ns / load.count


def growth(lab: Lab) -> Iterator[Row]:
    def probes(count: int, glob: str) -> float:
        with lab.daemon() as daemon:
            daemon.ask("add-probe", "-x", lab.load, f"{glob} seq")
            return median_of(3, lambda: _daemon_cpu(
                daemon, Load(lab, "spread", 500_000, functions=count), "*"))

    def threads(count: int) -> float:
        with lab.daemon() as daemon:
            return median_of(3, lambda: _daemon_cpu(
                daemon, Load(lab, "seek", 1_000_000, threads=count), SEEK))

    def further(few: int, many: int) -> float:
        return (shared[many] - shared[few]) / (many - few)

    def history(millions: int) -> float:
        """While a recorder takes its last million events."""
        with lab.daemon() as daemon:
            loads = [Load(lab, "seek", 1_000_000) for _ in range(millions)]
            daemon.ask("add-recorder", "r", "--budget", "off", "--keep", "1GiB", "-p",
                       ",".join(str(load.pid) for load in loads), SEEK)
            for load in loads:
                before = daemon.cpu_ns()
                load.run()
            cpu_ns = daemon.cpu_ns() - before
            daemon.ask("remove-recorder", "r")
            return cpu_ns / 1e6

    shared = {n: median_of(3, lambda: daemon_cpu_with_subscribers(lab, n)) for n in (1, 7, 61)}
    what = "Daemon CPU for an event, with"
    yield Row(f"{what} 100 probes", probes(100, "f0??"), "ns", "10", probes(10, "f00?"), FLAT)
    yield Row(f"{what} 100 threads", threads(100), "ns", "10", threads(10), FLAT)
    yield Row(f"{what} 60 further subscribers, for each", further(1, 61), "ns", "6", further(1, 7),
              FLAT)
    yield Row(f"{what} 10 M events in a recorder's history", median_of(3, lambda: history(10)),
              "ns", "1 M", median_of(3, lambda: history(1)), FLAT)


def merging(lab: Lab) -> Iterator[Row]:
    report = json.loads(lab.run(lab.programs / "dispatch_bench", "--benchmark_format=json"))
    cost = {run["name"].removesuffix("/manual_time"): 1e9 / run["items_per_second"]
            for run in report["benchmarks"]}
    for cpus in 8, 64, 512:
        yield Row(f"Draining and merging {cpus} synthetic rings, for an event",
                  cost[f"Merge/{cpus}"], "ns", "2 rings", cost["Merge/2"], math.log2(cpus))
    yield Row("Draining and decoding 8 synthetic rings of 64-field records on two threads",
              cost["Decode/2"], "ns", "one thread", cost["Decode/1"])


def resources(lab: Lab) -> Iterator[Row]:
    with lab.daemon() as daemon:
        before = len(daemon.entries("fd"))
        load = Load(lab, "seek", 1000, threads=1000)
        [stream] = daemon.streams(1, "--output", "/dev/null", "-p", load.pid, SEEK)
        cpus = os.sysconf("SC_NPROCESSORS_CONF")
        what = f"One event on a target of 1,000 threads, on {cpus} CPUs"
        yield Row(f"{what}: descriptors", len(daemon.entries("fd")) - before, "")
        with open(f"/proc/{daemon.process.pid}/maps") as maps:
            spans = [line.split()[0].split("-") for line in maps if "[perf_event]" in line]
        yield Row(f"{what}: locked memory",
                  sum(int(end, 16) - int(start, 16) for start, end in spans) / 1e6, "MB")
        load.run()
        finish(stream, load.count)
