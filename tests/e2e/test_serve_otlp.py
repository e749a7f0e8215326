"""The OTLP export of `tracectl serve`, read back with OpenTelemetry's own code."""

import contextlib
import socket
import ssl
from datetime import datetime

import pytest

from harness.collector import Collector, attributes
from harness.fleet import Fleet
from harness.process import wait_until
from harness.puppet import HIT
from harness.serve import Serve
from harness.tracectl import Tracectl


@pytest.fixture
def collector(host):
    with contextlib.closing(Collector(host)) as each:
        yield each


def export(ctl, url, *options):
    serve = Serve(ctl, "--metrics-only", "--otlp", url, *options)
    wait_until(lambda: all(value for name, _, value in serve.scrape().all
                           if name == "tracerd_otlp_subscribed"), "it has subscribed")
    return serve


def account(serve):
    """Of the events: sent, waiting, and those lost by reason."""
    samples = serve.scrape()
    lost = {labels["reason"]: value for name, labels, value in samples.all
            if name == "tracerd_otlp_lost_total" and labels["signal"] == "logs" and value}
    return (samples.one("tracerd_otlp_sent_total", signal="logs"),
            samples.one("tracerd_otlp_waiting", signal="logs"), lost)


def numbers(collector):
    return [record["json"]["fields"]["n"] for record in collector.logs()]


def test_events_are_logs(host, daemon, probed, collector):
    daemon.ctl.text("add-probe", "-x", probed.path, "say text:string big=text:u64")
    words = ["-p", probed.pid, "--with", "exe", "hit", "say"]
    ctl = Tracectl(host, daemon.socket, ["env", "OTEL_EXPORTER_OTLP_HEADERS=X-Key=a%20b",
                                         "OTEL_RESOURCE_ATTRIBUTES=service.name=web,zone=b"])
    serve = export(ctl, collector.url + "/otlp/", "--otlp-logs-only", *words)
    beside = daemon.ctl.open("stream", *words)
    probed.do("hit", -6, 2, "say", b"caf\xe9\n", "hit", 1, 3000)
    wait_until(lambda: account(serve) == (3003, 0, {}), "all is sent")
    assert "3003 events exported, 0 lost" in serve.stop().stderr

    records = collector.logs()
    assert [record["json"] for record in records] == beside.stop().events
    first, second, said = records[:3]
    assert attributes(first) == {
        "tracerd.probe": "hit", "cpu.logical_number": first["json"]["cpu"],
        "process.pid": probed.pid, "thread.id": probed.pid, "thread.name": "puppet",
        "process.executable.path": str(probed.path),
        "tracerd.fields.n": -6, "tracerd.fields.parity": "even", "tracerd.fields.square": 36}
    assert "tracerd.fields.square" not in attributes(second)
    assert attributes(said)["tracerd.fields.text"] == "caf\ufffd\n"
    second_text, fraction = first["json"]["time"].rstrip("Z").split(".")
    whole = int(datetime.fromisoformat(second_text + "Z").timestamp())
    assert first["timeUnixNano"] == f"{whole}{fraction}"
    assert first["severityNumber"] == "SEVERITY_NUMBER_INFO"
    name = socket.gethostname().lower()
    assert first["resource"] == {"service.name": "web", "zone": "b", "host.name": name,
                                 "service.instance.id": name}
    assert [record["json"]["delivered"] for record in collector.logs("summary")] == [3003]
    assert {(url, sent["X-Key"]) for url, sent in collector.requests} == {("/otlp/v1/logs", "a b")}


def test_aggregations_are_metrics(ctl, probed, collector):
    ctl.text("add-metric", "calls", "hit", "--by", "parity", "--histogram", "n", "--buckets", "2,8",
             "--value", "square")
    ctl.text("add-metric", "nap", "-x", probed.path, "nap%return $duration", "--histogram",
             "$duration", "--buckets", "1ms,1h")
    serve = export(ctl, collector.url, "--otlp-interval", "100ms")
    probed.do("hit", 1, 10, "nap", 2)
    wait_until(lambda: len(collector.metrics("calls")) > 1, "it pushes again")
    serve.stop()

    def odd(data):
        [point] = [each for each in data["dataPoints"] if attributes(each) == {"parity": "odd"}]
        assert data["aggregationTemporality"] == "AGGREGATION_TEMPORALITY_CUMULATIVE"
        assert 0 < int(point["startTimeUnixNano"]) < int(point["timeUnixNano"])
        return point

    calls = [each["sum"] for each in collector.metrics("calls")]
    assert calls[-1]["isMonotonic"] and odd(calls[-1])["asDouble"] == 5
    assert len({point["startTimeUnixNano"] for each in calls for point in each["dataPoints"]}) == 1
    n, square = (odd(collector.metrics(name)[-1]["histogram"])
                 for name in ("calls_n", "calls_square"))
    assert (n["count"], n["sum"], n["explicitBounds"], n["bucketCounts"]) == (
        "5", 25, [2, 8], ["1", "3", "1"])
    assert (square["sum"], square["explicitBounds"], square["bucketCounts"]) == (140, [], ["4"])
    nap = collector.metrics("nap_duration_seconds")[-1]
    [point] = nap["histogram"]["dataPoints"]
    assert (nap["unit"], point["explicitBounds"], point["bucketCounts"]) == (
        "s", [0.001, 3600], ["0", "1", "0"])
    assert collector.metrics("tracerd_up")[-1]["gauge"]["dataPoints"][0]["asDouble"] == 1


def test_many_series_are_sent_in_parts(ctl, probed, collector):
    ctl.text("add-metric", "calls", "hit", "--by", "n", "--histogram", "n", "--max-keys", 3000,
             "--buckets", "1,2")
    probed.do("hit", 1, 3000)
    serve = export(ctl, collector.url, "--otlp-interval", "1d")
    wait_until(lambda: collector.metrics("tracerd_up"), "the last metric is there")
    parts = [each["histogram"]["dataPoints"] for each in collector.metrics("calls_n")]
    assert len(parts) > 1
    assert sorted(int(attributes(p)["n"]) for part in parts for p in part) == list(range(1, 3001))
    assert serve.scrape().by("tracerd_otlp_failed_requests_total", "signal")["metrics"] == 0


@pytest.mark.parametrize("failure", [503, None])
def test_a_short_outage_loses_nothing(ctl, probed, collector, failure):
    serve = export(ctl, collector.url, "--otlp-logs-only", "--otlp-retry-for", "1h", "hit")
    collector.status = failure
    probed.do("hit", 1, 100)
    wait_until(lambda: collector.refused > 1 and account(serve) == (0, 100, {}), "it tries again")
    collector.status = 200
    wait_until(lambda: account(serve) == (100, 0, {}), "all is sent")
    assert numbers(collector) == list(range(1, 101))
    assert [line.split()[5] for line in serve.stop().stderr.splitlines()
            if "the export of logs" in line] == ["fails:", "works"]


def test_loss_is_counted_by_its_cause_and_told_later(ctl, probed, collector):
    serve = export(ctl, collector.url, "--otlp-logs-only", "--otlp-retry-for", "500ms", "hit")
    collector.status = 503
    probed.do("hit", 1, 10)
    wait_until(lambda: account(serve) == (0, 0, {"timed_out": 10}), "it gives up")
    collector.status = 400
    probed.do("hit", 11, 5)
    wait_until(lambda: account(serve) == (0, 0, {"timed_out": 10, "rejected": 5}), "it is refused")
    collector.status, collector.rejects = 200, 1
    probed.do("hit", 16, 4)
    wait_until(lambda: account(serve) == (3, 0, {"timed_out": 10, "rejected": 6}), "most is taken")
    wait_until(lambda: sum(r["json"]["count"] for r in collector.logs("lost")) == 16, "it is told")
    assert {record["json"]["stage"] for record in collector.logs("lost")} == {"export"}
    said = serve.stop().stderr
    assert "too old" in said and "3 events exported, 16 lost (10 timed_out, 6 rejected)" in said


def test_loss_is_told_even_if_no_event_follows(ctl, probed, collector):
    serve = export(ctl, collector.url, "--otlp-logs-only", "--otlp-retry-for", "1ms", "hit")
    collector.status = 503
    probed.do("hit", 1, 10)
    wait_until(lambda: account(serve) == (0, 0, {"timed_out": 10}), "it gives up")
    refused = collector.refused
    wait_until(lambda: collector.refused > refused, "the report of the loss is lost too")
    collector.status = 200
    wait_until(lambda: collector.logs("lost"), "it is told")
    serve.stop()
    assert [record["json"]["count"] for record in collector.logs("lost")] == [10]


def test_memory_is_bounded_while_the_collector_is_down(ctl, probed):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        serve = export(ctl, f"http://127.0.0.1:{deaf.getsockname()[1]}", "--otlp-retry-for", "1h",
                       "--budget", "off", "hit")
        for _ in range(10):
            probed.do("hit", 1, 10000)

        def settled():
            sent, waiting, lost = account(serve)
            return sent + waiting + sum(lost.values()) == 100000 and (sent, waiting, lost)

        sent, waiting, lost = wait_until(settled, "every event is accounted for")
        assert sent == 0 and waiting > 0 and lost["queue_full"] > 0
        assert serve.scrape().one("tracerd_otlp_waiting_bytes", signal="logs") <= 32 << 20
        said = serve.stop().stderr
    assert "0 events exported, 100000 lost" in said and f"{waiting:.0f} shutdown" in said


def test_it_subscribes_again_after_a_restart_and_tells_the_gap(host, daemon, puppet, collector):
    serve = export(daemon.ctl, collector.url, "--otlp-logs-only", "-x", puppet.path, HIT)
    puppet.do("hit", 1, 2)
    daemon.stop()
    wait_until(lambda: collector.logs("gap"), "the gap opens")
    puppet.do("hit", 3, 2)
    host.start_daemon()
    wait_until(lambda: len(collector.logs("gap")) == 2, "the gap closes")
    puppet.do("hit", 5, 2)
    serve.stop()
    opened, closed = (record["json"] for record in collector.logs("gap"))
    assert closed == opened | {"to": closed["to"]} and opened["reason"] == "not_subscribed"
    assert numbers(collector) == [1, 2, 5, 6]


def test_each_daemon_is_a_resource_and_tls_is_verified(host, puppet):
    fleet = Fleet(host)
    addresses = [fleet.start(name)[1] for name in "ab"]
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(fleet.tls / "server.crt", fleet.tls / "server.key")
    with contextlib.closing(Collector(host, tls)) as collector:
        doubter = export(fleet.ctl(*addresses), collector.url)
        doubter.process.wait_for_stderr("certificate is not trusted")
        assert collector.requests == []
        ctl = fleet.ctl(*addresses, wrapper=[f"OTEL_EXPORTER_OTLP_CERTIFICATE={fleet.tls}/ca.crt"])
        serve = export(ctl, collector.url, "-x", puppet.path, HIT)
        puppet.do("hit", 1, 1)
        serve.stop()
        for items in (collector.logs(), collector.metrics("tracerd_hits")):
            assert {each["resource"]["service.instance.id"] for each in items} == set(addresses)


def test_a_subscription_that_can_never_work_ends_it(ctl, probed, collector):
    result = ctl.text("serve", "--listen", "127.0.0.1:0", "--otlp", collector.url, "hit",
                      "--filter", "n >", status=125)
    assert "n >" in result.stderr
