"""Commands programs/puppet.c, which does known work when told to. Its header lists the commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.machine import Machine, Word

# A probe named `hit`. `square` is missing when n is a multiple of 5.
HIT = "hit=hit n parity:string square=item->square"


class Task(NamedTuple):
    pid: int
    tid: int


class Puppet:
    """Is waiting for commands once constructed."""

    def __init__(self, machine: Machine, program: Path, wrapper: Sequence[Word] = ()) -> None:
        self.path = program
        self.process = machine.spawn(*wrapper, program)
        self.pid = self.process.pid
        self.do()

    def do(self, *words: Word | bytes) -> Task:
        """Returns, once the commands are done, the thread that ran the last. Text goes as bytes."""
        self.begin(*words)
        return self.finish()

    def begin(self, *words: Word | bytes) -> None:
        line = " ".join("x" + w.hex() if isinstance(w, bytes) else str(w) for w in (*words, "id"))
        self.process.write(line.encode() + b"\n")

    def finish(self) -> Task:
        pid, tid = self.process.read_line().split()
        assert self.process.read_line() == b"done"
        return Task(int(pid), int(tid))

    def exit(self) -> None:
        """Ends it, and checks that tracing has done it no harm."""
        self.process.close_stdin()
        result = self.process.wait()
        assert result.status == 0, result
