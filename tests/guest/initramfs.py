"""Packs the first file system of a guest."""

import dataclasses
import lzma
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from guest.kernels import Kernel
from harness.paths import ROOT

_DRIVERS = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p"]
_DISK_DRIVERS = ["virtio_blk", "crc32c_generic", "ext4", "overlay"]

_ETC = {
    "passwd": "root:x:0:0::/root:/bin/sh\nalice:x:1000:1000::/:/bin/sh\n"
              "nobody:x:65534:65534::/:/bin/false\n",
    "group": "root:x:0:\nalice:x:1000:\nnogroup:x:65534:\n",
}


@dataclasses.dataclass(frozen=True)
class Share:
    """A folder of the host, at the same path in the guest."""

    path: Path
    writable: bool = False


def _copy_drivers(kernel: Kernel, drivers: Sequence[str], folder: Path) -> None:
    """Names the copies in the order in which they must be loaded."""
    plan = subprocess.check_output(["/sbin/modprobe", "-d", kernel.root, "-S", kernel.release,
                                    "--show-depends", "--all", *drivers], text=True)
    files = [Path(line.removeprefix("insmod ").rstrip())
             for line in plan.splitlines() if line.startswith("insmod ")]
    for order, file in enumerate(dict.fromkeys(files)):
        data = file.read_bytes()
        (folder / f"{order:02}.ko").write_bytes(
            lzma.decompress(data) if file.suffix == ".xz" else data)


def write_etc(etc: Path) -> None:
    """Makes what every guest has in /etc."""
    shutil.copytree("/etc/alternatives", etc / "alternatives", symlinks=True)
    shutil.copy("/etc/ld.so.cache", etc)
    for name, text in _ETC.items():
        (etc / name).write_text(text)


def pack_initramfs(kernel: Kernel, shares: Sequence[Share], folder: Path, disk: bool) -> Path:
    """The guest will mount shares[i] by the tag `share{i}`."""
    tree = folder / "initramfs"
    for name in ("bin", "modules"):
        (tree / name).mkdir(parents=True)
    shutil.copy("/bin/busybox", tree / "bin")
    shutil.copy(Path(__file__).with_name("init"), tree)
    _copy_drivers(kernel, _DRIVERS + _DISK_DRIVERS if disk else _DRIVERS, tree / "modules")
    if not disk:
        write_etc(tree / "etc")

    # The guest keeps what it has read of a read-only folder, which makes programs start fast.
    (tree / "mounts").write_text("".join(
        f"share{i} {'cache=mmap' if share.writable else 'ro,cache=loose'} {share.path}\n"
        for i, share in enumerate(shares)))
    python_path = shlex.quote(f"{ROOT}/tests:{ROOT}/tests/e2e")
    (tree / "agent-command").write_text(
        "export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root\n"
        f"PYTHONPATH={python_path} /usr/bin/python3 -BS -m guest.agent\n")

    archive = folder / "initramfs.cpio"
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    subprocess.run(["/bin/busybox", "cpio", "-o", "-H", "newc", "-F", archive], cwd=tree,
                   input=names.encode(), capture_output=True, check=True)
    return archive
