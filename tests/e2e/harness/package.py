"""The build under test as users get it: installed in a folder, or as a Debian package."""

import os
import subprocess
from pathlib import Path

from harness.paths import BIN_DIR, ROOT


def build_folder() -> Path:
    """That of the programs under test, or the newest if those are copies."""
    if (BIN_DIR.parent / "CMakeCache.txt").exists():
        return BIN_DIR.parent
    return max(ROOT.glob("build/*/bin/tracerd"), key=os.path.getmtime).parents[1]


def install(component: str, prefix: Path) -> None:
    subprocess.run(["cmake", "--install", build_folder(), "--component", component,
                    "--prefix", prefix], check=True, stdout=subprocess.DEVNULL)


def build_package(folder: Path) -> Path:
    """Does not compress it, as a guest would be slow to undo that."""
    path = subprocess.check_output(
        [ROOT / "deploy/build-deb", "--from", build_folder(), "--output", folder],
        env=os.environ | {"DPKG_DEB_COMPRESSOR_TYPE": "none"}, text=True)
    return Path(path.strip())
