"""Runs inside gdb: picks places, and has both gdb and tracerd read the same hit of each.

gdb stops the program at a place and reads its variables. A probe is then put on that very
instruction and the program goes on, so both see one state of one process.
"""

import contextlib
import json
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gdb

from values.coverage import entry_point, load_bias

Place = dict[str, Any]

_INTEGERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ENUM)
_NOT_VARIABLES = (gdb.SYMBOL_LOC_TYPEDEF, gdb.SYMBOL_LOC_LABEL, gdb.SYMBOL_LOC_BLOCK)


def _functions_at(pc: int) -> list[list[Any]]:
    """The blocks around an address, innermost first, grouped by the function that each is in."""
    functions: list[list[Any]] = [[]]
    block = gdb.block_for_pc(pc)
    while block is not None and not block.is_static:
        functions[-1].append(block)
        if block.function is not None:
            functions.append([])
        block = block.superblock
    return functions[:-1]


def _kind_of(pc: int) -> str | None:
    functions = _functions_at(pc)
    if not functions:
        return None
    if int(functions[-1][-1].function.value().address) == pc:
        return "entry"
    return "inlined" if len(functions) > 1 else "line"


def _pick(job: dict[str, Any], pid: int) -> dict[int, Place]:
    places = {}
    for path, addresses in job["addresses"].items():
        bias, wanted = load_bias(pid, Path(path)), dict(job["quota"])
        random.Random(job["seed"]).shuffle(addresses)
        for address in addresses:
            kind = _kind_of(address + bias)
            if wanted.get(kind):
                wanted[kind] -= 1
                places[address + bias] = {"file": path, "address": address, "kind": kind}
            if not any(wanted.values()):
                break
    return places


def _variables(place: Place, frame: Any) -> Iterator[tuple[str, list[Any]]]:
    """The scalars in scope, and those in structs, as "a" or "a.b"."""
    named = set()
    for block in _functions_at(frame.pc())[-1 if place["kind"] == "entry" else 0]:
        for symbol in block:
            if symbol.addr_class in _NOT_VARIABLES or symbol.name in named:
                continue
            if symbol.type.code == gdb.TYPE_CODE_ENUM and symbol.name in symbol.type.keys():
                continue
            named.add(symbol.name)
            with contextlib.suppress(gdb.error):
                yield from _scalars(symbol.name, symbol.value(frame))


def _scalars(path: str, value: Any) -> Iterator[tuple[str, list[Any]]]:
    type_ = value.type.strip_typedefs()
    if type_.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        for field in type_.fields():
            if field.name and not field.is_base_class and hasattr(field, "bitpos"):
                yield from _scalars(f"{path}.{field.name}", value[field])
    elif type_.code in (*_INTEGERS, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_FLT):
        yield path, _spellings(value, type_)


def _spellings(value: Any, type_: Any) -> list[Any]:
    """All the ways to write a scalar, or none if gdb has no value."""
    if value.is_optimized_out or "<synthetic pointer>" in str(value):
        return []
    if type_.code == gdb.TYPE_CODE_FLT:
        if type_.sizeof <= 8 or value.address is None:
            return [float(value)]
        # A _Float128 fits no number of JSON, so tracerd gives its bytes.
        return [float(value), bytes(gdb.selected_inferior().read_memory(value.address, 16)).hex()]
    number = int(value)
    if type_.code == gdb.TYPE_CODE_BOOL:
        return [bool(number)]
    if type_.code == gdb.TYPE_CODE_PTR:
        return [hex(number)]
    names = type_.fields() if type_.code == gdb.TYPE_CODE_ENUM else []
    return [number, *(name.name.rpartition(":")[2] for name in names if name.enumval == number)]


def _arm(job: dict[str, Any], place: Place, pid: int) -> "subprocess.Popen[str]":
    tracer = subprocess.Popen(
        [*job["tracectl"], "trace", "-o", "json", "--count", "1", "--duration", "100s", "-p",
         str(pid), "-x", place["file"], f"place={place['address']:#x} $vars"],
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert tracer.stdout
    any(json.loads(line)["type"] == "ready" for line in tracer.stdout)
    return tracer


def _collect(tracer: "subprocess.Popen[str]", place: Place) -> None:
    assert tracer.stdout and tracer.stderr
    records = [json.loads(line) for line in tracer.stdout]
    place["event"] = next((record for record in records if record["type"] == "event"), None)
    place["stderr"] = tracer.stderr.read()


def main(job_file: str) -> None:
    job = json.loads(Path(job_file).read_text())
    for setting in ("startup-with-shell off", "confirm off", "print frame-arguments none"):
        gdb.execute(f"set {setting}")
    gdb.execute("unset environment")
    for name, value in job["env"].items():
        gdb.execute(f"set environment {name} {value}")
    gdb.execute("starti")
    inferior = gdb.selected_inferior()
    gdb.execute(f"tbreak *{entry_point(inferior.pid)}")
    gdb.execute("continue")
    places = _pick(job, inferior.pid)
    breakpoints = {pc: gdb.Breakpoint(f"*{pc}", internal=True) for pc in places}
    gdb.execute("continue", to_string=True)
    while inferior.pid:
        frame = gdb.newest_frame()
        place = places[int(frame.pc())]
        place["where"] = str(gdb.execute(f"info line *{frame.pc()}", to_string=True)).strip()
        place["gdb"] = dict(_variables(place, frame))
        breakpoints.pop(int(frame.pc())).delete()
        tracer = _arm(job, place, inferior.pid)
        gdb.execute("continue", to_string=True)
        _collect(tracer, place)
    Path(job["output"]).write_text(json.dumps(list(places.values()), indent=1))
