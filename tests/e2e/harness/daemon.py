"""A tracerd with a socket and a state folder of its own."""

import contextlib
import re
import signal
from collections.abc import Iterator, Sequence

from harness.machine import Machine, Word
from harness.paths import TRACERD
from harness.process import Result, wait_until
from harness.tracectl import Tracectl


class Daemon:
    """Is ready once constructed. `wrapper` is a command that runs it, such as `unshare --mount`."""

    def __init__(self, machine: Machine, *options: Word, name: str = "daemon",
                 wrapper: Sequence[Word] = ()) -> None:
        self._machine = machine
        self.socket = machine.folder / f"{name}.sock"
        self.ctl = Tracectl(machine, self.socket)
        self.process = machine.spawn(*wrapper, TRACERD, "--socket", self.socket,
                                     "--state-dir", machine.folder / f"{name}.state", *options)
        self.ended = False
        self.group = wait_until(self._ask_for_group, "the daemon answers")

    def definitions(self) -> list[str]:
        return self._machine.definitions(self.group + "/")

    def stop(self) -> Result:
        """Stops it, and checks that it ends well and leaves no definition."""
        self.ended = True
        self.process.send_signal(signal.SIGTERM)
        self.process.send_signal(signal.SIGCONT)
        result = self.process.wait()
        assert result.status == 0, result
        assert self.definitions() == [], result
        return result

    def kill(self) -> None:
        self.ended = True
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def _ask_for_group(self) -> str | None:
        assert self.process.status is None, self.process.so_far()
        found = re.search(r"\btracerd_[0-9a-f]+\b", self.ctl.json("status", status=None).stdout)
        return found[0] if found else None


@contextlib.contextmanager
def no_definition_left(machine: Machine) -> Iterator[None]:
    """Checks that what any daemon defines during the block goes away.

    It waits, because a daemon of another test run may hold definitions for a while.
    """
    before = set(machine.definitions("tracerd_"))
    yield
    added = set(machine.definitions("tracerd_")) - before
    wait_until(lambda: added.isdisjoint(machine.definitions()), f"these are removed: {added}")
