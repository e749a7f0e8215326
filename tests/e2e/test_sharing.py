"""Scripts and colleagues share one daemon."""

import pwd
import time

from harness.process import wait_until
from harness.puppet import HIT
from harness.tracectl import Tracectl


def names(api):
    return [probe.name for probe in api.call("ListProbes").probes]


def test_adding_the_same_again_changes_nothing(daemon, ctl, probed):
    stream = ctl.open("stream", "hit")
    definitions = daemon.definitions()
    for words in ([HIT], [HIT.replace(" ", "  ")], ["--replace", HIT]):
        result = ctl.text("add-probe", "-x", probed.path, *words)
        assert "unchanged" in (result.stdout + result.stderr).lower()
    assert daemon.definitions() == definitions
    probed.do("hit", 1, 1)
    out = stream.stop()
    assert out.values("n") == [1] and out.summary["complete"]


def test_a_different_definition_needs_replace(host, ctl, probed):
    for file, spec in ((probed.path, "hit=hit n"), (host.install(probed.path, "copy"), HIT)):
        error = ctl.refused("add-probe", "-x", file, spec)
        assert "'hit'" in error and "--replace" in error
    assert ctl.json("stream", "hit", "--", probed.path, "hit", 2, 1).values("square") == [4]


def test_replace_keeps_streams_open(daemon, ctl, probed):
    streams = [ctl.open("stream", *target, "hit") for target in (["-a"], ["-p", probed.pid])]
    probed.do("hit", 1, 1)
    ctl.text("add-probe", "--replace", "-x", probed.path, "hit=say text:string")
    probed.do("hit", 2, 1, "say", b"new")
    for stream in streams:
        assert [event["fields"] for event in stream.stop().events] == [
            {"n": 1, "parity": "odd", "square": 1}, {"text": "new"}]
    wait_until(lambda: len(daemon.definitions()) == 1, "the old definition is removed")


def test_a_filter_follows_its_field_through_a_replacement(ctl, probed):
    stream = ctl.open("stream", "--filter", "n > 2", "hit")
    probed.do("hit", 1, 4)
    ctl.text("add-probe", "--replace", "-x", probed.path, "hit=hit parity:string n")
    probed.do("hit", 1, 4)
    out = stream.stop()
    assert out.values("n") == [3, 4, 3, 4] and out.account == (4, 4, 0)


def test_a_replacement_that_fails_keeps_the_old_probe(ctl, probed):
    stream = ctl.open("stream", "hit")
    ctl.refused("add-probe", "--replace", "-x", probed.path, "hit=hit n", "other=nowhere")
    probed.do("hit", 2, 1)
    out = stream.stop()
    assert out.values("square") == [4] and out.summary["complete"]


def test_list_streams_says_who_streams_what_since_when(host, daemon, api, probed):
    # The login user is the audit id, which sudo keeps. Without auditing, sudo's variable tells.
    user = pwd.getpwuid(1).pw_name
    script = f'echo 1 2>/dev/null >/proc/self/loginuid || export SUDO_USER={user}; exec "$@"'
    under_sudo = Tracectl(host, daemon.socket, wrapper=["sh", "-c", script, "sh"])
    before = time.time_ns()
    stream = under_sudo.open("stream", "-p", probed.pid, "--filter", "n > 1", "hit")
    [listed] = api.call("ListStreams").streams
    assert (listed.user, listed.client_pid) == (user, stream.process.pid)
    assert (listed.events, listed.target.pids, listed.filter) == (["hit"], [probed.pid], "n > 1")
    assert before <= listed.start_time.ToNanoseconds() <= time.time_ns()
    [line] = [line for line in daemon.ctl.text("list-streams").stdout.splitlines() if "hit" in line]
    assert user in line
    stream.stop()
    wait_until(lambda: not api.call("ListStreams").streams, "the stream is no longer listed")


def test_cancel_stream_ends_one_in_good_order(ctl, api, probed):
    cancelled, kept = (ctl.open("stream", "hit") for _ in range(2))
    probed.do("hit", 1, 50)
    ctl.text("cancel-stream", api.call("ListStreams").streams[0].id)
    assert cancelled.wait(status=None).account == (50, 0, 0)
    probed.do("hit", 51, 1)
    assert kept.stop().account == (51, 0, 0)
    assert "999" in ctl.refused("cancel-stream", 999)


def test_removing_a_probe_in_use_needs_force(daemon, ctl, api, probed):
    ctl.text("add-probe", "-x", probed.path, "say=say text:string", "idle=main")
    only, both = ctl.open("stream", "hit"), ctl.open("stream", "hit", "say")
    assert "--force" in ctl.refused("remove-probe", "*")
    assert names(api) == ["hit", "idle", "say"]

    probed.do("hit", 1, 1)
    ctl.text("remove-probe", "--force", "hit", "idle")
    assert only.wait(status=None).values("n") == [1]
    probed.do("hit", 2, 1, "say", b"on")
    out = both.stop()
    assert [event["probe"] for event in out.events] == ["hit", "say"]
    assert [notice["probe"] for notice in out.of_type("notice")] == ["hit"]

    ctl.text("remove-probe", "say")
    assert names(api) == []
    wait_until(lambda: not daemon.definitions(), "the definitions are removed")


def test_of_clients_that_race_for_a_name_one_wins(ctl, api, puppet):
    racers = [ctl.spawn("add-probe", "-x", puppet.path, f"same=hit field{i}=n") for i in range(6)]
    statuses = [racer.wait().status for racer in racers]
    assert sorted(statuses) == [0] + [125] * 5
    [probe] = api.call("ListProbes").probes
    assert probe.fields[0].name == f"field{statuses.index(0)}"


def test_many_subscribers_each_get_everything(api, probed):
    streams = [api.subscribe(events=["hit"], target={"pids": [probed.pid]}) for _ in range(100)]
    probed.do("hit", 1, 20)
    probed.exit()
    for messages in streams:
        assert [row.fields["n"].int_value for message in messages
                for row in message.batch.rows] == list(range(1, 21))
