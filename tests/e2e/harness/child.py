"""A child process whose output and exit are reported as they happen.

The guest's agent runs this too, so it imports as little as it can.
"""

import os
import subprocess
import threading
from collections.abc import Callable

STDOUT, STDERR, EXITED = 1, 2, 3

# Called with STDOUT or STDERR and some bytes, and last with EXITED and the status in decimal.
Report = Callable[[int, bytes], None]


class Child:
    def __init__(self, argv: list[str], env: dict[str, str], cwd: str, report: Report) -> None:
        pipe = subprocess.PIPE
        self._popen = subprocess.Popen(
            argv, env=os.environ | env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe,
            start_new_session=True)
        self._report = report
        self.pid = self._popen.pid
        threading.Thread(target=self._watch, daemon=True).start()

    def write(self, data: bytes) -> None:
        """Writes to standard input. No data closes it."""
        assert self._popen.stdin
        try:
            if data:
                self._popen.stdin.write(data)
                self._popen.stdin.flush()
            else:
                self._popen.stdin.close()
        except BrokenPipeError:
            pass  # The exit is about to be reported.

    def send_signal(self, number: int) -> None:
        self._popen.send_signal(number)

    def _forward(self, channel: int) -> None:
        pipe = self._popen.stdout if channel == STDOUT else self._popen.stderr
        assert pipe
        with pipe:
            while data := os.read(pipe.fileno(), 1 << 16):
                self._report(channel, data)

    def _watch(self) -> None:
        errors = threading.Thread(target=self._forward, args=[STDERR], daemon=True)
        errors.start()
        self._forward(STDOUT)
        errors.join()
        self._report(EXITED, b"%d" % self._popen.wait())
