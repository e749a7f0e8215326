"""Metrics, and the figures of the daemon's health."""

import contextlib
import json
import signal

import grpc
import pytest

from harness.aggregates import counts, metric_values
from harness.api import Api
from harness.compiler import compile_cached
from harness.paths import TRACERD
from harness.process import wait_until
from harness.puppet import HIT
from harness.secured import Secured


def listed(ctl, key="state"):
    return {one["name"]: one[key] for one in ctl.json("list-metrics").records}


def test_a_metric_from_its_start_to_its_end(ctl, probed):
    words = "add-metric", "hits", "-p", probed.pid, "hit", "--by", "parity", "--value", "n"
    assert ctl.json(*words).records[0]["change"] == "added"
    probed.do("hit", 1, 5)
    assert ctl.json(*words).records[0]["change"] == "unchanged"
    probed.do("hit", 6, 4)
    values = metric_values(ctl, "hits")
    assert counts(values) == {"odd": 5, "even": 4} and values["complete"]
    assert ctl.text("show-metrics").stdout.splitlines()[2].split()[:5] == [
        "odd", "n", "5", "0", "25"]
    assert ctl.text("list-metrics").stdout.splitlines()[1].split() == [
        "hits", "counting", "transient", "9", "0", "2", "user:root", "hit"]
    assert "by parity, up to 1000 keys" in ctl.text("list-metrics", "-v").stdout
    [stream] = ctl.json("list-streams").records
    assert stream["metric"] == "hits"
    assert "remove-metric" in ctl.refused("cancel-stream", stream["id"])

    assert "--replace" in ctl.refused(*words, "--filter", "n > 1")
    ctl.text(*words, "--filter", "n > 1", "--replace")
    probed.do("hit", 1, 2)
    probed.exit()
    wait_until(lambda: listed(ctl) == {"hits": "ended"}, "the metric ends")
    assert counts(metric_values(ctl, "hits")) == {"even": 1}
    assert "did you mean 'hits'" in ctl.refused("remove-metric", "hit")
    assert ctl.text("remove-metric", "h*").stdout == "removed hits\n"
    assert listed(ctl) == {} and ctl.json("list-streams").records == []


def test_bad_metrics_are_refused(ctl, probed):
    for words, error in [("slow-calls hit", "cannot name a metric"), ("m nothing:here", "nothing"),
                         ("m hit --by m", "no event has a field 'm'"),
                         ("m hit --counters --by n", "has no fields"),
                         ("m hit --per-cpu", "needs --counters")]:
        assert error in ctl.refused("add-metric", "-p", probed.pid, *words.split()), words
    assert listed(ctl) == {}


def test_only_a_persistent_metric_outlasts_the_daemon(host, daemon):
    words = "-x", host.puppet_path, HIT
    for name in "passing", "kept":
        daemon.ctl.text("add-metric", name, *words)
    host.run(host.puppet_path, "hit", 1, 3)
    daemon.ctl.text("add-metric", "kept", *words, "--persist")
    assert listed(daemon.ctl, "lifetime") == {"kept": "persistent", "passing": "transient"}
    before = metric_values(daemon.ctl, "kept")
    assert before["count"] == 3
    daemon.kill()

    daemon = host.start_daemon()
    wait_until(lambda: listed(daemon.ctl) == {"kept": "counting"}, "it counts again")
    host.run(host.puppet_path, "hit", 1, 2)
    after = metric_values(daemon.ctl, "kept")
    assert after["count"] == 2 and after["from"] > before["to"]
    daemon.ctl.text("remove-metric", "kept")
    assert json.loads((host.folder / "daemon.state/metrics.json").read_text()) == {"version": 1}


DECLARED = """
[[probe]]
file = "PROGRAM"
spec = "step=step%return value=$retval $duration"

[[metric]]
name = "steps"
description = "Calls of step()"
events = ["step"]
by = "comm"
histogram = "$duration"
buckets = ["1ns", "1h"]
value = "value"
"""


class Declared:
    def __init__(self, host):
        self.host, self.program = host, host.folder / "program"
        self.config = host.folder / "tracerd.toml"
        self.config.touch()
        (host.folder / "probes.d").mkdir()
        self.write(DECLARED)

    def write(self, text):
        text = text.replace("PROGRAM", str(self.program))
        (self.host.folder / "probes.d/steps.toml").write_text(text)

    def install(self, version, *flags):
        build = compile_cached("versioned.c", [f"-DVERSION={version}", *flags])
        self.host.install(build, "new").rename(self.program)

    def run(self):
        self.host.shell(f"echo 1 | {self.program}")


def test_a_declared_metric_counts_on_through_reloads_and_rebuilds(host):
    declared = Declared(host)
    ctl = host.start_daemon("--config", declared.config).ctl
    assert listed(ctl, "lifetime") == {"steps": "configured"}
    assert listed(ctl, "description") == {"steps": "Calls of step()"}
    assert not metric_values(ctl, "steps")["complete"]
    watch = ctl.open("stream", "step")
    for version in 1, 2:
        declared.install(version, "-O0")
        while "to" not in watch.next("gap"):
            pass
        declared.run()
    assert not ctl.json("reload").records[0]["changed"]
    declared.run()
    declared.write(DECLARED.replace("$retval", "$retval job"))
    assert ctl.json("reload").records[0]["changed"] == ["probe step"]
    declared.run()
    values = metric_values(ctl, "steps")
    took, value = values["series"][0]["values"].values()
    assert counts(values) == {"program": 4} and value["sum"] == 1001 + 3 * 2001
    assert took["unit"] == "ns" and [each["count"] for each in took["buckets"]] == [0, 4, 0]
    assert values["uncovered_ns"] > 0
    assert "is declared in" in ctl.refused("remove-metric", "steps")

    declared.write(DECLARED.replace('"comm"', '"nothing"'))
    assert "steps.toml:6: no event has a field 'nothing'" in ctl.refused("reload")
    assert metric_values(ctl, "steps")["count"] == 4
    declared.write(DECLARED.replace('"comm"', '"uid"'))
    assert "metric steps" in ctl.json("reload").records[0]["changed"]
    declared.run()
    assert counts(metric_values(ctl, "steps")) == {0: 1}
    declared.write("")
    assert "metric steps" in ctl.json("reload").records[0]["removed"]


def test_declarations_are_checked(host):
    declared = Declared(host)
    declared.install(1, "-O0")

    def check(status):
        return host.run(TRACERD, "--check-config", "--config", declared.config, status=status)
    assert "metrics: 1" in check(0).stdout
    for old, new, error in [('"steps"', '"a.b"', ":6: 'a.b' cannot name a metric"),
                            ('"1h"', '"soon"', ":12: buckets: 'soon'"),
                            ('value = "value"', 'value = "valve"', "did you mean 'value'"),
                            ('histogram = "$duration"', "", "needs `histogram`"),
                            ('by = "comm"', "counters = true", "no fields"),
                            ('by = "comm"', "max_keys = 0", ":10: max_keys")]:
        declared.write(DECLARED.replace(old, new))
        assert error in check(1).stderr, new


def test_a_metric_waits_for_its_probe_and_keeps_its_counts(ctl, probed):
    ctl.text("add-metric", "hits", "-p", probed.pid, "hit", "--value", "n")
    probed.do("hit", 1, 2)
    ctl.text("remove-probe", "--force", "hit")
    wait_until(lambda: listed(ctl) == {"hits": "waiting"}, "it waits")
    ctl.text("add-probe", "-x", probed.path, "hit=hit parity:string n")
    wait_until(lambda: listed(ctl) == {"hits": "counting"}, "it counts again")
    probed.do("hit", 3, 2)
    values = metric_values(ctl, "hits")
    assert values["series"][0]["values"]["n"]["sum"] == 10
    assert values["uncovered_ns"] > 0 and not values["complete"]


POLICY = """
[[access.grant]]
role = "operator"
certificates = ["one", "two"]
max_streams = 2
max_queue_size = "100MiB"
[[access.grant]]
role = "viewer"
certificates = ["some"]
metrics = ["web_*"]
[[access.grant]]
role = "viewer"
certificates = ["all"]
metrics = ["*"]
"""


def test_roles_owners_and_quotas(host, puppet):
    def add(api, name, **aggregation):
        return api.call("AddMetric", spec={"name": name, "subscription": {
            "events": ["hit"], "target": {"pids": [puppet.pid]}, "aggregation": aggregation}})

    def states(api):
        return {one.spec.name: one.state for one in api.call("ListMetrics").metrics}
    names = "one", "two", "some", "all"
    with contextlib.closing(Secured(host, POLICY, names)) as secured:
        secured.daemon.ctl.text("add-probe", "-x", puppet.path, HIT)
        one, two, some, every = map(secured.remote, names)
        add(one, "web_hits")
        add(one, "other")
        with pytest.raises(grpc.RpcError, match="max_streams is 2"):
            add(one, "third")
        with pytest.raises(grpc.RpcError, match="max_queue_size is 100 MiB"):
            add(two, "wide", by=["n"], max_keys=100_000)
        with pytest.raises(grpc.RpcError, match="belongs to certificate:one"):
            two.call("RemoveMetrics", globs=["other"])
        assert list(states(some)) == ["web_hits"] and list(states(every)) == ["other", "web_hits"]
        assert every.call("GetHealth").subscribers["metric"] == 2
        with pytest.raises(grpc.RpcError, match="needs a grant with metrics"):
            some.call("GetHealth")

        secured.reload(POLICY.replace('"one", ', ""))
        wait_until(lambda: set(listed(secured.daemon.ctl).values()) == {"waiting"}, "they wait")


def test_health_adds_up_and_never_falls(host, puppet):
    daemon = host.probed_daemon("--ring-size", "64KiB")
    with contextlib.closing(Api(daemon.socket)) as api:
        idle = api.call("GetHealth")
        assert dict(idle.lost) == dict.fromkeys("ring queue decode disk network".split(), 0)
        assert (idle.hits, idle.probes["idle"], idle.probes["armed"]) == (0, 1, 0)
        stream = daemon.ctl.open("stream", "-p", puppet.pid, "hit", "--filter", "square > 4",
                                 "--queue-size", "8MiB")
        host.freeze(daemon.process)
        puppet.do("hit", 1, 20_000)
        daemon.process.send_signal(signal.SIGCONT)
        wait_until(lambda: api.call("GetHealth").load.cpu_share > 0, "the cost is estimated")
        busy = api.call("GetHealth")
        assert (busy.probes["idle"], busy.subscribers["stream"]) == (0, 1)
        assert busy.queue_limit_bytes == 8 << 20
        host.install(puppet.path, "new").rename(puppet.path)
        stream.next("notice", code="resolved_again")
        delivered, filtered, lost = stream.stop().account
        after = api.call("GetHealth")
    assert (after.hits, after.delivered, after.filtered) == (20_000, delivered, filtered)
    assert after.lost["ring"] == lost > 0 and after.uncovered_ns["file_changed"] > 0
    assert after.queue_limit_bytes == 0


def test_counters_as_a_metric(host, daemon, puppet):
    daemon.ctl.text("add-metric", "counted", "--counters", "--persist", "-p", puppet.pid, HIT,
                    "syscalls:sys_enter_openat", "alignment-faults")
    daemon.stop()
    ctl = host.start_daemon().ctl
    wait_until(lambda: listed(ctl) == {"counted": "counting"}, "it counts again")
    puppet.do("hit", 1, 700, "open", b"/dev/null")
    wanted = {"hit": 700, "syscalls:sys_enter_openat": 1, "alignment-faults": 0}
    wait_until(lambda: counts(metric_values(ctl, "counted")) == wanted, "the counters are read")
    puppet.do("hit", 1, 300)
    puppet.exit()
    wait_until(lambda: listed(ctl) == {"counted": "ended"}, "the metric ends")
    assert counts(metric_values(ctl, "counted")) == wanted | {"hit": 1000}


def test_int64_quotes_the_sums(ctl, probed):
    ctl.text("add-metric", "sums", "hit", "--value", "n")
    probed.do("hit", 1, 3)
    (metric,) = ctl.json("show-metrics", "--int64", "string").of_type("metric")
    assert metric["values"]["series"][0]["values"]["n"]["sum"] == "6"
