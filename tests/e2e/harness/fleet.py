"""Daemons that serve TLS, and the networks between them and tracectl."""

import contextlib
import socket
import threading
from collections.abc import Sequence

from harness.bench import Bench
from harness.daemon import Daemon
from harness.machine import Word
from harness.tracectl import Tracectl

CONFIG = """
[[access.grant]]
role = "admin"
certificates = ["alice"]
"""


class Fleet:
    """Daemons with one CA and one configuration, in which the certificate `alice` is an admin."""

    def __init__(self, bench: Bench, names: Sequence[str] = ("127.0.0.1",)) -> None:
        self.bench = bench
        self.tls = bench.folder / "tls"
        self.config = bench.folder / "fleet.toml"
        self.config.write_text(CONFIG)
        self.config.chmod(0o644)
        Tracectl(bench).text("make-certs", self.tls, "--server", *names, "--client", "alice")

    def start(self, name: str = "a", listen: str = "127.0.0.1:0",
              wrapper: Sequence[Word] = ()) -> tuple[Daemon, str]:
        """The daemon and its address."""
        daemon = self.bench.start_daemon("--config", self.config, "--listen", listen, name=name,
                                         wrapper=wrapper)
        return daemon, daemon.ctl.json("status").records[0]["listen_address"]

    def ctl(self, *addresses: str, wrapper: Sequence[Word] = ()) -> Tracectl:
        ctl = Tracectl(self.bench, wrapper=["env", f"TRACECTL_CERT={self.tls}/alice.crt", *wrapper])
        for address in addresses:
            ctl.argv += ["--host", address]
        return ctl


class Namespace:
    """A network of its own, which lasts as long as the test. `enter` runs a command in it."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        holder = bench.spawn("unshare", "--net", "sh", "-c", "echo; exec cat")
        holder.read_line()
        self.pid = holder.pid
        self.enter: list[Word] = ["nsenter", "--target", self.pid, "--net"]

    def ip(self, words: str) -> None:
        self._bench.run(*self.enter, "ip", *words.split())

    def join(self, other: "Namespace", number: int) -> None:
        """By a link named wireN, on which this is 10.0.N.1 and the other 10.0.N.2."""
        link = f"wire{number}"
        self.ip(f"link add {link} type veth peer name {link} netns {other.pid}")
        for end, side in enumerate((self, other), 1):
            side.ip(f"address add 10.0.{number}.{end}/24 dev {link}")
            side.ip(f"link set {link} up")


class Relay:
    """Passes TCP connections on to `target`, and can fail as a network does."""

    def __init__(self, target: str) -> None:
        name, _, port = target.rpartition(":")
        self._target = (name, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets: list[socket.socket] = []
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.accepts = True
        self.drops = 0  # how many of the next connections to close even so
        self.swallows = False  # what the daemon sends
        self.bytes_from_daemon = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        """Breaks the connections that there are."""
        cut, self._sockets = self._sockets, []
        for each in cut:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self.drops or not self.accepts:
                    self.drops = max(self.drops - 1, 0)
                    near.close()
                    continue
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                for ends in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source: socket.socket, sink: socket.socket, from_daemon: bool) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.bytes_from_daemon += len(data) * from_daemon
                if not (from_daemon and self.swallows):
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
