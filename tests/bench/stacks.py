"""The rows about call stacks: what unwinding costs, and what a recording takes."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.lab import LOAD_CPU, TRACER_CPU, Daemon, Lab, Word, median_of, reap
from bench.peers import perf, perf_script
from bench.row import Row

SOURCE = Path(__file__).parents[1] / "e2e/programs/stacks/callers.c"
RATES_HZ = 999, 4000  # the second is perf's default
WORK_MS = 20_000


def _unwinding_ns(daemon: Daemon) -> tuple[int, int]:
    """The CPU time of the daemon's workers, and that of its thread which talks to them."""
    tasks = list(Path(f"/proc/{daemon.process.pid}/task").iterdir())
    workers = [int(pid) for task in tasks for pid in (task / "children").read_text().split()]
    return (sum(time.clock_gettime_ns(~pid << 3 | 2) for pid in workers),
            sum(int((task / "schedstat").read_text().split()[0]) for task in tasks
                if (task / "comm").read_text() == "tracerd-stacks\n"))


def _count_samples(lab: Lab) -> int:
    with lab.output.open() as lines:
        return sum("cpu-clock" in line for line in lines)


def _ours(lab: Lab, program: Path, rate_hz: int, verb: str, output: Path) -> tuple[float, float]:
    """The CPU time of a fresh daemon, its worker and tracectl, and the part that unwinds."""
    with lab.daemon() as daemon:
        load = lab.spawn(program, "wait", 1, "work-ms", WORK_MS, cpu=LOAD_CPU,
                         stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        assert load.stdin
        before = daemon.cpu_ns() + _unwinding_ns(daemon)[0]
        [stream] = daemon.streams(1, "--stack", "-F", rate_hz, "--output", output, "-p", load.pid,
                                  "cpu-clock", verb=verb)
        load.stdin.close()
        reap(load)
        client_ns = reap(stream)
        workers_ns, thread_ns = _unwinding_ns(daemon)
        return client_ns + daemon.cpu_ns() + workers_ns - before, workers_ns + thread_ns


def _at_rate(lab: Lab, program: Path, rate_hz: int) -> Iterator[Row]:
    data, kept = lab.folder / "perf.data", lab.folder / "kept"
    words: list[Word] = ["-e", "cpu-clock", "-F", rate_hz, "--call-graph", "dwarf", "-o", data]
    reap(lab.spawn(*perf(lab), "record", "-q", "-N", *words, "--", "taskset", "-c", LOAD_CPU,
                   program, "work-ms", WORK_MS, cpu=TRACER_CPU))
    script_ns = median_of(3, lambda: perf_script(lab, "-i", data))
    count = _count_samples(lab)
    script_us, peer_bytes = script_ns / count / 1e3, data.stat().st_size / count
    data.unlink()

    all_ns, unwinding_ns = _ours(lab, program, rate_hz, "stream", kept)
    kept.rename(lab.output)
    count = _count_samples(lab)
    yield Row(f"CPU for a sample with its stack at {rate_hz} Hz, from ring to text",
              all_ns / count / 1e3, "µs", "perf script", script_us, 1 / 2)
    yield Row("Of that, unwinding and naming",
              unwinding_ns / count / 1e3, "µs", "perf script", script_us, 1 / 2)
    _ours(lab, program, rate_hz, "record", kept)
    lab.run(lab.programs / "tracectl", "script", "-i", kept, "--output", lab.output)
    yield Row("A recording's size for such a sample", kept.stat().st_size / _count_samples(lab),
              "B", "perf record --call-graph dwarf", peer_bytes, 1 / 10)


def stacks(lab: Lab) -> Iterator[Row]:
    program = lab.folder / "callers"
    lab.run("gcc", "-O2", "-g", "-fomit-frame-pointer", "-pthread", "-o", program, SOURCE)
    for rate_hz in RATES_HZ:
        yield from _at_rate(lab, program, rate_hz)
