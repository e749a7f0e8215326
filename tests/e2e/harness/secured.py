"""A daemon with certificates and an access policy, and clients of every kind for it."""

import contextlib
import os
import socket
import threading
from collections.abc import Sequence
from pathlib import Path

import grpc

from harness.api import Api
from harness.bench import Bench
from harness.paths import TRACECTL
from harness.tracectl import Tracectl

NOBODY = 65534


def as_user(uid: int, *groups: int) -> list[str]:
    listed = ["--groups", ",".join(map(str, groups))] if groups else ["--clear-groups"]
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", *listed]


class Relay:
    """Passes TCP connections on to `address`, or to a Unix socket as the user `uid`."""

    def __init__(self, address: str | Path, uid: int = 0, groups: Sequence[int] = ()) -> None:
        self._target, self._uid, self._groups = address, uid, groups
        self._server = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.address = f"127.0.0.1:{self._server.getsockname()[1]}"
        self._sockets: list[socket.socket] = []
        self._frozen = False
        threading.Thread(target=self._accept, daemon=True).start()

    def freeze(self) -> None:
        """From now on nothing passes, and nobody is told."""
        self._frozen = True

    def close(self) -> None:
        for one in self._server, *self._sockets:
            with contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    def _connect(self) -> socket.socket:
        if isinstance(self._target, str):
            host, port = self._target.split(":")
            return socket.create_connection((host, int(port)))
        # The peer of a Unix socket is whoever called connect().
        shared = socket.socket(socket.AF_UNIX)
        if (child := os.fork()) == 0:
            with contextlib.suppress(OSError):
                os.setgroups(list(self._groups))
                os.setgid(self._uid)
                os.setuid(self._uid)
                shared.connect(str(self._target))
            os._exit(0)
        os.waitpid(child, 0)
        return shared

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                pair = self._server.accept()[0], self._connect()
                self._sockets += pair
                for ends in pair, pair[::-1]:
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and not self._frozen:
                sink.sendall(data)


class Secured:
    def __init__(self, host: Bench, config: str, clients: Sequence[str] = ("client",),
                 wrapper: Sequence[str] = ()) -> None:
        self._host = host
        self._stack = contextlib.ExitStack()
        self.config = host.folder / "tracerd.toml"
        self.config.write_text(config)
        self.tls = host.folder / "tls"
        self.make_certificates(self.tls, *clients)
        self.daemon = host.start_daemon("--config", self.config, "--listen", "127.0.0.1:0",
                                        wrapper=wrapper)
        self.root = self._stack.enter_context(contextlib.closing(Api(self.daemon.socket)))
        self.address: str = self.root.call("GetStatus").listen_address
        # Another user may not be able to reach the build folder.
        self._tracectl = host.install(TRACECTL)

    def make_certificates(self, folder: Path, *clients: str) -> None:
        self._host.run(TRACECTL, "make-certs", folder, "--server", "127.0.0.1",
                       "--client", *clients)

    def remote(self, name: str | None, folder: Path | None = None, address: str = "") -> Api:
        """`folder` holds the client's certificate. The server's is always checked against ours."""
        pair = [((folder or self.tls) / f"{name}.{end}").read_bytes() if name else None
                for end in ("key", "crt")]
        credentials = grpc.ssl_channel_credentials((self.tls / "ca.crt").read_bytes(), *pair)
        api = Api(address or self.address, credentials)
        return self._stack.enter_context(contextlib.closing(api))

    def local(self, uid: int, *groups: int) -> Api:
        relay = Relay(self.daemon.socket, uid, groups)
        self._stack.callback(relay.close)
        return self._stack.enter_context(contextlib.closing(Api(relay.address)))

    def ctl(self, uid: int = NOBODY) -> Tracectl:
        ctl = Tracectl(self._host, self.daemon.socket, as_user(uid))
        ctl.argv[ctl.argv.index(TRACECTL)] = self._tracectl
        return ctl

    def reload(self, config: str) -> None:
        self.config.write_text(config)
        self.root.call("Reload")

    def close(self) -> None:
        self._stack.close()
