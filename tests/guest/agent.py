"""Runs in the guest, and starts and steers processes there for the host."""

import functools
import glob
import json
import os
import time

from guest import wire
from harness.child import Child


def _open_port() -> int:
    # The driver adds the port some time after it is loaded.
    while not (ports := glob.glob("/dev/vport*p1")):
        time.sleep(0.01)
    return os.open(ports[0], os.O_RDWR)


def main() -> None:
    del os.environ["PYTHONPATH"]
    host = wire.Wire(_open_port())
    children: dict[int, Child] = {}

    def report(number: int, kind: int, data: bytes) -> None:
        host.send(kind, number, data)

    host.send(wire.HELLO, 0)
    for kind, number, data in host.messages():
        if kind == wire.START:
            argv, env, cwd = json.loads(data)
            try:
                children[number] = Child(argv, env, cwd, functools.partial(report, number))
                host.send(wire.STARTED, number, b"%d" % children[number].pid)
            except OSError as error:
                host.send(wire.START_FAILED, number, str(error).encode())
        elif kind == wire.WRITE:
            children[number].write(data)
        elif kind == wire.SIGNAL:
            children[number].send_signal(int(data))


if __name__ == "__main__":
    main()
