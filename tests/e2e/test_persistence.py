"""Probes that outlive the daemon, expire, or wait for their file."""

import contextlib
import json
import random
import threading
import time

import grpc
import pytest

from harness.api import Api
from harness.puppet import HIT


def names(daemon):
    return [probe["name"] for probe in daemon.ctl.json("list-probes").records]


def groups_in_kernel(host):
    return {line.split(":")[1].split("/")[0] for line in host.definitions("tracerd_")}


def state_file(host):
    return host.folder / "daemon.state/probes.json"


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_only_persistent_probes_come_back(host, daemon, puppet, end):
    daemon.ctl.text("add-probe", "--persist", "-p", puppet.pid, HIT, "s[a]y")
    daemon.ctl.text("add-probe", "-x", puppet.path, "brief=check")
    getattr(daemon, end)()
    again = host.start_daemon()
    assert daemon.definitions() == []
    assert names(again) == ["hit", "say"]
    stream = again.ctl.open("stream", "-p", puppet.pid, "*")
    puppet.do("hit", 7, 1, "say", b"x")
    out = stream.stop()
    assert [event["probe"] for event in out.events] == ["hit", "say"] and out.summary["complete"]
    again.ctl.text("remove-probe", "say")
    again.kill()
    assert names(host.start_daemon()) == ["hit"]


def test_a_repeat_can_make_a_probe_persistent_but_not_transient(host, daemon, probed):
    def add(*words):
        return daemon.ctl.json("add-probe", "-x", probed.path, *words).records[0]["change"]

    assert [add("--persist", HIT), add(HIT), add("--replace", "hit=hit n")] == [
        "updated", "unchanged", "replaced"]
    daemon.stop()
    assert [probe["spec"] for probe in host.start_daemon().ctl.json("list-probes").records] == [
        "hit=hit n"]


def test_a_probe_expires_under_its_stream(daemon, puppet):
    daemon.ctl.text("add-probe", "-x", puppet.path, HIT)
    stream = daemon.ctl.open("stream", "-p", puppet.pid, "hit")
    daemon.ctl.text("add-probe", "--ttl", "100ms", "-x", puppet.path, HIT)
    out = stream.wait()
    assert "expired" in out.of_type("notice")[0]["message"]
    assert out.summary["end_reason"] == "probes_removed" and names(daemon) == []


def test_a_time_to_live_runs_on_while_the_daemon_is_down(host, daemon, puppet):
    daemon.ctl.text("add-probe", "--persist", "--ttl", "1h", "-x", puppet.path, HIT, "say")
    daemon.stop()
    stored = json.loads(state_file(host).read_text())
    for spec in stored["specs"]:
        if spec["spec"] == "say":
            spec["probes"][0]["expire_time"] = "2020-01-01T00:00:00Z"
    state_file(host).write_text(json.dumps(stored))
    assert names(host.start_daemon()) == ["hit"]


def test_a_probe_waits_for_its_file(host, daemon):
    path = host.folder / "not/yet/program"
    assert "No such file" in daemon.ctl.refused("add-probe", "-x", path, HIT)
    daemon.ctl.text("add-probe", "--persist", "-x", path, HIT, "sa*")
    daemon.stop()
    ctl = host.start_daemon().ctl
    assert {probe["state"] for probe in ctl.json("list-probes").records} == {"waiting"}
    stream = ctl.open("stream", "--filter", "n > 1", "hit")
    assert stream.next("gap")["reason"] == "not_resolved"
    path.parent.mkdir(parents=True)
    host.install(host.puppet_path, "new").rename(path)
    assert "to" in stream.next("gap")
    host.run(path, "hit", 1, 3)
    assert stream.stop().values("n") == [2, 3]
    assert [(probe["name"], probe["state"]) for probe in ctl.json("list-probes").records] == [
        ("hit", "idle"), ("say", "idle")]


def test_a_mistake_is_refused_even_with_persist(ctl, puppet):
    assert "did you mean 'hit'" in ctl.refused("add-probe", "--persist", "-x", puppet.path, "hitt")
    assert "^" in ctl.refused("add-probe", "--persist", "-x", "/no/such/file", "hit n->")


def test_a_probe_that_cannot_be_saved_is_not_added(host, daemon, puppet):
    (host.folder / "daemon.state/probes.json.new").mkdir()
    assert "probes.json" in daemon.ctl.refused("add-probe", "--persist", "-x", puppet.path, HIT)
    assert names(daemon) == []


def test_damaged_state_is_set_aside_and_a_later_version_is_left_alone(host, daemon):
    daemon.stop()
    state_file(host).write_text('{"version": 1, "specs": [{"spe')
    again = host.start_daemon()
    assert "is damaged" in again.stop().stderr
    [aside] = state_file(host).parent.glob("probes.json.damaged-*")
    assert aside.read_text().endswith('"spe')

    state_file(host).write_text('{"version": 2, "other": 1}')
    with pytest.raises(AssertionError, match="version 2"):
        host.start_daemon()
    assert state_file(host).read_text() == '{"version": 2, "other": 1}'


def test_a_hundred_kills_lose_no_acknowledged_change(host):
    chance = random.Random(5)
    kept, groups, doubtful, acknowledged = set(), set(), None, 0
    for _ in range(100):
        daemon = host.start_daemon("--log-level", "warn")
        assert groups.isdisjoint(groups_in_kernel(host))
        groups.add(daemon.group)
        with contextlib.closing(Api(daemon.socket)) as api:
            listed = {probe.name for probe in api.call("ListProbes").probes}
            assert listed - {doubtful} == kept - {doubtful}
            kept = listed
            killer = threading.Thread(target=lambda wait: (time.sleep(wait), daemon.kill()),
                                      args=[chance.uniform(0, 0.08)])
            killer.start()
            with pytest.raises(grpc.RpcError, match="UNAVAILABLE|CANCELLED"):
                while True:
                    doubtful = f"p{chance.randrange(6)}"
                    if doubtful in kept:
                        api.call("RemoveProbes", globs=[doubtful])
                    else:
                        api.call("AddProbes", specs=[f"{doubtful}=hit n"], persist=True,
                                 scope={"file": str(host.puppet_path)})
                    kept ^= {doubtful}
                    acknowledged += 1
            killer.join()
    last = host.start_daemon()
    assert groups.isdisjoint(groups_in_kernel(host))
    assert set(names(last)) - {doubtful} == kept - {doubtful} and acknowledged > 20
    print(acknowledged, "changes were acknowledged")
