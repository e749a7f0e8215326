"""Hits as plain dictionaries, in which what is missing or cut says so."""

from pathlib import Path
from typing import Any

from harness.machine import Word
from harness.tracectl import Record, Tracectl

NULL = "<null_pointer>"
UNREADABLE = "<unreadable>"
ZEROS = "<empty_or_unreadable>"
OUT_OF_RANGE = "<index_out_of_range>"
NOT_IN_SCOPE = "<not_in_scope>"
VECTOR = "<vector_register>"

C_BUILDS = ["gcc -O0", "gcc -O2", "gcc -O2 -gdwarf-4", "clang -O0", "clang -O2"]


def cut(value: Any) -> tuple[str, Any]:
    return ("truncated", value)


def flatten(event: Record) -> Record:
    """The fields, with "<reason>" under the path of each one that is missing."""
    fields = dict(event["fields"])
    for path in event.get("truncated", []):
        fields[path] = cut(fields.get(path))
    for path, reason in event.get("missing", {}).items():
        assert path not in fields, event
        fields[path] = f"<{reason}>"
    return fields


def hits(ctl: Tracectl, program: Path, spec: str, *arguments: Word) -> list[Record]:
    """Runs the program with one probe in it."""
    out = ctl.json("trace", "-x", program, spec, "--", program, *arguments)
    assert out.summary["complete"], out
    return [flatten(event) for event in out.events]


def line_of(source: Path, mark: str) -> str:
    """The place FILE:LINE of the line that ends in `// mark`."""
    lines = source.read_text().splitlines()
    [number] = [i for i, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]
    return f"{source.name}:{number}"
