"""Reading the stacks of events, and building the program that makes them."""

from pathlib import Path

from harness.bench import Bench
from harness.tracectl import Record

FLAGS = ("-O2", "-fomit-frame-pointer", "-fPIE", "-pie", "-pthread")


def build_callers(bench: Bench, *flags: str, name: str | None = None) -> Path:
    return bench.build("stacks/callers.c", *FLAGS, *flags, name=name)


def functions(event: Record, kernel: bool = False) -> list[str]:
    """Those of the user's frames or else the kernel's, innermost first."""
    return [frame.get("function", "") for frame in event["stack"]
            if frame.get("kernel", False) == kernel]


def up_to_main(event: Record) -> str:
    """Such as "main;outer;leaf", once the stack is seen to go on to the start of the program."""
    names = functions(event)
    assert "stack_cut" not in event and names[-1] == "_start", event
    return ";".join(reversed(names[:names.index("main") + 1]))
