"""The rows about call stacks: what unwinding costs, and what a recording takes."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.lab import LOAD_CPU, TRACER_CPU, Daemon, Lab, Word, median_of, reap
from bench.peers import perf, perf_script
from bench.row import Row

SOURCE = Path(__file__).parents[1] / "e2e/programs/stacks/callers.c"
SAMPLING: list[Word] = ["-F", 999]
WORK_MS = 20_000


def _cpu_ns(daemon: Daemon) -> int:
    """With that of its workers."""
    tasks = Path(f"/proc/{daemon.process.pid}/task")
    workers = [int(pid) for file in tasks.glob("*/children") for pid in file.read_text().split()]
    return daemon.cpu_ns() + sum(time.clock_gettime_ns(~pid << 3 | 2) for pid in workers)


def _count_samples(lab: Lab) -> int:
    with lab.output.open() as lines:
        return sum("cpu-clock" in line for line in lines)


def _ours(lab: Lab, program: Path, verb: str, output: Path) -> float:
    """Returns the CPU time of a fresh daemon, its worker and tracectl."""
    with lab.daemon() as daemon:
        load = lab.spawn(program, "wait", 1, "work-ms", WORK_MS, cpu=LOAD_CPU,
                         stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        assert load.stdin
        before = _cpu_ns(daemon)
        [stream] = daemon.streams(1, "--stack", *SAMPLING, "--output", output, "-p", load.pid,
                                  "cpu-clock", verb=verb)
        load.stdin.close()
        reap(load)
        return reap(stream) + _cpu_ns(daemon) - before


def stacks(lab: Lab) -> Iterator[Row]:
    program, data, kept = (lab.folder / name for name in ("callers", "perf.data", "kept"))
    lab.run("gcc", "-O2", "-g", "-fomit-frame-pointer", "-pthread", "-o", program, SOURCE)
    reap(lab.spawn(*perf(lab), "record", "-q", "-N", "-e", "cpu-clock", *SAMPLING, "--call-graph",
                   "dwarf", "-o", data, "--", "taskset", "-c", LOAD_CPU, program, "work-ms",
                   WORK_MS, cpu=TRACER_CPU))
    peer_ns = median_of(3, lambda: perf_script(lab, "-i", data) / _count_samples(lab))
    # Without inlined frames, which tracerd always gives, perf needs no addr2line.
    bare_ns = median_of(
        3, lambda: perf_script(lab, "--no-inline", "-i", data) / _count_samples(lab))
    peer_bytes = data.stat().st_size / _count_samples(lab)
    data.unlink()

    cpu_ns = _ours(lab, program, "stream", kept)
    kept.rename(lab.output)
    what = "CPU for a sample with its stack, from ring to text with lines and inlined frames"
    ours = cpu_ns / _count_samples(lab) / 1e3
    yield Row(what, ours, "µs", "perf script", peer_ns / 1e3, 1 / 2)
    yield Row(what, ours, "µs", "perf script --no-inline", bare_ns / 1e3)
    _ours(lab, program, "record", kept)
    lab.run(lab.programs / "tracectl", "script", "-i", kept, "--output", lab.output)
    yield Row("A recording's size for a sample with its stack",
              kept.stat().st_size / _count_samples(lab), "B", "perf record --call-graph dwarf",
              peer_bytes, 1 / 10)
