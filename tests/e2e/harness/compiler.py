"""Compiles the programs that tests probe."""

import functools
import hashlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.paths import CACHE, PROGRAMS, cache_entry

_DEFAULT_COMPILERS = {".c": "gcc", ".S": "gcc", ".cc": "g++", ".rs": "rustc", ".go": "go"}


@functools.cache
def _version(compiler: str) -> bytes:
    return subprocess.check_output([compiler, "version" if compiler == "go" else "--version"])


def compile_to(output: Path, source: Path, flags: Sequence[str] = (),
               compiler: str | None = None) -> Path:
    """Compiles with debug data (`-g0` undoes that). By-products such as .dwo lie by `output`."""
    compiler = compiler or _DEFAULT_COMPILERS[source.suffix]
    if compiler == "go":
        command = ["go", "build", *flags, "-o", str(output), str(source)]
    else:
        command = [compiler, "-g", str(source), *flags, "-o", str(output)]
    result = subprocess.run(command, cwd=output.parent, capture_output=True, text=True,
                            env=os.environ | {"GOCACHE": str(CACHE / "go"), "GOPROXY": "off"})
    assert result.returncode == 0, f"{' '.join(command)}\n{result.stderr}"
    return output


def compile_cached(source: str | Path, flags: Sequence[str] = (),
                   compiler: str | None = None) -> Path:
    """Compiles a source, named from programs/, unless that has been done. Do not change the result.

    A flag that names a file, such as a second source, needs its absolute path.
    """
    path = PROGRAMS / source
    compiler = compiler or _DEFAULT_COMPILERS[path.suffix]
    inputs = [path, *sorted(path.parent.glob("*.h")), *map(Path, filter(os.path.isfile, flags))]
    key = hashlib.sha256(repr((path, list(flags), compiler, _version(compiler))).encode())
    for each in inputs:
        key.update(each.read_bytes())
    with cache_entry(f"programs/{key.hexdigest()[:20]}") as folder:
        output, stamp = folder / path.stem, folder / ".built"
        if not stamp.exists():
            compile_to(output, path, flags, compiler)
            stamp.touch()
    return output
