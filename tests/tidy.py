"""Runs clang-tidy on sources in batches: tidy.py BUILD-FOLDER SOURCE...

Nearly all of clang-tidy's time goes into the library headers that a file includes. Files that are
compiled with the same flags are therefore read as one, which pays for those headers once.
"""

import collections
import concurrent.futures
import json
import os
import re
import subprocess
import sys
from pathlib import Path

MAX_BATCH_FILES = 16

_UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
_DECLARED_NAME = re.compile(r"^(?=\w)[^=({\n]*?(\w+)(?:\[\w*\])?(?: =| \{| : |[({;])", re.MULTILINE)


def local_names(source: Path) -> set[str]:
    """The names in a file's unnamed namespaces. One that is overlooked costs only time."""
    return {name for body in _UNNAMED_NAMESPACE.findall(source.read_text())
            for name in _DECLARED_NAME.findall(body)} - {"TEST", "TEST_F", "TEST_P"}


def make_batches(sources: list[Path]) -> list[list[Path]]:
    """Keeps apart the files whose local names would clash."""
    batches: list[tuple[list[Path], set[str]]] = []
    for source in sources:
        names = local_names(source)
        for files, taken in batches:
            if len(files) < MAX_BATCH_FILES and taken.isdisjoint(names):
                files.append(source)
                taken |= names
                break
        else:
            batches.append(([source], names))
    return [files for files, _ in batches]


def tidy(build: Path, files: list[Path]) -> str:
    """Returns the findings, if there are any."""
    includes = [f"--extra-arg=-include{file}" for file in files[1:]]
    # The build has checked the compiler's warnings, and a batch causes false ones.
    result = subprocess.run(
        ["clang-tidy-16", "--quiet", f"-p={build}", "--extra-arg=-w", *includes, files[0]],
        capture_output=True, text=True)
    if includes and "[clang-diagnostic-error]" in result.stdout:
        half = len(files) // 2
        return tidy(build, files[:half]) + tidy(build, files[half:])
    return "" if result.returncode == 0 else result.stdout + result.stderr + f"in {files[0]}\n"


def main(build: Path, sources: list[Path]) -> int:
    flags = {Path(entry["file"]).resolve(): entry["command"].partition(" -o ")[0]
             for entry in json.loads((build / "compile_commands.json").read_text())}
    by_flags = collections.defaultdict(list)
    for source in sources:
        if source not in flags:
            sys.exit(f"{source} is not part of the build in {build}")
        by_flags[flags[source]].append(source)
    batches = [batch for group in by_flags.values() for batch in make_batches(group)]
    print(f"{len(sources)} files in {len(batches)} batches", flush=True)
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings = "".join(pool.map(lambda batch: tidy(build, batch), batches))
    print(findings, end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sorted(Path(name).resolve() for name in sys.argv[2:])))
