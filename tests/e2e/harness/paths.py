"""Where the tests find the programs under test, their sources and their cache."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "tests/e2e/programs"


def _bin_dir() -> Path:
    if named := os.environ.get("TRACERD_BIN_DIR"):
        return Path(named).resolve()
    built = ROOT.glob("build/*/bin/tracerd")
    newest = max(built, key=lambda path: path.stat().st_mtime, default=None)
    return newest.parent if newest else ROOT / "build/test/bin"


BIN_DIR = _bin_dir()
TRACERD = BIN_DIR / "tracerd"
TRACECTL = BIN_DIR / "tracectl"

CACHE = Path(os.environ.get("TRACERD_TEST_CACHE") or Path.home() / ".cache/tracerd-tests").resolve()


@contextlib.contextmanager
def cache_entry(name: str) -> Iterator[Path]:
    """A folder in the cache, locked against other test runs."""
    folder = CACHE / name
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder.with_name(folder.name + ".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder
