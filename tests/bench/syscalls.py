"""What showing each system call costs a program that makes nothing else."""

import subprocess
from collections.abc import Iterator

from bench.lab import LOAD_CPU, TRACER_CPU, Lab, Word, count_lines, median_of
from bench.peers import perf
from bench.row import Row

CALLS = 200_000
RUNS = 5


def _call_ns(lab: Lab, *tracer: Word, whole: bool = False) -> float:
    """The time of one call, by the load's own clock. With `whole`, every call must be shown."""
    load: list[Word] = ["taskset", "-c", LOAD_CPU, lab.load, "seek", CALLS, 0, 1, 1]
    process = lab.spawn(*tracer, *load, cpu=TRACER_CPU, stdin=subprocess.DEVNULL,
                        stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    output, errors = process.communicate()
    if process.returncode != 0 or (whole and count_lines(lab.output) < CALLS):
        raise RuntimeError(f"{process.args!r} failed, or lost calls: {errors.decode()}")
    return float(output.split()[1])


def syscalls(lab: Lab) -> Iterator[Row]:
    alone_ns = median_of(RUNS, lambda: _call_ns(lab))

    def added_ns(*tracer: Word, whole: bool = True) -> float:
        return median_of(RUNS, lambda: _call_ns(lab, *tracer, whole=whole)) - alone_ns

    with lab.daemon() as daemon:
        ours = added_ns(*daemon.ctl, "syscalls", "--output", lab.output, "--")
    what = "Time added to a system call that is shown"
    yield Row(what, ours, "ns", "strace", added_ns("strace", "-o", lab.output), most_ratio=0.2)
    # perf trace keeps the pace by losing calls. It mounts tracefs, if nobody has.
    theirs = added_ns("unshare", "--mount", *perf(lab), "trace", "-o", lab.output, "--",
                      whole=False)
    yield Row(what, ours, "ns", "perf trace", theirs, most_ratio=1)
