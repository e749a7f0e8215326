"""Debian's current kernels, fetched through apt into the cache. Nothing is installed."""

import dataclasses
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness.paths import cache_entry

META_PACKAGES = {"6.1": "linux-image-amd64", "6.12": "linux-image-6.12-amd64"}

# A small module that comes early in the debug package, so that most of that is never unpacked.
MODULE = "kernel/arch/x86/kernel/cpuid.ko"


def _cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` has filled. An interrupted attempt is never mistaken for one."""
    with cache_entry(name) as entry:
        folder, partial = entry / "files", entry / "partial"
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
        return folder


def _unpack(package: str, folder: Path, *members: str) -> None:
    """Unpacks the named members of a package, or all of it."""
    print(f"fetching {package}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=folder.parent) as download:
        subprocess.run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", package],
                       cwd=download, check=True)
        [deb] = Path(download).iterdir()
        with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as archive:
            stop_early = ["--occurrence", *members] if members else []
            subprocess.run(["tar", "-xC", folder, *stop_early], stdin=archive.stdout, check=True)


@dataclasses.dataclass(frozen=True)
class Kernel:
    """Each path is fetched on first use, and is the same in a guest."""

    series: str
    release: str
    version: str

    @property
    def root(self) -> Path:
        """The unpacked package, as `modprobe -d` takes it."""
        def fill(folder: Path) -> None:
            _unpack(f"linux-image-{self.release}={self.version}", folder)
            if not (folder / "lib").exists():
                (folder / "lib").symlink_to("usr/lib")
            subprocess.run(["/sbin/depmod", "-b", folder, self.release], check=True)

        return _cached(f"kernels/{self.version}/image", fill)

    @property
    def debug_root(self) -> Path:
        """What the debug package puts in /usr/lib/debug, but only vmlinux and MODULE."""
        def fill(folder: Path) -> None:
            _unpack(f"linux-image-{self.release}-dbg={self.version}", folder,
                    f"./usr/lib/debug/boot/vmlinux-{self.release}",
                    f"./usr/lib/debug/lib/modules/{self.release}/{MODULE}")

        return _cached(f"kernels/{self.version}/debug", fill) / "usr/lib/debug"

    @property
    def vmlinux(self) -> Path:
        return self.debug_root / f"boot/vmlinux-{self.release}"

    @property
    def module_debug_file(self) -> Path:
        return self.debug_root / "lib/modules" / self.release / MODULE

    def source(self, name: str) -> Path:
        """One file of the kernel's source, such as fs/namei.c."""
        tree = f"linux-source-{self.series}"

        def fill(folder: Path) -> None:
            _unpack(f"{tree}={self.version}", folder, f"./usr/src/{tree}.tar.xz")
            subprocess.run(["tar", "-xf", f"usr/src/{tree}.tar.xz", "--occurrence",
                            f"{tree}/{name}"], cwd=folder, check=True)
            shutil.rmtree(folder / "usr")

        return _cached(f"kernels/{self.version}/source/{name}", fill) / tree / name


def find_kernel(series: str) -> Kernel:
    """The kernel that apt would install today."""
    meta = META_PACKAGES[series]
    record = subprocess.run(["apt-cache", "show", "--no-all-versions", meta],
                            capture_output=True, text=True).stdout
    found = re.search(r"^Depends: .*?linux-image-(\S+) \(= (\S+)\)", record, re.MULTILINE)
    if not found:
        raise RuntimeError(f"apt knows no {meta}; enable bookworm-security and run apt-get update")
    return Kernel(series, release=found[1], version=found[2])
