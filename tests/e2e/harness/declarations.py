"""Prints what the C++ and Python libraries declare to their users, as lines of KIND SCOPE WHAT."""

import dataclasses
import importlib
import inspect
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from harness.paths import ROOT


def in_cpp() -> Iterator[str]:
    lines = subprocess.run(
        ["ctags-universal", "--output-format=json", "--sort=no", "--fields=+aSK", "--kinds-C++=+p",
         "-f", "-", *sorted(ROOT.glob("client/include/tracerd/client/*.h"))],
        check=True, capture_output=True, text=True).stdout.splitlines()
    for tag in map(json.loads, lines):
        # Whether a function is defined in its header is no part of the interface.
        line = " ".join([tag["kind"].replace("prototype", "function"), tag.get("scope", "-"),
                         tag["name"] + tag.get("signature", ""),
                         tag.get("typeref", "").removeprefix("typename:")])
        if tag["kind"] != "namespace" and tag.get("access") != "private" and "internal" not in line:
            yield line.strip()


def _describe(name: str, thing: object) -> Iterator[str]:
    yield f"name - {name}"
    if inspect.isfunction(thing):
        for each in inspect.signature(thing).parameters.values():
            kind = "keyword" if each.kind == each.KEYWORD_ONLY else "member"
            yield f"{kind} {name} {each.name}{'' if each.default is each.empty else '?'}"
    elif dataclasses.is_dataclass(thing):
        yield from (f"member {name} {field.name}" for field in dataclasses.fields(thing))
    if inspect.isclass(thing):
        for member, value in inspect.getmembers(thing):
            if not member.startswith("_"):
                yield from _describe(f"{name}.{member}", value)


def in_python() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "client/python/tracerd", f"{folder}/tracerd")
        subprocess.run(["protoc", f"-I{ROOT}/proto", f"--python_out={folder}",
                        *ROOT.glob("proto/tracerd/*/*.proto")], check=True)
        sys.path.insert(0, folder)
        package = importlib.import_module("tracerd")
        for name in package.__all__:
            yield from _describe(name, getattr(package, name))
        # These have the parameters of the clients' methods of the same names.
        requests = importlib.import_module("tracerd._requests")
        for name, function in inspect.getmembers(requests, inspect.isfunction):
            if hasattr(package.Client, name):
                yield from _describe(name, function)


if __name__ == "__main__":
    print(*in_cpp(), *in_python(), sep="\n")
