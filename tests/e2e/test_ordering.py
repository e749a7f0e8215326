"""Events arrive in time order, and without waiting for other events."""

import os

import pytest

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
