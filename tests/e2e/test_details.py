"""`--with`: who caused an event."""

import os
import signal

import pytest

ALL = "ppid,uid,exe,cmdline,ancestors"


def test_details_come_only_on_request(ctl, probed):
    plain = ctl.open("stream", "-p", probed.pid, "hit")
    detailed = ctl.open("stream", "-p", probed.pid, "--with", ALL, "hit")
    probed.do("hit", 1, 1)
    assert not plain.next().keys() & ALL.split(",")
    event = detailed.next()
    assert (event["ppid"], event["uid"]) == (os.getpid(), 0)
    assert (event["exe"], event["cmdline"]) == (str(probed.path), [str(probed.path)])
    assert [each["pid"] for each in event["ancestors"][:2]] == [os.getpid(), os.getppid()]


@pytest.mark.parametrize("system_wide", [False, True])
def test_details_of_a_process_that_had_gone_before_the_daemon_ran(host, daemon, probed,
                                                                  system_wide):
    target = ["-a"] if system_wide else ["-p", probed.pid]
    stream = daemon.ctl.open("stream", *target, "--with", ALL, "hit")
    host.freeze(daemon.process)
    probed.do("fork", "name", b"middle", "uid", 4321, "exec", "hit", 7, 1)
    daemon.process.send_signal(signal.SIGCONT)
    [event] = stream.stop().events
    assert (event["comm"], event["uid"], event["exe"]) == ("puppet", 4321, str(probed.path))
    assert event["cmdline"] == [str(probed.path), "hit", "7", "1", "id"]
    assert event["ancestors"][:2] == [{"pid": event["ppid"], "comm": "middle"},
                                      {"pid": probed.pid, "comm": "puppet"}]


def test_details_are_those_at_the_time_of_the_event(host, daemon, probed):
    stream = daemon.ctl.open("stream", "-p", probed.pid, "--with", "uid", "hit")
    host.freeze(daemon.process)
    probed.do("hit", 1, 1, "name", b"second", "hit", 2, 1, "uid", 4321, "hit", 3, 1)
    daemon.process.send_signal(signal.SIGCONT)
    assert [(event["comm"], event["uid"]) for event in stream.stop().events] == [
        ("puppet", 0), ("second", 0), ("second", 4321)]


def test_details_of_many_short_commands(host, ctl, probed):
    script = f"for n in $(seq 50); do {probed.path} hit $n 1; done"
    out = ctl.json("stream", "--with", "exe,cmdline", "hit", "--", "sh", "-c", script)
    assert [(event["exe"], event["cmdline"][1:]) for event in out.events] == [
        (str(probed.path), ["hit", str(n), "1"]) for n in range(1, 51)]


def test_details_can_be_filtered_on(ctl, probed):
    expected = {
        "uid == 4321": [3],
        f"ppid == {probed.pid}": [2, 3],
        'exe ~ "*/puppet"': [1, 2, 3, 4],
        'exe ~ "*/other"': [],
        'cmdline ~ "*hit 2 1*"': [2],
        'ancestors ~ "*middle*"': [4],
    }
    streams = {text: ctl.open("stream", "-p", probed.pid, "--with", ALL, "--filter", text, "hit")
               for text in expected}
    probed.do("hit", 1, 1, "exec", "hit", 2, 1)
    probed.do("fork", "uid", 4321, "hit", 3, 1)
    probed.do("fork", "name", b"middle", "fork", "hit", 4, 1)
    assert {text: stream.stop().values("n") for text, stream in streams.items()} == expected
