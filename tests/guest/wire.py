"""The messages between the host and the agent. The host numbers the processes they are about."""

import io
import struct
import threading
from collections.abc import Iterator

# The agent also sends the reports of harness.child, whose kinds are below these.
HELLO, START, STARTED, START_FAILED, WRITE, SIGNAL = range(10, 16)

_HEADER = struct.Struct("<BII")


class Wire:
    def __init__(self, fd: int) -> None:
        self._reader = io.BufferedReader(io.FileIO(fd, "r", closefd=False))
        self._writer = io.BufferedWriter(io.FileIO(fd, "w", closefd=False))
        self._sending = threading.Lock()

    def send(self, kind: int, number: int, data: bytes = b"") -> None:
        with self._sending:
            self._writer.write(_HEADER.pack(kind, number, len(data)) + data)
            self._writer.flush()

    def messages(self) -> Iterator[tuple[int, int, bytes]]:
        """Yields kind, number and data until the other side has gone."""
        while len(header := self._reader.read(_HEADER.size)) == _HEADER.size:
            kind, number, size = _HEADER.unpack(header)
            yield kind, number, self._reader.read(size)
