"""One test's use of a guest that other tests use before and after it."""

import itertools
import re
from pathlib import Path

from guest.vm import Guest
from harness.bench import Bench
from harness.machine import Machine

_KERNEL_FAULT = re.compile(r"WARNING: CPU|BUG: (?!soft lockup)|Oops|general protection fault")

_folder_numbers = itertools.count(1)


class GuestBench(Bench):
    """A test undoes what it changes outside its folder, such as taking a CPU offline."""

    def __init__(self, guest: Guest) -> None:
        super().__init__(Path(f"/tmp/test-{next(_folder_numbers)}"), guest.launch)
        self.kernel = guest.kernel
        self._guest = guest
        self._console_start = len(guest.console())
        Machine(Path("/"), guest.launch).run("mkdir", self.folder)

    def read_tracefs(self, name: str) -> str:
        return self.read(f"/sys/kernel/tracing/{name}")

    def close(self) -> None:
        """Also checks that the test has not upset the kernel."""
        try:
            super().close()
        finally:
            console = self._guest.console()[self._console_start:]
            assert not _KERNEL_FAULT.search(console), console
