"""Reading the records of `tracectl syscalls`, and the scenes of programs/syscalls.c."""

from pathlib import Path

from harness.bench import Bench
from harness.tracectl import Output, Record

FIRST_MARK = 1000


def build_scenes(bench: Bench) -> Path:
    return bench.build("syscalls.c", "-O1", "-pthread")


def calls(out: Output, name: str | None = None) -> list[Record]:
    return [call for call in out.of_type("syscall") if name in (None, call["name"])]


def marks(out: Output) -> dict[int, str | None]:
    """The path that was last shown for each marked descriptor."""
    return {int(call["args"][1]) - FIRST_MARK: call.get("fd_path")
            for call in calls(out, "lseek") if "args" in call}


def has_string_fields(bench: Bench) -> bool:
    return "__filename_val" in bench.read_tracefs("events/syscalls/sys_enter_openat/format")
