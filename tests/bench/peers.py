"""Runs perf and bpftrace on the benchmark's load."""

import contextlib
import os
import subprocess
from collections.abc import Iterator

from bench.lab import HIT, TRACER_CPU, Lab, Load, Process, Word, reap, wait_until

PERF_EVENT = f"bench{os.getpid()}:hit"


def perf(lab: Lab) -> list[Word]:
    return ["perf", "--buildid-dir", lab.folder / "perf-cache"]


@contextlib.contextmanager
def perf_probe(lab: Lab, spec: str = f"{PERF_EVENT}={HIT}") -> Iterator[None]:
    try:
        lab.run(*perf(lab), "probe", "-x", lab.load, "--add", spec)
        yield
    finally:
        lab.run(*perf(lab), "probe", "--del", PERF_EVENT.replace("hit", "*"))


def perf_record(lab: Lab, load: Load, *words: Word, stdout: int | None = None) -> Process:
    """Returns once perf is recording the load."""
    (commands, to_perf), (from_perf, answers) = os.pipe(), os.pipe()
    process = lab.spawn(*perf(lab), "record", "-q", "-B", "-N", "-p", load.pid, "--control",
                        f"fd:{commands},{answers}", *words, cpu=TRACER_CPU, stdout=stdout,
                        pass_fds=[commands, answers])
    os.close(commands)
    os.close(answers)
    os.write(to_perf, b"ping\n")  # both stay open, since perf takes their end for an error
    os.read(from_perf, 16)
    return process


def perf_script(lab: Lab, *words: Word, stdin: object = None) -> float:
    """Writes to the lab's output, and returns the CPU time that it took, in ns."""
    with lab.output.open("wb") as output:
        return reap(lab.spawn(*perf(lab), "script", *words, cpu=TRACER_CPU, stdin=stdin,
                              stdout=output, stderr=subprocess.DEVNULL))


def bpftrace(lab: Lab, load: Load, action: str, to_file: bool) -> Process:
    """Returns once bpftrace runs `action` at each call of hit(). It ends with the load.

    Its programs on tracepoints would run for the whole machine, so it is given only this uprobe.
    """
    output: list[Word] = ["-o", lab.output] if to_file else ["-B", "line"]
    process = lab.spawn("bpftrace", "-q", "-p", load.pid, *output, "-e",
                        f"uprobe:{lab.load}:hit {{ {action} }}", cpu=TRACER_CPU,
                        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def waits_for_events() -> bool:
        with open(f"/proc/{process.pid}/wchan") as place:
            return "poll" in place.read()

    wait_until(waits_for_events)
    return process
