"""One test's view of the machine that it runs programs on: this one, or a guest."""

import signal
from collections.abc import Callable
from pathlib import Path

from harness.child import Child, Report
from harness.process import Handle, Process, Result, wait_until

Word = str | int | Path
Launcher = Callable[[list[str], dict[str, str], str, Report], Handle]

# A read-only mount would change the one superblock that all mounts share, so only the private
# mount point is made read-only.
_READ_TRACEFS = """cd /
mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
mount -o remount,bind,ro /sys/kernel/tracing && cat "/sys/kernel/tracing/$0"
"""


class Machine:
    """Runs programs in `folder`, and on close() ends those that are left."""

    def __init__(self, folder: Path, launcher: Launcher = Child) -> None:
        self.folder = folder
        self._launcher = launcher
        self._processes: list[Process] = []

    def spawn(self, *words: Word, env: dict[str, str] | None = None) -> Process:
        argv = [str(word) for word in words]
        # No test may reach a debuginfod server by accident.
        variables = {"DEBUGINFOD_URLS": "", "LC_ALL": "C"} | (env or {})
        process = Process(
            argv, lambda report: self._launcher(argv, variables, str(self.folder), report))
        self._processes.append(process)
        return process

    def run(self, *words: Word, status: int | None = 0,
            env: dict[str, str] | None = None) -> Result:
        """Runs a program to its end, and checks its exit status unless `status` is None."""
        process = self.spawn(*words, env=env)
        process.close_stdin()
        result = process.wait()
        assert status in (None, result.status), result
        return result

    def shell(self, script: str) -> str:
        return self.run("sh", "-ec", script).stdout

    def read(self, path: Word) -> str:
        return self.run("cat", path).stdout

    def install(self, source: Path, name: str | None = None) -> Path:
        """Copies a file into the folder. Nothing else runs the copy, so it is safe to probe."""
        copy = self.folder / (name or source.name)
        self.run("cp", source, copy)
        return copy

    def freeze(self, process: Process) -> None:
        """Sends SIGSTOP, and waits until every thread has stopped."""
        process.send_signal(signal.SIGSTOP)
        states = f"grep -hs ^State: /proc/{process.pid}/task/*/status | sort -u"
        wait_until(lambda: self.shell(states) == "State:\tT (stopped)\n", "the process stops")

    def read_tracefs(self, name: str) -> str:
        return self.run("unshare", "--mount", "sh", "-ec", _READ_TRACEFS, name).stdout

    def definitions(self, group: str = "") -> list[str]:
        """The kernel's probe definitions whose group starts with `group`."""
        lines = self.read_tracefs("dynamic_events").splitlines()
        return [line for line in lines if line.partition(":")[2].startswith(group)]

    def close(self) -> None:
        left = [process for process in self._processes if process.status is None]
        for process in left:
            process.send_signal(signal.SIGKILL)
            process.close_stdin()
        for process in left:
            process.wait()
