"""A remote stream through broken connections and restarts."""

import contextlib
import os
import signal

import pytest

from harness.fleet import Fleet, Relay
from harness.process import wait_until
from harness.puppet import HIT


@pytest.fixture
def fleet(host):
    return Fleet(host)


def streams_of(daemon):
    return daemon.ctl.json("list-streams").records


def test_a_cut_connection_loses_and_repeats_nothing(fleet, puppet):
    daemon, address = fleet.start()
    with contextlib.closing(Relay(address)) as relay:
        stream = fleet.ctl(relay.address).open("trace", "-p", puppet.pid, HIT)
        for first in 1, 301:
            puppet.do("hit", first, 100)
            stream.take(100)
            relay.swallows, before = True, relay.bytes_from_daemon
            puppet.do("hit", first + 100, 100)
            wait_until(lambda: relay.bytes_from_daemon > before + 1000, "events are in flight")
            relay.accepts = False
            relay.cut()
            stream.next("notice", code="connection_lost", host=relay.address)
            wait_until(lambda: streams_of(daemon)[0]["state"] == "detached", "the daemon knows")
            puppet.do("hit", first + 200, 100)
            relay.swallows, relay.accepts = False, True
            stream.next("notice", code="resumed")
            stream.take(200)
        output = stream.stop()
    assert output.values("n") == list(range(1, 601))
    assert output.summary["complete"] and streams_of(daemon) == []


def test_a_stop_while_cut_off_still_gets_the_last_events(fleet, puppet):
    _, address = fleet.start()
    with contextlib.closing(Relay(address)) as relay:
        stream = fleet.ctl(relay.address).open("trace", "-p", puppet.pid, HIT)
        relay.accepts = False
        relay.cut()
        stream.next("notice", code="connection_lost")
        puppet.do("hit", 1, 5)
        stream.process.send_signal(signal.SIGINT)
        relay.accepts = True
        output = stream.wait()
    assert output.values("n") == [1, 2, 3, 4, 5] and output.summary["complete"]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_restart_is_a_gap(fleet, puppet, ending):
    daemon, address = fleet.start()
    stream = fleet.ctl(address).open("trace", "-p", puppet.pid, HIT, "--filter", "n != 2",
                                     "--count", 5)
    puppet.do("hit", 1, 4)
    stream.take(3)
    getattr(daemon, ending)()
    puppet.do("hit", 5, 2)
    fleet.start(listen=address)
    opened, closed = (stream.next("gap", reason="daemon_restarted") for _ in range(2))
    stream.next("notice", code="target_assumed")
    puppet.do("hit", 7, 5)
    output = stream.wait()
    assert output.values("n") == [1, 3, 4, 7, 8]
    assert "to" not in opened and opened["from"] == closed["from"] < closed["to"]
    # A daemon that is killed takes its count of filtered hits with it.
    assert output.account == (5, 1 if ending == "stop" else 0, 0)
    assert not output.summary["complete"] and output.summary["end_reason"] == "count"


def test_a_stream_that_was_not_kept_is_a_gap(fleet, puppet):
    daemon, address = fleet.start()
    with contextlib.closing(Relay(address)) as relay:
        stream = fleet.ctl(relay.address).open("trace", "-p", puppet.pid, HIT)
        relay.accepts = False
        relay.cut()
        wait_until(lambda: streams_of(daemon)[0]["state"] == "detached", "the daemon knows")
        daemon.ctl.text("cancel-stream", stream.ready["stream_id"])
        relay.accepts = True
        assert ["to" in stream.next("gap", reason="stream_expired") for _ in range(2)] == [
            False, True]
        puppet.do("hit", 1, 2)
        assert stream.stop().values("n") == [1, 2]


def test_a_target_that_went_during_the_gap_ends_the_stream(fleet, puppet):
    daemon, address = fleet.start()
    stream = fleet.ctl(address).open("trace", "-p", puppet.pid, HIT)
    daemon.stop()
    puppet.exit()
    fleet.start(listen=address)
    assert stream.wait().summary["end_reason"] == "target_exited"


def test_a_probe_that_did_not_outlast_the_restart_is_a_failure(fleet, puppet):
    daemon, address = fleet.start()
    daemon.ctl.text("add-probe", "-x", puppet.path, HIT)
    stream = fleet.ctl(address).open("stream", "-p", puppet.pid, "hit")
    daemon.stop()
    fleet.start(listen=address)
    [part] = stream.wait(status=125).summary["hosts"]
    assert "cannot subscribe again" in part["error"]["message"]


@pytest.mark.parametrize("verb", ["trace", "record"])
def test_a_stream_whose_output_is_closed_is_freed_at_once(host, fleet, puppet, verb):
    daemon, address = fleet.start()
    os.mkfifo(host.folder / "pipe")
    process = fleet.ctl(address).spawn(verb, "--output", "pipe", "-p", puppet.pid,
                                       "-x", puppet.path, "hit n")
    with open(host.folder / "pipe", "rb") as pipe:
        wait_until(lambda: streams_of(daemon), "the stream is open")
        puppet.do("hit", 1, 1)
        assert pipe.read(1)
    result = process.wait()
    assert (result.status, result.stderr) == (0, "")
    assert streams_of(daemon) == []
