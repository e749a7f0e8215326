"""Starts and measures the benchmark's processes. The load has one CPU, and the tracer another."""

import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Word = str | int | Path
Process = subprocess.Popen[bytes]

SEEK = "syscalls:sys_enter_lseek"
HIT = "hit seq size path:string"
TRACER_CPU, LOAD_CPU = sorted(os.sched_getaffinity(0))[:2]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("a process of the benchmark did not get ready")
        time.sleep(0.005)


def median_of(times: int, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(times))


def reap(process: Process) -> float:
    """Waits for it to succeed, and returns the CPU time that it took, in ns."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return float(usage.ru_utime + usage.ru_stime) * 1e9


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


class Load:
    """load.c, which is waiting to begin once constructed."""

    def __init__(self, lab: "Lab", kind: str, count: int, rate: int = 0, threads: int = 1,
                 functions: int = 1) -> None:
        self.count = count
        self._process = lab.spawn(lab.load, kind, count, rate, threads, functions, cpu=LOAD_CPU,
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self._process.pid
        assert self._process.stdout
        self._process.stdout.readline()

    def begin(self, exit: bool = True) -> None:
        """With `exit`, it exits when it is done, and otherwise at exit()."""
        assert self._process.stdin
        if exit:
            self._process.stdin.close()
        else:
            os.write(self._process.stdin.fileno(), b"\n")

    def run(self, exit: bool = True) -> float:
        """Returns the nanoseconds that each event took it."""
        self.begin(exit)
        assert self._process.stdout
        each_ns, self.slow_ns = map(float, self._process.stdout.readline().split())
        if exit:
            self.exit()
        return each_ns

    def exit(self) -> None:
        self.begin()
        reap(self._process)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


class Daemon:
    def __init__(self, lab: "Lab", cpu: int | None) -> None:
        self._lab = lab
        socket = lab.folder / "socket"
        self.process = lab.spawn(lab.programs / "tracerd", "--socket", socket, "--log-level",
                                 "warn", "--state-dir", lab.folder / "state", "--config",
                                 lab.config, cpu=cpu)
        self.ctl: list[Word] = [lab.programs / "tracectl", "--socket", socket]
        wait_until(lambda: socket.exists() or self.process.poll() is not None)
        self.ask("status")

    def ask(self, verb: str, *words: Word) -> list[dict[str, Any]]:
        return [json.loads(line) for line in
                self._lab.run(*self.ctl, verb, "-o", "json", *words).splitlines()]

    def streams(self, count: int, *words: Word, verb: str = "stream", cpu: int | None = TRACER_CPU,
                stdout: int | None = None, guarded: bool = False) -> list[Process]:
        """Starts so many equal streams, and waits until they are armed."""
        budget = [] if guarded else ["--budget", "off"]
        wanted = len(self.ask("list-streams")) + count
        started = [self._lab.spawn(*self.ctl, verb, *budget, *words, cpu=cpu, stdout=stdout,
                                   stderr=subprocess.PIPE) for _ in range(count)]
        wait_until(lambda: len(self.ask("list-streams")) == wanted
                   or any(one.poll() is not None for one in started))
        for one in started:
            if one.stderr and one.poll() is not None:
                raise RuntimeError(one.stderr.read().decode())
        return started

    def cpu_ns(self) -> int:
        return time.clock_gettime_ns(~self.process.pid << 3 | 2)  # the process's CPU clock

    def status(self, key: str, thread: str = "") -> int:
        """A number from /proc/PID/status."""
        text = Path(f"/proc/{self.process.pid}", thread, "status").read_text()
        return int(re.findall(rf"^{key}:\s+(\d+)", text, re.M)[0])

    def megabytes(self, key: str) -> float:
        return self.status(key) * 1024 / 1e6

    def entries(self, folder: str) -> list[str]:
        return os.listdir(f"/proc/{self.process.pid}/{folder}")


def finish(stream: Process, hits: int) -> tuple[float, int]:
    """Waits for a text stream, and checks its account. Returns its CPU time and its loss."""
    assert stream.stderr
    words = stream.stderr.read().decode()
    cpu_ns = reap(stream)
    delivered, lost = map(int, re.findall(r"(\d+) events? delivered, (\d+) lost", words)[0])
    if delivered + lost != hits:
        raise AssertionError(f"{hits} hits, but: {words}")
    return cpu_ns, lost


class Lab:
    def __init__(self, programs: Path, folder: Path) -> None:
        self.programs = programs
        self.folder = folder
        self.load = folder / "load"  # nothing else runs this copy
        self.output = folder / "output"
        self.config = folder / "tracerd.toml"
        self.config.touch()
        self._processes: list[Process] = []
        self.run("gcc", "-O2", "-g", "-fcf-protection", "-pthread", "-o", self.load,
                 Path(__file__).with_name("load.c"))

    def spawn(self, *words: Word, cpu: int | None = None, **options: Any) -> Process:
        pin = [] if cpu is None else ["taskset", "-c", str(cpu)]
        self._processes.append(subprocess.Popen([*pin, *map(str, words)], **options))
        return self._processes[-1]

    def run(self, *words: Word) -> str:
        done = subprocess.run([*map(str, words)], capture_output=True, text=True, cwd=self.folder)
        if done.returncode != 0:
            raise RuntimeError(f"{done.args} failed: {done.stderr}")
        return done.stdout

    def time_ms(self, *words: Word) -> float:
        start = time.monotonic()
        self.run(*words)
        return (time.monotonic() - start) * 1e3

    @contextlib.contextmanager
    def daemon(self, cpu: int | None = TRACER_CPU) -> Iterator[Daemon]:
        """A fresh daemon with default settings. All of them share one state folder."""
        daemon = Daemon(self, cpu)
        yield daemon
        daemon.process.terminate()
        reap(daemon.process)
        self.output.unlink(missing_ok=True)

    def close(self) -> None:
        for process in self._processes:
            if process.poll() is None:
                process.terminate()
                process.send_signal(signal.SIGCONT)
                process.wait()
