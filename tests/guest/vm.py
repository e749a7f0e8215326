"""A live guest with no network, in which the host starts processes."""

import contextlib
import dataclasses
import itertools
import json
import queue
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from guest import wire
from guest.initramfs import Share, pack_initramfs
from guest.kernels import Kernel
from harness.child import EXITED, Report
from harness.paths import BIN_DIR, CACHE, ROOT
from harness.process import DEADLINE_S


@dataclasses.dataclass
class _GuestChild:
    pid: int
    number: int
    agent: wire.Wire

    def write(self, data: bytes) -> None:
        self.agent.send(wire.WRITE, self.number, data)

    def send_signal(self, number: int) -> None:
        self.agent.send(wire.SIGNAL, self.number, b"%d" % number)


class Guest:
    """Made by boot(). Its launch() is the launcher of a harness.machine.Machine."""

    def __init__(self, kernel: Kernel, agent: wire.Wire, console: Path) -> None:
        self.kernel = kernel
        self._agent = agent
        self._console = console
        self._numbers = itertools.count(1)
        self._reports: dict[int, Report] = {}
        self._replies: queue.Queue[tuple[int, bytes] | None] = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()
        self._await_reply()

    def launch(self, argv: list[str], env: dict[str, str], cwd: str, report: Report) -> _GuestChild:
        number = next(self._numbers)
        self._reports[number] = report
        self._agent.send(wire.START, number, json.dumps([argv, env, cwd]).encode())
        kind, data = self._await_reply()
        if kind == wire.START_FAILED:
            raise OSError(f"in the guest: {data.decode()}")
        return _GuestChild(int(data), number, self._agent)

    def console(self) -> str:
        """The kernel's warnings and errors since the boot."""
        return self._console.read_text(errors="replace")

    def _await_reply(self) -> tuple[int, bytes]:
        with contextlib.suppress(queue.Empty):
            if reply := self._replies.get(timeout=DEADLINE_S):
                return reply
        raise RuntimeError(f"the guest does not answer. Its console:\n{self.console()[-4000:]}")

    def _listen(self) -> None:
        with contextlib.suppress(OSError):
            for kind, number, data in self._agent.messages():
                if kind in (wire.HELLO, wire.STARTED, wire.START_FAILED):
                    self._replies.put((kind, data))
                else:
                    report = self._reports.pop(number) if kind == EXITED else self._reports[number]
                    report(kind, data)
        self._replies.put(None)
        for report in list(self._reports.values()):
            report(EXITED, b"%d" % -signal.SIGKILL)


def _qemu_command(kernel: Kernel, shares: Sequence[Share], disk: Path | None, folder: Path,
                  port_fd: int) -> list[str]:
    command = [
        "setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64",
        "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none",
        # QEMU 7.2 can run stale code when one emulated CPU patches what another thread translates,
        # and patching code is what tracing does. One thread for both CPUs rules that out.
        "-accel", "tcg,thread=single", "-cpu", "max", "-m", "4G",
        # On that one thread the CPUs wait long for each other, which systemd's mounts do a lot.
        "-smp", "1" if disk else "2",
        "-kernel", f"{kernel.root}/boot/vmlinuz-{kernel.release}",
        "-initrd", str(pack_initramfs(kernel, shares, folder, disk is not None)),
        "-append", "console=ttyS0 loglevel=5 panic=-1 mitigations=off cryptomgr.notests"
                   " no_timer_check",
        "-serial", f"file:{folder}/console",
        "-chardev", f"socket,id=agent,fd={port_fd}",
        "-device", "virtio-serial", "-device", "virtserialport,chardev=agent,nr=1"]
    for i, share in enumerate(shares):
        path = str(share.path).replace(",", ",,")
        command += ["-fsdev", f"local,id=share{i},path={path},security_model=none,multidevs=remap,"
                              f"readonly={'off' if share.writable else 'on'}",
                    "-device", f"virtio-9p-pci,fsdev=share{i},mount_tag=share{i}"]
    if disk:
        path = str(disk).replace(",", ",,")
        command += ["-drive", f"file={path},format=raw,if=virtio,cache=unsafe"]
    return command


@contextlib.contextmanager
def boot(kernel: Kernel, writable: Sequence[Path] = (),
         disk: Path | None = None) -> Iterator[Guest]:
    """The guest reads /usr, the repository, the built programs and the cache at their usual paths.

    It can also change the `writable` folders. Everything else is in its memory, or on a `disk` from
    guest.disk, with which it runs systemd. Its end is a power cut.
    """
    CACHE.mkdir(parents=True, exist_ok=True)
    readable = {Path("/usr"), ROOT, BIN_DIR, CACHE} - set(writable)
    # Parents are mounted before the folders in them.
    shares = [Share(path, path in writable)
              for path in sorted({*readable, *writable}) if path.is_dir()]
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryDirectory(prefix="tracerd-guest-") as name, ours:
        folder = Path(name)
        (folder / "console").touch()
        with theirs:
            qemu = subprocess.Popen(_qemu_command(kernel, shares, disk, folder, theirs.fileno()),
                                    stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        try:
            yield Guest(kernel, wire.Wire(ours.fileno()), folder / "console")
        finally:
            qemu.kill()
            qemu.wait()
