"""The rows about resting, resolving, and adding and removing probes."""

import json
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from bench.lab import HIT, SEEK, Daemon, Lab, Load, Word, finish, median_of, reap, wait_until
from bench.peers import PERF_EVENT, perf, perf_probe
from bench.row import Row
from guest.kernels import find_kernel

# Lines with a local, in Debian's 6.1. The daemon keeps an index, but no answers.
KERNEL_SPECS = ["getname_flags:72 result", "do_sys_openat2:17 tmp", "tcp_sendmsg:6 ret",
                "ksys_read:12 pos", "do_mkdirat:13 dentry", "do_filp_open:9 flags",
                "vfs_statx:20 error"]


def _switches(daemon: Daemon) -> int:
    return sum(daemon.status("voluntary_ctxt_switches", f"task/{thread}")
               for thread in daemon.entries("task"))


def idle(lab: Lab) -> Iterator[Row]:
    with lab.daemon(cpu=None) as daemon:
        daemon.ask("add-probe", "-x", lab.load, HIT)
        load = Load(lab, "hit", 500_000)
        [stream] = daemon.streams(1, "--output", lab.output, "-p", load.pid, "*")
        load.run()
        finish(stream, load.count)
        wait_until(lambda: not lab.run("sh", "-c", f"pgrep -P {daemon.process.pid} || true"))
        time.sleep(15)
        before = _switches(daemon)
        time.sleep(20)
        yield Row("Idle, with a probe and after a stream: resident", daemon.megabytes("VmRSS"),
                  "MB", most_value=25)
        yield Row("Idle: wake-ups", (_switches(daemon) - before) / 20, "a second", most_value=1)


def resolve(lab: Lab) -> Iterator[Row]:
    vmlinux = find_kernel("6.1").vmlinux
    first, *later = KERNEL_SPECS

    def ours(daemon: Daemon, spec: str) -> float:
        return lab.time_ms(*daemon.ctl, "add-probe", "--dry-run", "-k", vmlinux, spec)

    def theirs(spec: str) -> float:
        return lab.time_ms(*perf(lab), "probe", "-k", vmlinux, "--definition", spec)

    def without_index() -> float:
        shutil.rmtree(lab.folder / "state", ignore_errors=True)
        with lab.daemon(cpu=None) as daemon:
            return ours(daemon, first)

    def after_restart(spec: str) -> float:
        with lab.daemon(cpu=None) as daemon:
            return ours(daemon, spec)

    theirs(first)  # brings the file into the page cache
    yield Row("Resolving a line and a local in vmlinux: first time", median_of(3, without_index),
              "ms", "perf probe", median_of(3, lambda: theirs(first)), 1)
    peer = sum(map(theirs, later)) / len(later)
    with lab.daemon(cpu=None) as daemon:
        ours(daemon, first)
        warm = sum(ours(daemon, spec) for spec in later) / len(later)
    yield Row("The same, later", warm, "ms", "perf probe", peer, 1 / 20)
    yield Row("The same, after a restart", sum(map(after_restart, later)) / len(later), "ms",
              "perf probe", peer, 1 / 20)


def one_shot(lab: Lab) -> Iterator[Row]:
    def with_perf() -> float:
        start = time.monotonic()
        with perf_probe(lab):
            lab.run(*perf(lab), "record", "-q", "-e", PERF_EVENT, "-o", "perf.data", "true")
            lab.run(*perf(lab), "script", "-i", "perf.data")
        return (time.monotonic() - start) * 1e3

    if Path("/run/tracerd/tracerd.sock").exists():
        raise RuntimeError("stop the system's tracerd, which tracectl would use")
    ours: list[Word] = [lab.programs / "tracectl", "trace", "-x", lab.load, HIT, "--", "true"]
    yield Row("`tracectl trace -x FILE SPEC -- true` with no daemon",
              median_of(7, lambda: lab.time_ms(*ours)), "ms", "perf probe, record, script, --del",
              median_of(7, with_perf), 1 / 2)


def glob(lab: Lab) -> Iterator[Row]:
    with lab.daemon(cpu=None) as daemon:
        bystander = Load(lab, "seek", 10**9, rate=1000)
        [other] = daemon.streams(1, "-o", "json", "-p", bystander.pid, SEEK, cpu=None,
                                 stdout=subprocess.PIPE)
        delays: list[int] = []

        def listen() -> None:
            assert other.stdout
            delays.extend(time.monotonic_ns() - int(found[1]) for line in other.stdout
                          if (found := re.search(rb'"mono_ns":(\d+)', line)))

        listener = threading.Thread(target=listen)
        listener.start()
        bystander.begin()
        add_ms = lab.time_ms(*daemon.ctl, "add-probe", "-x", lab.load, "f[0-9]* seq")
        load = Load(lab, "spread", 1000, functions=1000)
        start = time.monotonic()
        [stream] = daemon.streams(1, "--output", lab.output, "-p", load.pid, "*", cpu=None)
        arm_ms = (time.monotonic() - start) * 1e3
        load.run(exit=False)
        remove_ms = lab.time_ms(*daemon.ctl, "remove-probe", "--force", "*")
        load.exit()
        finish(stream, load.count)
        other.terminate()
        listener.join()
        reap(other)
        bystander.kill()
    for what, value in ("Adding", add_ms), ("Arming", arm_ms), ("Removing, armed,", remove_ms):
        yield Row(f"{what} a glob of 1,000 functions", value, "ms", most_value=2000)
    yield Row("The longest delay in another stream meanwhile", max(delays) / 1e6, "ms",
              most_value=50)


def cheap_sites(lab: Lab) -> Iterator[Row]:
    """Over libc's exported functions, each address once. IFUNCs have no code of their own."""
    libc = re.findall(r"=> (\S*/libc\.so\S*)", lab.run("ldd", lab.load))[0]
    symbols = [line.split() for line in lab.run("nm", "-D", "--defined-only", libc).splitlines()]
    names = sorted({address: name.split("@")[0] for address, kind, name in symbols
                    if kind in "TW" and "@@" in name}.values())
    cheap = 0
    with lab.daemon(cpu=None) as daemon:
        for name in names:
            [line] = lab.run(*daemon.ctl, "add-probe", "--dry-run", "-o", "json", "--no-inlines",
                             "-x", libc, f"p={name}").splitlines()
            cheap += all(site["cheap"] for site in json.loads(line)["sites"])
    yield Row(f"Share of libc's {len(names):,} exported functions that get a cheap site",
              100 * cheap / len(names), "%")
