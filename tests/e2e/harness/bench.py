"""A machine with the means to start what a test needs on it."""

from collections.abc import Sequence
from pathlib import Path

from harness.child import Child
from harness.compiler import compile_cached
from harness.daemon import Daemon
from harness.machine import Launcher, Machine, Word
from harness.puppet import HIT, Puppet


class Bench(Machine):
    def __init__(self, folder: Path, launcher: Launcher = Child) -> None:
        super().__init__(folder, launcher)
        self._daemons: list[Daemon] = []
        self._puppet_path: Path | None = None

    def build(self, source: str | Path, *flags: str, compiler: str | None = None,
              name: str | None = None) -> Path:
        """Compiles a source, named from programs/, and returns this test's own copy."""
        return self.install(compile_cached(source, flags, compiler), name)

    def start_daemon(self, *options: Word, name: str = "daemon",
                     wrapper: Sequence[Word] = ()) -> Daemon:
        self._daemons.append(Daemon(self, *options, name=name, wrapper=wrapper))
        return self._daemons[-1]

    @property
    def puppet_path(self) -> Path:
        # Functions then begin with a `push`, which the kernel emulates instead of stepping.
        self._puppet_path = self._puppet_path or self.build(
            "puppet.c", "-O0", "-pthread", "-fcf-protection=none")
        return self._puppet_path

    def start_puppet(self, wrapper: Sequence[Word] = ()) -> Puppet:
        """All of a test's puppets run one file, which nothing else runs."""
        return Puppet(self, self.puppet_path, wrapper)

    def probed_daemon(self, *options: Word, name: str = "daemon") -> Daemon:
        """A daemon that has the probe HIT in the puppets' file."""
        daemon = self.start_daemon(*options, name=name)
        daemon.ctl.text("add-probe", "-x", self.puppet_path, HIT)
        return daemon

    def close(self) -> None:
        """Stops the daemons, which must still be well and must leave nothing in the kernel."""
        try:
            for daemon in self._daemons:
                # pytest shows this if the test has failed.
                print(daemon.process.so_far())
                if not daemon.ended:
                    daemon.stop()
        finally:
            super().close()
