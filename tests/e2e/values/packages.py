"""Debian packages in the cache. Installing a debug package could upgrade the machine's own."""

import subprocess
from pathlib import Path

from harness.paths import cache_entry


def unpacked(*packages: str) -> Path:
    """The root of the files of packages that share a source, in apt's current version."""
    with cache_entry(f"packages/{packages[0]}") as folder:
        root, partial = folder / "files", folder / "partial"
        if not root.exists():
            subprocess.run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download",
                            *packages], cwd=folder, check=True)
            for archive in folder.glob("*.deb"):
                subprocess.run(["dpkg-deb", "-x", archive, partial], check=True)
                archive.unlink()
            partial.rename(root)
        return root
