"""Runs one command in a new guest, as root, with the built programs on its PATH.

The guest can write to the current folder. The exit status is the command's.
"""

import argparse
import contextlib
import os
import queue
import sys
import threading
from pathlib import Path

from guest.disk import new_disk
from guest.kernels import META_PACKAGES, find_kernel
from guest.vm import boot
from harness.child import EXITED, STDOUT
from harness.paths import BIN_DIR
from harness.process import Handle


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/guest/run", description=__doc__)
    parser.add_argument("-k", "--kernel", choices=META_PACKAGES, default="6.1")
    parser.add_argument("-d", "--debug-data", action="store_true",
                        help="fetch the kernel's DWARF, and name it in $VMLINUX and $MODULE_DEBUG")
    parser.add_argument("-s", "--systemd", action="store_true",
                        help="boot systemd, on a root where dpkg can install packages")
    parser.add_argument("command", nargs=argparse.REMAINDER,
                        help="by default a shell, which reads standard input")
    return parser.parse_args()


def _forward_input(child: Handle) -> None:
    while data := os.read(0, 4096):
        child.write(data)
    child.write(b"")


def main() -> int:
    arguments = _parse_arguments()
    kernel = find_kernel(arguments.kernel)
    env = {"PATH": f"{BIN_DIR}:/usr/sbin:/usr/bin", "KERNEL_ROOT": str(kernel.root)}
    if arguments.systemd:
        env["PATH"] = f"/usr/sbin:/usr/bin:{BIN_DIR}"  # an installed package comes first
    if arguments.debug_data:
        env |= {"VMLINUX": str(kernel.vmlinux), "MODULE_DEBUG": str(kernel.module_debug_file)}
    reports: queue.Queue[tuple[int, bytes]] = queue.Queue()
    with (new_disk() if arguments.systemd else contextlib.nullcontext() as disk,
          boot(kernel, writable=[Path.cwd()], disk=disk) as guest):
        child = guest.launch(arguments.command or ["bash"], env, os.getcwd(),
                             lambda kind, data: reports.put((kind, data)))
        threading.Thread(target=_forward_input, args=[child], daemon=True).start()
        while True:
            kind, data = reports.get()
            if kind == EXITED:
                return int(data) if int(data) >= 0 else 128 - int(data)
            output = sys.stdout if kind == STDOUT else sys.stderr
            output.buffer.write(data)
            output.buffer.flush()


if __name__ == "__main__":
    sys.exit(main())
