"""Runs inside gdb: picks places, and has both gdb and tracerd read the same hit of each.

gdb stops the program at a place and reads its variables. A probe is then put on that very
instruction and the program goes on, so both see one state of one process.
"""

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


def _scalars(place: Place, frame: Any) -> Iterator[tuple[str, Any]]:
    """Each scalar in scope, with all the ways to write its value, or none if gdb has no value."""
    named = set()
    for block in _functions_at(frame.pc())[-1 if place["kind"] == "entry" else 0]:
        for symbol in block:
            if not (symbol.is_variable or symbol.is_argument or symbol.addr_class in (
                    gdb.SYMBOL_LOC_OPTIMIZED_OUT, gdb.SYMBOL_LOC_CONST)) or symbol.name in named:
                continue
            named.add(symbol.name)
            type_ = symbol.type.strip_typedefs()
            if type_.code not in (*_INTEGERS, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_FLT):
                continue
            if type_.code == gdb.TYPE_CODE_ENUM and symbol.name in type_.keys():
                continue
            yield symbol.name, _spellings(symbol, type_, frame)


def _spellings(symbol: Any, type_: Any, frame: Any) -> list[Any]:
    try:
        value = symbol.value(frame)
        if value.is_optimized_out or "<synthetic pointer>" in str(value):
            return []
        if type_.code == gdb.TYPE_CODE_FLT:
            return [float(value)]
        number = int(value)
    except gdb.error:
        return []
    if type_.code == gdb.TYPE_CODE_BOOL:
        return [bool(number)]
    if type_.code == gdb.TYPE_CODE_PTR:
        return [hex(number)]
    names = type_.fields() if type_.code == gdb.TYPE_CODE_ENUM else []
    return [number, *(name.name for name in names if name.enumval == number)]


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
        place = places[frame.pc()]
        place["where"] = gdb.execute(f"info line *{frame.pc()}", to_string=True).strip()
        place["gdb"] = dict(_scalars(place, frame))
        breakpoints.pop(frame.pc()).delete()
        tracer = _arm(job, place, inferior.pid)
        gdb.execute("continue", to_string=True)
        _collect(tracer, place)
    Path(job["output"]).write_text(json.dumps(list(places.values()), indent=1))
