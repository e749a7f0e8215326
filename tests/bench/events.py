"""The rows about the way of an event."""

import json
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.lab import (HIT, SEEK, TRACER_CPU, Lab, Load, Process, count_lines, finish, median_of,
                       reap)
from bench.peers import PERF_EVENT, bpftrace, perf_probe, perf_record, perf_script
from bench.row import Row

CPU_EVENTS = 1_000_000


def _cpu_per_event(lab: Lab, form: str, output: Path, sizes: list[int]) -> float:
    with lab.daemon() as daemon:
        load = Load(lab, "seek", CPU_EVENTS)
        [stream] = daemon.streams(1, "-o", form, "--output", output, "-p", load.pid, SEEK)
        before = daemon.cpu_ns()
        load.run()
        cpu_ns = reap(stream) + daemon.cpu_ns() - before
        if output.is_file():
            sizes.append(output.stat().st_size)
            if count_lines(output) != load.count + (2 if form == "json" else 0):
                raise AssertionError("events were lost")
        return cpu_ns / load.count


def _cpu_to_write(lab: Lab, size: int) -> float:
    cpu_ns = reap(lab.spawn("dd", "if=/dev/zero", f"of={lab.output}", "bs=256K", f"count={size}B",
                            "status=none", cpu=TRACER_CPU))
    lab.output.unlink()
    return cpu_ns / CPU_EVENTS


def cpu(lab: Lab) -> Iterator[Row]:
    load, data = Load(lab, "seek", CPU_EVENTS), lab.folder / "perf.data"
    record = perf_record(lab, load, "-m", "64M", "-e", SEEK, "-o", data)
    load.run()
    reap(record)
    peer = median_of(3, lambda: perf_script(lab, "-i", data) / count_lines(lab.output))
    data.unlink()
    for form, name, ratio in ("text", "text", 1 / 5), ("json", "JSON", 1 / 3):
        sizes: list[int] = []
        yield Row(f"CPU for an event, from ring to {name}",
                  median_of(5, lambda: _cpu_per_event(lab, form, lab.output, sizes)), "ns",
                  "perf script", peer, ratio)
        yield Row("The same to /dev/null",
                  median_of(3, lambda: _cpu_per_event(lab, form, Path("/dev/null"), sizes)), "ns",
                  "dd writing as many bytes to the file",
                  median_of(5, lambda: _cpu_to_write(lab, sizes[0])))


def flood(lab: Lab) -> Iterator[Row]:
    def run(count: int) -> tuple[float, int]:
        with lab.daemon() as daemon:
            load = Load(lab, "seek", count)
            [stream] = daemon.streams(1, "--output", lab.output, "-p", load.pid, SEEK)
            return load.run(), finish(stream, count)[1]

    count = int(11e9 / min(run(1_000_000)[0] for _ in range(3)))
    each_ns, lost = run(count)
    load = Load(lab, "seek", count)
    record = perf_record(lab, load, "-e", SEEK, "-o", "-", stdout=subprocess.PIPE)
    load.begin()
    perf_script(lab, "-i", "-", stdin=record.stdout)
    load.run()
    reap(record)
    yield Row(f"Lost of {count / 1e6:.1f} M events in {each_ns * count / 1e9:.1f} s",
              100 * lost / count, "%", "perf record to perf script",
              100 - 100 * count_lines(lab.output) / count, most_value=0)


def hit(lab: Lab) -> Iterator[Row]:
    count = 200_000

    def ours() -> float:
        with lab.daemon() as daemon:
            load = Load(lab, "hit", count)
            [stream] = daemon.streams(1, "--output", lab.output, "-x", lab.load, "-p", load.pid,
                                      HIT, verb="trace")
            each_ns = load.run()
            finish(stream, count)
            found = re.findall(rb'seq=(\d+) size=4096 path="/var/lib/app/data/segment-000017.log"',
                               lab.output.read_bytes())
            if list(map(int, found)) != list(range(count)):
                raise AssertionError("values are wrong or lost")
            return each_ns

    def with_perf() -> float:
        load = Load(lab, "hit", count)
        record = perf_record(lab, load, "-e", PERF_EVENT, "-o", lab.folder / "perf.data")
        each_ns = load.run()
        reap(record)
        return each_ns

    def with_bpftrace() -> float:
        load = Load(lab, "hit", count)
        tracer = bpftrace(lab, load, r'printf("%ld %ld %s\n", arg0, arg1, str(arg2))', True)
        each_ns = load.run()
        reap(tracer)
        return each_ns

    what, value = "Cost of a hit to the traced program", median_of(3, ours)
    with perf_probe(lab):
        yield Row(what, value, "ns", "perf probe", median_of(3, with_perf), 1 / 4)
    yield Row(what, value, "ns", "bpftrace", median_of(3, with_bpftrace))


def daemon_cpu_with_subscribers(lab: Lab, subscribers: int) -> float:
    """For each hit, in ns."""
    with lab.daemon() as daemon:
        load = Load(lab, "seek", 800_000)
        streams = daemon.streams(subscribers, "--output", "/dev/null", "-p", load.pid, SEEK,
                                 cpu=None)
        before = daemon.cpu_ns()
        load.run()
        if any([finish(stream, load.count)[1] for stream in streams]):
            raise AssertionError("events were lost")
        return (daemon.cpu_ns() - before) / load.count


def subscribers(lab: Lab) -> Iterator[Row]:
    one, many = (median_of(3, lambda: daemon_cpu_with_subscribers(lab, n)) for n in (1, 64))
    yield Row("Daemon CPU for an event, for each further subscriber up to 64", (many - one) / 63,
              "ns", "the first", one, 1 / 4)


def _p99_ms(load: Load, tracer: Process, pattern: bytes) -> float:
    assert tracer.stdout
    load.begin()
    delays = [time.monotonic_ns() - int(found[1]) for line in tracer.stdout
              if (found := re.search(pattern, line))]
    load.run()
    reap(tracer)
    if len(delays) != load.count:
        raise AssertionError("events were lost")
    return statistics.quantiles(delays, n=100)[98] / 1e6


def latency(lab: Lab) -> Iterator[Row]:
    with lab.daemon() as daemon:
        load = Load(lab, "hit", 5000, rate=1000)
        [stream] = daemon.streams(1, "-o", "json", "-x", lab.load, "-p", load.pid, HIT,
                                  verb="trace", stdout=subprocess.PIPE)
        ours = _p99_ms(load, stream, rb'"mono_ns":(\d+)')
    load = Load(lab, "hit", 5000, rate=1000)
    peer = _p99_ms(load, bpftrace(lab, load, r'printf("%llu\n", nsecs)', False), rb"^(\d+)$")
    yield Row("From hit to client at 1,000 events/s, p99", ours, "ms", "bpftrace", peer,
              most_value=20)


def stopped(lab: Lab) -> Iterator[Row]:
    with lab.daemon() as daemon:
        load = Load(lab, "seek", 5_000_000, rate=500_000)
        stuck_output = lab.folder / "stuck"
        [stuck] = daemon.streams(1, "-o", "json", "--output", stuck_output, "-p", load.pid, SEEK)
        [live] = daemon.streams(1, "--output", lab.output, "-p", load.pid, SEEK)
        stuck.send_signal(signal.SIGSTOP)
        if load.run() > 1.02e9 / 500_000:
            raise AssertionError("the load did not reach its rate")
        lost = finish(live, load.count)[1]
        stuck.send_signal(signal.SIGCONT)
        reap(stuck)
        summary = json.loads(lab.run("tail", "-n1", stuck_output))
        stuck_output.unlink()
        if summary["delivered"] + summary["lost"] != load.count:
            raise AssertionError(f"the stopped subscriber's account is wrong: {summary}")
        yield Row("Peak memory with a stopped subscriber, at 500,000 events/s",
                  daemon.megabytes("VmHWM"), "MB", most_value=128)
        yield Row("Lost by the live subscriber beside it", lost, "events", most_value=0)
