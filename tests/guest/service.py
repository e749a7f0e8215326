"""A guest in which systemd runs the installed package, and one test's use of it."""

import contextlib
import json
from pathlib import Path

from guest.bench import GuestBench
from guest.disk import new_disk
from guest.kernels import Kernel
from guest.vm import boot
from harness.machine import Machine, Word
from harness.process import wait_until
from harness.tracectl import Tracectl

# /usr is an overlay, whose changes are in /.usr.
_LIST_FILES = "find / /run -xdev ( -path /tmp -o -path /.usr/work ) -prune -o -printf %y:%p\\n"


class Server:
    """Has the package installed once constructed. Tests share it."""

    def __init__(self, kernel: Kernel, package: Path) -> None:
        self.package = package
        self.installed = False  # a test that removes the package clears this
        self._kernel = kernel
        self._disk_owner = contextlib.ExitStack()
        self._power = contextlib.ExitStack()
        self._disk = self._disk_owner.enter_context(new_disk())
        try:
            self._boot()
            self.files_before = self.files()
            self.install()
        except BaseException:
            self.close()
            raise

    def install(self) -> None:
        self._root.run("dpkg", "--install", self.package)
        self.installed = True

    def files(self) -> set[str]:
        """What is on the disk and in /run, each as find's letter for its type, ':' and its path."""
        return set(self._root.run(*_LIST_FILES.split(), status=None).stdout.splitlines())

    def cut_power_and_boot(self) -> None:
        self._power.close()
        self._boot()

    def close(self) -> None:
        self._power.close()
        self._disk_owner.close()

    def _boot(self) -> None:
        self.guest = self._power.enter_context(boot(self._kernel, disk=self._disk))
        self._root = Machine(Path("/"), self.guest.launch)


class PuppetUnit:
    """A service that runs programs/puppet.c as the user alice."""

    def __init__(self, bench: "ServiceBench", name: str, program: Word, *properties: str) -> None:
        self.name = name
        self._bench = bench
        self._pipes = f"/run/{bench.folder.name}-{name}"
        bench.shell(f"mkfifo -m 666 {self._pipes}.in {self._pipes}.out")
        bench.run("systemd-run", "--unit", name, "--uid=1000",
                  *(f"--property={each}" for each in properties),
                  "sh", "-c", f"exec {program} 0<>{self._pipes}.in 1<>{self._pipes}.out")
        self.do("hit 0 0")

    @property
    def pid(self) -> int:
        return int(self._bench.show("MainPID", self.name))

    def do(self, commands: str) -> None:
        self._bench.shell(f"echo {commands} >{self._pipes}.in; read -r _ <{self._pipes}.out")

    def close(self) -> None:
        self._bench.shell(f"systemctl stop {self.name}; rm {self._pipes}.in {self._pipes}.out")


class ServiceBench(GuestBench):
    """A test leaves the service running, with no probe and the configuration that it came with."""

    def __init__(self, server: Server) -> None:
        super().__init__(server.guest)
        if not server.installed:
            server.install()
        self.server = server
        self.ctl = self.ctl_of()
        self._units: list[PuppetUnit] = []
        self._drop_in = Path("/run/systemd/system/tracerd.service.d/test.conf")
        self._overridden = False

    def ctl_of(self, *wrapper: Word) -> Tracectl:
        """The installed tracectl. With the socket named, it never starts a private daemon."""
        ctl = Tracectl(self)
        ctl.argv = [*wrapper, "/usr/bin/tracectl", "--socket", "/run/tracerd/tracerd.sock"]
        return ctl

    def show(self, name: str, unit: str = "tracerd.service") -> str:
        return self.run("systemctl", "show", "--value", "--property", name, unit).stdout.strip()

    def write(self, path: Word, text: str) -> None:
        self.run("sh", "-ec", 'mkdir -p "${0%/*}"; printf %s "$1" >"$0"', path, text)

    def override(self, text: str) -> None:
        """Restarts the service with this drop-in, until the test ends."""
        self._overridden = True
        self.write(self._drop_in, text)
        self.shell("systemctl daemon-reload; systemctl restart tracerd")

    def await_daemon_after(self, pid: str) -> None:
        """Waits until systemd has another one ready. No client wakes it."""
        wait_until(lambda: self.show("MainPID") not in (pid, "0")
                   and self.show("SubState") == "running", "systemd restarts the daemon")

    def journal(self, *options: str) -> list[tuple[int, str]]:
        """The priority and text of the service's entries, and of systemd's about it."""
        self.run("journalctl", "--sync")
        lines = self.run("journalctl", "-u", "tracerd", "-o", "json", *options).stdout.splitlines()
        return [(int(entry["PRIORITY"]), entry["MESSAGE"]) for entry in map(json.loads, lines)]

    def start_unit(self, name: str, program: Word, *properties: str) -> PuppetUnit:
        self._units.append(PuppetUnit(self, name, program, *properties))
        return self._units[-1]

    def close(self) -> None:
        if self._guest is not self.server.guest:
            return  # the power was cut
        try:
            # pytest shows this if the test has failed.
            print(self.run("journalctl", "-u", "tracerd", "-n", "30").stdout)
            for unit in self._units:
                unit.close()
            if self._overridden:
                self.shell(f"rm -r {self._drop_in.parent}; systemctl daemon-reload;"
                           "systemctl restart tracerd")
        finally:
            super().close()
