"""Twenty minutes of probes, clients and short processes that come and go. Run only when named."""

import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from bench.lab import HIT, Daemon, Lab, reap, wait_until
from bench.row import Row

SECONDS = 20 * 60
PROCESSES = 200_000

# Runs the load so many times for each line, as its own child.
SPAWNER = """while read count; do
  while [ $((count -= 1)) -ge 0 ]; do "$0" hit 2 0 1 1 </dev/null >/dev/null; done; echo
done"""


def _churn(lab: Lab, daemon: Daemon, turn: int, pid: int) -> None:
    name = f"p{turn}"
    daemon.ask("add-probe", "--persist", "-x", lab.load, f"{name}=hit%return seq $duration")
    streams = [*daemon.streams(1, "--output", "/dev/null", "-p", pid, name, cpu=None),
               *daemon.streams(1, "--output", "/dev/null", "-x", lab.load, "-p", pid, "--with",
                               "exe", f"f{turn % 1000:03} seq", verb="trace", cpu=None)]
    daemon.ask("stream", "--recorder", "r", "--since", "1s", "--duration", "1ms")
    streams[1].kill()
    daemon.ask("remove-probe", "--force", name)
    for stream in streams:
        stream.communicate()


def soak(lab: Lab) -> Iterator[Row]:
    with lab.daemon(cpu=None) as daemon:
        spawner = lab.spawn("sh", "-c", SPAWNER, lab.load, stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE, bufsize=0)
        assert spawner.stdin and spawner.stdout
        daemon.ask("add-recorder", "r", "--keep", "1m", "--with", "ppid,uid,exe,cmdline,ancestors",
                   "-x", lab.load, "-p", spawner.pid, HIT)
        start, spawned = time.monotonic(), 0
        samples: list[tuple[float, int]] = []
        for turn in itertools.count():
            elapsed = time.monotonic() - start
            if elapsed >= SECONDS and spawned == PROCESSES:
                break
            time.sleep(max(0.0, 2 * turn - elapsed))
            count = min(PROCESSES, PROCESSES * 2 * (turn + 1) // SECONDS) - spawned
            spawner.stdin.write(b"%d\n" % count)
            _churn(lab, daemon, turn, spawner.pid)
            spawner.stdout.readline()
            spawned += count
            samples.append((daemon.megabytes("VmRSS"), len(daemon.entries("fd"))))
            if turn % 60 == 0:
                print(f"{elapsed:.0f} s: {samples[-1]}", file=sys.stderr, flush=True)
        [recorder] = daemon.ask("list-recorders")
        if recorder["delivered"] + recorder["lost"] != 2 * PROCESSES:
            raise AssertionError(f"the recorder's account is wrong: {recorder}")
        daemon.ask("remove-recorder", "r")
        group = daemon.ask("status")[0]["tracefs_group"]
        wait_until(lambda: group not in Path("/sys/kernel/tracing/dynamic_events").read_text())
        spawner.stdin.close()
        reap(spawner)
    fifth = len(samples) // 5
    for column, (what, unit) in enumerate((("Resident memory", "MB"), ("Descriptors", ""))):
        early, late = (statistics.median(sample[column] for sample in part)
                       for part in (samples[fifth:2 * fifth], samples[-fifth:]))
        yield Row(f"{what} in the last fifth of {elapsed / 60:.0f} minutes, {turn} rounds of churn "
                  f"and {spawned:,} processes", late, unit, "the second fifth", early, 1.1)
