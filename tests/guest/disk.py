"""The root file system of a guest that runs systemd. It outlives a boot."""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from guest.initramfs import write_etc

_AGENT_UNIT = "[Service]\nExecStart=/bin/sh /agent-command\n"

# What the host's /usr would start and the guest has no use for.
_MASKED = """getty.target ldconfig.service dbus.socket dbus.service systemd-logind.service
    systemd-firstboot.service systemd-sysusers.service systemd-tmpfiles-setup.service
    systemd-tmpfiles-setup-dev.service systemd-journal-catalog-update.service timers.target
    systemd-modules-load.service systemd-binfmt.service systemd-update-utmp.service
    systemd-update-utmp-runlevel.service systemd-udevd.service systemd-udev-trigger.service
    systemd-random-seed.service systemd-remount-fs.service kmod-static-nodes.service
    systemd-user-sessions.service modprobe@.service""".split()

# dpkg tries to remove a package's folders unless another package has them too.
_SHARED_FOLDERS = """/. /etc /usr /usr/bin /usr/lib /usr/lib/systemd /usr/lib/systemd/system
    /usr/lib/sysusers.d /usr/share /usr/share/doc /usr/share/man /usr/share/man/man1
    /usr/share/man/man5 /usr/share/man/man8 /usr/share/bash-completion /usr/share/zsh
    /usr/share/bash-completion/completions /usr/share/zsh/vendor-completions""".split()


def _package_status() -> str:
    """One package that provides all of the host's, whose files the guest has in /usr."""
    listing = subprocess.check_output(
        ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package} (= ${Version}), ${Provides}\n"],
        text=True)
    provided = [line.removeprefix("installed ").rstrip(", ") for line in listing.splitlines()
                if line.startswith("installed ")]
    return ("Package: host\nStatus: install ok installed\nVersion: 1\nArchitecture: amd64\n"
            f"Maintainer: none\nDescription: the host's /usr\nProvides: {', '.join(provided)}\n")


def _fill(root: Path) -> None:
    write_etc(root / "etc")
    files = {
        "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
        "etc/systemd/system/agent.service": _AGENT_UNIT,
        "etc/systemd/system.conf": "[Manager]\nShowStatus=no\n",
        "etc/systemd/journald.conf": "[Journal]\nStorage=volatile\nReadKMsg=no\n",
        "var/lib/dpkg/status": _package_status(),
        "var/lib/dpkg/info/host.list": "".join(f"{folder}\n" for folder in _SHARED_FOLDERS),
    }
    links = {"multi-user.target.wants/agent.service": "../agent.service",
             "default.target": "/lib/systemd/system/multi-user.target",
             **dict.fromkeys(_MASKED, "/dev/null")}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for name in ("var/lib/dpkg/updates", "var/log", "home",
                 "etc/systemd/system/multi-user.target.wants"):
        (root / name).mkdir(parents=True)
    for name, target in links.items():
        (root / "etc/systemd/system" / name).symlink_to(target)


@contextlib.contextmanager
def new_disk() -> Iterator[Path]:
    """A sparse image, for boot()."""
    with tempfile.TemporaryDirectory(prefix="tracerd-disk-") as name:
        root, image = Path(name, "root"), Path(name, "image")
        _fill(root)
        subprocess.run(["/sbin/mkfs.ext4", "-q", "-d", root, image, "2G"], check=True,
                       stdout=subprocess.DEVNULL)
        yield image
