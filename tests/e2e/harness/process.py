"""A running program, here or in a guest. Every wait has a deadline and says what it saw."""

import dataclasses
import shlex
import threading
import time
from collections.abc import Callable
from typing import Protocol, TypeVar

from harness.child import EXITED, STDERR, STDOUT, Report

# Only a failing test waits this long, so it suits an emulated guest on a busy machine.
DEADLINE_S = 120.0

T = TypeVar("T")


def wait_until(condition: Callable[[], T | None], what: str) -> T:
    """Polls for a state that nothing announces, and returns the first true value."""
    deadline = time.monotonic() + DEADLINE_S
    pause = 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return value


@dataclasses.dataclass(repr=False)
class Result:
    """What a program did. A negative status is the signal that ended it."""

    argv: list[str]
    status: int | None
    raw_stdout: bytes
    raw_stderr: bytes

    @property
    def stdout(self) -> str:
        return self.raw_stdout.decode(errors="surrogateescape")

    @property
    def stderr(self) -> str:
        return self.raw_stderr.decode(errors="surrogateescape")

    def __repr__(self) -> str:
        out, err = (raw[-3000:].decode(errors="replace")
                    for raw in (self.raw_stdout, self.raw_stderr))
        command = shlex.join(self.argv)[:1000]
        return f"{command}\nstatus: {self.status}\nstdout: {out}\nstderr: {err}"


class Handle(Protocol):
    """The means to steer a process, as Child has them."""

    pid: int

    def write(self, data: bytes) -> None: ...
    def send_signal(self, number: int) -> None: ...


class Process:
    def __init__(self, argv: list[str], start: Callable[[Report], Handle]) -> None:
        self._argv = argv
        self._changed = threading.Condition()
        self._output = {STDOUT: bytearray(), STDERR: bytearray()}
        self._line_start = 0
        self.status: int | None = None
        self._handle = start(self._record)
        self.pid = self._handle.pid

    def write(self, data: bytes) -> None:
        self._handle.write(data)

    def close_stdin(self) -> None:
        self._handle.write(b"")

    def send_signal(self, number: int) -> None:
        if self.status is None:
            self._handle.send_signal(number)

    def read_line(self) -> bytes:
        """The next line of standard output, without its end."""
        output = self._output[STDOUT]
        self._await(lambda: output.find(b"\n", self._line_start) >= 0, "another line")
        start, end = self._line_start, output.index(b"\n", self._line_start)
        self._line_start = end + 1
        return bytes(output[start:end])

    def wait_for_stderr(self, text: str) -> None:
        self._await(lambda: text.encode() in self._output[STDERR], f"{text!r} on standard error")

    def wait(self, deadline_s: float = DEADLINE_S) -> Result:
        """Waits until it has exited and closed its output. The result holds all of that."""
        self._await(lambda: self.status is not None, "exit", deadline_s)
        return self.so_far()

    def so_far(self) -> Result:
        with self._changed:
            return Result(self._argv, self.status, bytes(self._output[STDOUT]),
                          bytes(self._output[STDERR]))

    def _await(self, done: Callable[[], bool], what: str, deadline_s: float = DEADLINE_S) -> None:
        with self._changed:
            self._changed.wait_for(lambda: done() or self.status is not None, deadline_s)
            if not done():
                raise AssertionError(f"expected {what} from {self.so_far()}")

    def _record(self, kind: int, data: bytes) -> None:
        with self._changed:
            if kind == EXITED:
                self.status = int(data)
            else:
                self._output[kind] += data
            self._changed.notify_all()
