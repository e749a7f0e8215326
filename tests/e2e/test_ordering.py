"""Events arrive in time order, and without waiting for other events."""

import os
import signal

import pytest

from harness.process import wait_until

CPUS = sorted(os.sched_getaffinity(0))

pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


@pytest.fixture
def daemon(host):
    """Its rings hold all of a test's events, however late it runs."""
    return host.start_daemon("--ring-size", "4MiB")


def test_a_thread_that_changes_cpu_after_each_hit(ctl, probed):
    out = ctl.json("stream", "hit", "--", probed.path, "hop", 1, 3000)
    assert out.values("n") == list(range(1, 3001))
    assert {event["cpu"] for event in out.events} == set(CPUS)


def test_two_cpus_at_once_are_merged_by_time(host, ctl, probed):
    puppets = [probed, host.start_puppet()]
    stream = ctl.open("stream", "hit")
    for puppet, cpu in zip(puppets, CPUS):
        puppet.begin("cpu", cpu, "hit", 1, 10_000)
    for puppet in puppets:
        puppet.finish()
    out = stream.stop()
    times = [event["mono_ns"] for event in out.events]
    assert times == sorted(times)
    for puppet in puppets:
        assert [event["fields"]["n"] for event in out.events
                if event["pid"] == puppet.pid] == list(range(1, 10_001))


def test_different_events_keep_their_order(host, ctl):
    out = ctl.json("trace", "-x", host.puppet_path, "in=hit n", "out=hit%return",
                   "syscalls:sys_enter_sched_setaffinity", "--", host.puppet_path, "hop", 1, 300)
    assert [event["probe"] for event in out.events] == [
        "in", "out", "syscalls:sys_enter_sched_setaffinity"] * 300


def test_a_lone_event_is_not_held_back_by_idle_cpus(ctl, probed):
    stream = ctl.open("stream", "-p", probed.pid, "hit")
    for n, cpu in enumerate(CPUS[:2] * 2):
        probed.do("cpu", cpu, "hit", n, 1)
        event = stream.next()
        assert (event["fields"]["n"], event["cpu"]) == (n, cpu)


def test_a_backlog_is_decoded_by_several_threads_in_order(host, puppet):
    daemon = host.probed_daemon("--ring-size", "1MiB")
    stream = daemon.ctl.open("trace", "-x", puppet.path, "-p", puppet.pid, "hit",
                             "out=hit%return n parity:string r=$retval")
    host.freeze(daemon.process)
    puppet.do("hop", 1, 20_000)
    daemon.process.send_signal(signal.SIGCONT)
    stream.next("lost")
    wait_until(lambda: daemon.ctl.json("status").records[0]["drain_threads"] > 1, "threads help")
    puppet.do("hop", 20_001, 500)
    out = stream.stop()
    assert sum(out.account) == 41_000
    times = [event["mono_ns"] for event in out.events]
    assert times == sorted(times)
    assert out.values("n", "hit")[:1000] == list(range(1, 1001))
    assert out.values("n", "hit")[-100:] == list(range(20_401, 20_501))
    paired = [event["fields"] for event in out.events if "n" in event["fields"]]
    assert sum("r" in fields for fields in paired) > 1000
    for fields in paired:
        assert fields["parity"] == ("odd" if fields["n"] % 2 else "even")
        assert fields.get("r", 2 * fields["n"]) == 2 * fields["n"]
