"""Recorders: their history, their streams, their snapshots and their files."""

import signal

from harness.process import wait_until
from harness.puppet import HIT


def add(ctl, puppet, *words, name="r"):
    ctl.text("add-recorder", name, "--budget", "off", "-x", puppet.path, "-p", puppet.pid, *words)


def snapshots(api, count):
    def listed():
        found = api.call("ListSnapshots").snapshots
        return found if len(found) == count else None
    return wait_until(listed, f"there are {count} snapshots")


def script(ctl, *paths):
    return ctl.json("script", *[word for path in paths for word in ("-i", path)])


def test_a_replay_goes_on_live_with_none_skipped_or_repeated(ctl, puppet):
    add(ctl, puppet, "--keep", "10m", HIT)
    puppet.do("hit", 1, 100)
    puppet.begin(*[word for n in range(101, 60101, 1000) for word in ("hit", n, 1000, "nap", 10)])
    streams = [ctl.open("stream", "--recorder", "r", "--since", "5m") for _ in range(3)]
    puppet.finish()
    live = ctl.open("stream", "--recorder", "r", "--filter", "n > 60101")
    assert len(ctl.json("list-streams").records) == 5
    puppet.do("hit", 60101, 3)
    for stream in streams:
        out = stream.stop()
        assert out.values("n") == list(range(1, 60104)) and out.summary["complete"]
    out = live.stop()
    assert out.values("n") == [60102, 60103] and out.account == (2, 1, 0)


def test_history_is_bounded_by_size_and_by_age(ctl, api, puppet):
    add(ctl, puppet, "--keep", "64KiB", HIT, name="small")
    add(ctl, puppet, "--keep", "100ms", HIT, name="brief")
    for first in range(1, 100_000, 5000):
        puppet.do("hit", first, 5000)
        api.call("CreateSnapshot", recorder="small")
    wait_until(lambda: api.call("ListRecorders").recorders[0].kept_events == 0, "all has aged")
    small = api.call("ListRecorders").recorders[1]
    assert 0 < small.kept_bytes <= 64 << 10 and small.totals.delivered == 100_000
    out = ctl.json("stream", "--recorder", "small", "--since", "1h", "--duration", "1ms")
    assert out.values("n") == list(range(100_001 - small.kept_events, 100_001))


def test_a_reader_that_history_overtakes_is_told_what_it_lost(ctl, api, puppet):
    add(ctl, puppet, "--keep", "64KiB", HIT)
    messages = api.subscribe(recorder="r")
    puppet.do("hit", 1, 200_000)
    puppet.exit()
    counts = {"batch": 0, "lost": 0}
    for message in messages:
        if (kind := message.WhichOneof("message")) in counts:
            counts[kind] += getattr(message, kind).count
    assert counts["lost"] > 0 and sum(counts.values()) == 200_000
    assert (message.summary.delivered, message.summary.lost) == (counts["batch"], counts["lost"])


def test_a_slow_call_saves_what_came_before_and_after_it(host, ctl, api, puppet):
    add(ctl, puppet, HIT, "slow=nap%return ms $duration", "--trigger", "$duration > 1s", "--after",
        "10m")
    puppet.do("hit", 1, 50, "nap", 0, "hit", 51, 50, "nap", 1100, "hit", 101, 5, "nap", 1050)
    ctl.text("remove-recorder", "r")  # which saves what a trigger has gathered
    [snapshot] = snapshots(api, 1)
    assert (snapshot.firing.probe, snapshot.firing.pid) == ("slow", puppet.pid)
    ctl.text("fetch-snapshot", snapshot.id, "--output", "fetched")
    out = script(ctl, host.folder / "fetched")
    assert out.values("n", "hit") == list(range(1, 106)) and out.summary["complete"]
    assert [event["fields"]["ms"] for event in out.events
            if event["mono_ns"] == snapshot.firing.mono_ns] == [1100]


def test_a_trigger_cools_down(ctl, api, puppet):
    trigger = [HIT, "--trigger", "n > 2", "--after", "0"]
    add(ctl, puppet, *trigger, "--cooldown", "1h", name="cool")
    add(ctl, puppet, *trigger, "--cooldown", "0", name="eager")
    puppet.do("hit", 1, 3)
    snapshots(api, 2)
    puppet.do("hit", 4, 1)
    snapshots(api, 3)
    ctl.text("remove-recorder", "*")
    assert sorted((one.recorder, one.event_count) for one in snapshots(api, 3)) == [
        ("cool", 3), ("eager", 3), ("eager", 4)]


def test_snapshots_keep_to_their_quota(ctl, api, puppet):
    add(ctl, puppet, "--quota", "128KiB", HIT)
    for first in range(1, 60_000, 3000):
        puppet.do("hit", first, 3000)
        latest = api.call("CreateSnapshot", recorder="r").snapshot
        listed = api.call("ListSnapshots").snapshots
        assert sum(one.size_bytes for one in listed) <= 128 << 10 and listed[-1].id == latest.id
    assert 0 < latest.event_count < 60_000
    assert script(ctl, latest.path).values("n") == list(range(60_001 - latest.event_count, 60_001))
    ctl.text("remove-snapshot", "r-*")
    assert not api.call("ListSnapshots").snapshots
    assert "no snapshot" in ctl.refused("fetch-snapshot", "../recorders.json", "--output", "x")


def test_segments_rotate_and_the_oldest_go(daemon, api, puppet):
    add(daemon.ctl, puppet, "--continuous", "--quota", "128KiB", "--rotate", "32KiB", HIT)
    for first in range(1, 60_000, 2000):
        puppet.do("hit", first, 2000)
        daemon.ctl.text("stream", "--recorder", "r", "--duration", "1ms")  # closes a chunk
    segments = api.call("ListSnapshots").snapshots
    daemon.stop()
    assert len(segments) > 2 and sum(one.size_bytes for one in segments) <= 128 << 10
    values = script(daemon.ctl, *[one.path for one in segments]).values("n")
    assert values[0] > 1 and values == list(range(values[0], 60_001))


def test_a_full_disk_is_counted_loss(host, puppet):
    state = host.folder / "daemon.state"
    state.mkdir()
    mount = f'mount -t tmpfs -o size=512K none {state}; exec "$@"'
    daemon = host.start_daemon(wrapper=["unshare", "--mount", "sh", "-ec", mount, "sh"])
    inside = f"/proc/{daemon.process.pid}/root{state}"
    ctl = daemon.ctl
    add(ctl, puppet, "--continuous", HIT)

    def hits(first, count):
        puppet.do("hit", first, count)
        ctl.text("stream", "--recorder", "r", "--duration", "1ms")

    hits(1, 10)
    host.shell(f"cat /dev/zero >{inside}/filler || true")
    hits(11, 50_000)
    assert "No space" in ctl.refused("snapshot", "r")
    host.run("rm", f"{inside}/filler")
    hits(50_011, 10)
    ctl.text("remove-recorder", "r")
    out = script(ctl, host.shell(f"ls {inside}/snapshots/*").strip())
    assert {lost["stage"] for lost in out.of_type("lost")} == {"disk"}
    assert sum(out.account) == 50_020 and out.values("n")[-10:] == list(range(50_011, 50_021))


def test_a_recorder_comes_back_after_a_kill(host, daemon, puppet):
    other = host.start_puppet()
    add(daemon.ctl, puppet, HIT)
    add(daemon.ctl, other, HIT, name="orphan")
    daemon.kill()
    other.exit()
    ctl = host.start_daemon().ctl
    assert [(record["name"], record["state"]) for record in ctl.json("list-recorders").records] == [
        ("orphan", "ended"), ("r", "recording")]
    puppet.do("hit", 1, 2)
    ctl.text("snapshot", "r", "--output", "saved")
    assert script(ctl, host.folder / "saved").values("n") == [1, 2]


def test_a_recorder_waits_for_its_probe_to_come_back(daemon, api, probed):
    ctl = daemon.ctl
    ctl.text("add-recorder", "r", "-p", probed.pid, "hit")
    stream = ctl.open("stream", "--recorder", "r")
    probed.do("hit", 1, 1)
    ctl.text("remove-probe", "--force", "hit")
    assert stream.next("gap")["reason"] == "recorder_waiting"
    ctl.text("add-probe", "-x", probed.path, "hit=hit m=n")
    while "to" not in stream.next("gap", probe=""):
        pass
    probed.do("hit", 2, 1)
    daemon.process.send_signal(signal.SIGTERM)
    out = stream.wait()
    assert out.events[0]["fields"]["n"] == 1 and out.events[1]["fields"] == {"m": 2}
    assert (out.summary["complete"], out.summary["end_reason"]) == (False, "shutdown")


def test_a_recorder_goes_on_without_one_of_its_probes_and_takes_it_back(host, daemon, puppet):
    daemon.ctl.text("add-probe", "--persist", "-x", puppet.path, HIT, "say")
    daemon.ctl.text("add-recorder", "r", "-p", puppet.pid, "hit", "say")
    stream = daemon.ctl.open("stream", "--recorder", "r")
    daemon.ctl.text("remove-probe", "--force", "say")
    assert stream.next("gap")["probe"] == "say"
    daemon.stop()

    ctl = host.start_daemon().ctl
    assert ctl.json("list-recorders").records[0]["state_reason"] == "it waits for say"
    puppet.do("hit", 1, 1, "say", b"unseen")
    ctl.text("add-probe", "-x", puppet.path, "say text:string")
    wait_until(lambda: "say" in ctl.json("list-recorders").records[0]["events"], "it is back")
    puppet.do("say", b"seen")
    out = ctl.json("stream", "--recorder", "r", "--since", "1h", "--duration", "1ms")
    assert (out.values("n", "hit"), out.values("text", "say")) == ([1], ["seen"])
    assert [gap["probe"] for gap in out.of_type("gap")] == ["say", "say", "", ""]


def test_a_later_probe_of_the_same_name_does_not_divert_a_recorder(host, daemon, puppet):
    add(daemon.ctl, puppet, "hit")
    daemon.ctl.text("add-probe", "--persist", "-x", host.install(puppet.path, "other"), "hit")
    out = daemon.ctl.json("trace", "-x", puppet.path, "hit", "--", "true")
    assert [notice["code"] for notice in out.of_type("notice")] == ["other_file"]
    daemon.stop()
    ctl = host.start_daemon().ctl
    puppet.do("hit", 1, 3)
    assert ctl.json("snapshot", "r").records[0]["event_count"] == 3


def test_refusals(ctl, puppet):
    where = ["-x", puppet.path, "-p", puppet.pid]
    add(ctl, puppet, HIT)
    add(ctl, puppet, HIT)
    [feeding] = ctl.json("list-streams").records
    for words, cause in (
            (["add-recorder", "r", *where, "say"], "--replace"),
            (["add-recorder", "../up", *where, HIT], "cannot name a recorder"),
            (["add-recorder", "s", *where, HIT, "--trigger", "m > 1"], "'m'"),
            (["add-recorder", "s", *where, "hitt"], "did you mean 'hit'"),
            (["add-recorder", "s", *where, HIT, "--keep", "1KiB"], "64 KiB"),
            (["stream", "--recorder", "rr"], "did you mean 'r'"),
            (["stream", "--recorder", "r", "--filter", "m > 1"], "'m'"),
            (["cancel-stream", feeding["id"]], "remove-recorder")):
        assert cause in ctl.refused(*words)
    assert [record["name"] for record in ctl.json("list-recorders").records] == ["r"]
