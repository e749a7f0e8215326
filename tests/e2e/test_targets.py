"""Whose events a stream gets. Targets that need the whole machine are in test_guest_targets.py."""

import os

import pytest

from harness.tracectl import Tracectl


def test_a_pid_covers_threads_and_descendants_present_and_future(host, ctl, probed):
    stranger = host.start_puppet()
    probed.do("new-thread", "new-child", "helper", 1, "new-child")
    stream = ctl.open("stream", "-p", probed.pid, "hit")
    ways = [[], ["helper", 0], ["helper", 1], ["helper", 1, "helper", 0], ["thread"], ["fork"],
            ["exec"], ["fork", "exec", "thread"], ["helper", 0, "fork"], ["helper", 1, "thread"]]
    tasks = []
    for n, way in enumerate(ways):
        tasks.append(probed.do(*way, "hit", n, 1))
        stranger.do("hit", 100, 1)
    out = stream.stop()
    assert out.values("n") == list(range(len(ways)))
    assert [(event["pid"], event["tid"]) for event in out.events] == tasks
    assert out.account == (len(ways), 0, 0)


def test_no_children_keeps_only_the_threads(ctl, probed):
    probed.do("new-thread", "new-child")
    stream = ctl.open("stream", "-p", probed.pid, "--no-children", "hit")
    for n, way in enumerate([[], ["helper", 0], ["thread"], ["helper", 1], ["fork"], ["exec"], []]):
        probed.do(*way, "hit", n, 1)
    assert stream.stop().values("n") == [0, 1, 2, 6]


def test_a_tid_is_one_thread(ctl, probed):
    thread = probed.do("new-thread", "helper", 0)
    stream = ctl.open("stream", "-t", thread.tid, "hit")
    for n, way in enumerate([[], ["helper", 0], ["helper", 0, "thread"], ["helper", 0, "fork"]]):
        probed.do(*way, "hit", n, 1)
    assert stream.stop().values("n") == [1]


def test_selectors_that_overlap_give_each_hit_once(ctl, probed):
    child = probed.do("new-child", "helper", 0)
    stream = ctl.open("stream", "-p", probed.pid, "-p", probed.pid, "-p", child.pid,
                      "-t", probed.pid, "hit", "h*")
    probed.do("hit", 1, 1, "helper", 0, "hit", 2, 1, "fork", "hit", 3, 1)
    assert stream.stop().values("n") == [1, 2, 3]


def test_a_stream_ends_when_all_its_pids_have_gone(host, ctl, probed):
    other = host.start_puppet()
    stream = ctl.open("stream", "-p", probed.pid, "-p", other.pid, "hit")
    probed.do("hit", 1, 1)
    probed.exit()
    stream.next()
    other.do("hit", 2, 1)
    other.exit()
    assert stream.wait().values("n") == [1, 2]


def test_a_process_that_keeps_starting_threads_is_covered_once(ctl, probed):
    """Threads that start while the daemon attaches must be neither missed nor doubled."""
    probed.begin(*["new-thread"] * 200)
    stream = ctl.open("stream", "-p", probed.pid, "hit")
    probed.finish()
    for n in range(200):
        probed.do("helper", n, "hit", n, 1)
    assert stream.stop().values("n") == list(range(200))


def test_a_command_is_covered_from_its_first_instruction(host, ctl):
    program = host.puppet_path
    out = ctl.json("trace", "-x", program, "start=_start", "hit=hit n", "syscalls:sys_enter_brk",
                   "--", program, "hit", 1, 1, "fork", "exec", "hit", 2, 1)
    probes = [event["probe"] for event in out.events]
    assert probes[0] == "syscalls:sys_enter_brk", "the dynamic loader runs before _start"
    assert [probe for probe in probes if ":" not in probe] == ["start", "hit", "start", "hit"]
    assert {event["comm"] for event in out.events} == {"puppet"}


def test_a_command_does_not_show_what_tracectl_did_before_it(ctl):
    out = ctl.json("stream", "raw_syscalls:sys_enter", "--", "/bin/true")
    assert {event["comm"] for event in out.events} == {"true"}


def test_the_default_target_is_every_process(host, ctl, probed):
    streams = [ctl.open("stream", "hit"), ctl.open("stream", "-a", "hit")]
    probed.do("hit", 1, 1)
    host.run(probed.path, "hit", 2, 1)
    assert [stream.stop().values("n") for stream in streams] == [[1, 2], [1, 2]]


def test_cpus_and_users_narrow_a_pid(ctl, probed):
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        pytest.skip("needs two CPUs")
    stream = ctl.open("stream", "-p", probed.pid, "-C", first, "-u", 4321, "hit")
    probed.do("cpu", first, "hit", 1, 1, "new-child", "helper", 0, "uid", 4321)
    probed.do("helper", 0, "hit", 2, 1, "cpu", others[0], "hit", 3, 1)
    assert stream.stop().values("n") == [2]


def test_a_client_in_a_container_names_its_own_pids(host, daemon, probed):
    inside = Tracectl(host, daemon.socket, wrapper=["unshare", "--pid", "--fork", "--mount-proc"])
    assert inside.json("stream", "hit", "--", probed.path, "hit", 1, 3).values("n") == [1, 2, 3]


def test_streams_of_one_probe_do_not_disturb_each_other(host, ctl, probed):
    other = host.start_puppet()
    early = ctl.open("stream", "-p", probed.pid, "hit")
    probed.do("hit", 1, 1)
    late, elsewhere = (ctl.open("stream", "-p", each.pid, "hit") for each in (probed, other))
    probed.do("hit", 2, 1)
    other.do("hit", 20, 1)
    assert early.stop().values("n") == [1, 2]
    probed.do("hit", 3, 1)
    assert late.stop().values("n") == [2, 3]
    assert elsewhere.stop().values("n") == [20]
