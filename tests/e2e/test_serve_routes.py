"""The listings and streams of `tracectl serve`, for one daemon and for several."""

import gzip
import signal

from harness.fleet import Fleet
from harness.process import wait_until
from harness.puppet import HIT
from harness.serve import Serve, start_serve
from harness.tracectl import Tracectl


def test_listings_are_the_records_of_the_verbs(daemon, ctl, probed):
    serve, path = start_serve(daemon, "-x", probed.path, "-p", probed.pid), probed.path
    ctl.text("add-metric", "hits", "hit")
    for route, parameters, words in [
            ("status", {}, ["status"]),
            ("probes", {"name": ["h*", "x"]}, ["list-probes", "h*", "x"]),
            ("metrics", {}, ["list-metrics"]),
            ("event-list", {"name": "hit"}, ["events", "hit"]),
            ("functions", {"exec": path, "name": "*a*"}, ["functions", "-x", path, "*a*"]),
            ("lines", {"pid": probed.pid, "place": "hit"}, ["lines", "-p", probed.pid, "hit"]),
            ("vars", {"exec": path, "place": "hit"}, ["vars", "-x", path, "hit"])]:
        records = serve.get(f"/api/{route}", **parameters)
        assert records and records == ctl.json(*words).records
    every = serve.get("/api/functions", exec=path)
    assert serve.get("/api/functions", exec=path, limit=2) == [
        *every[:2], {"type": "more", "count": len(every) - 2}]
    assert serve.get("/api/info")["defaults"] == {"exec": str(path), "pids": [probed.pid]}
    probed.do("name", b"a) (b")
    assert {"type": "process", "pid": probed.pid, "comm": "a) (b", "uid": 0,
            "exe": str(path)} in serve.get("/api/processes")
    packed = serve.request("/metrics", headers={"Accept-Encoding": "br, gzip"})
    assert b"tracerd_up 1\n" in gzip.decompress(packed.body)


def test_errors_have_a_status_and_a_reason(daemon, probed):
    serve = start_serve(daemon)
    for path, parameters, status, cause in [
            ("/api/lines", {"exec": probed.path, "place": "hti"}, 404, "did you mean 'hit'"),
            ("/api/lines", {"exec": probed.path}, 400, "needs the parameter 'place'"),
            ("/api/events", {}, 400, "needs the parameter 'event'"),
            ("/api/events", {"event": "hit", "fliter": "n"}, 400, "did you mean 'filter'"),
            ("/api/events", {"event": "hit", "filter": "n >"}, 400, "n >"),
            ("/api/events", {"event": "hit", "pid": ""}, 400, "pid: its value is empty"),
            ("/api/events", {"event": "hit", "count": [1, 1]}, 400, "only once"),
            ("/api/events", {"event": "hit", "output": "file"}, 400, "unknown parameter"),
            ("/api/functions", {"exec": "/a\0b"}, 400, "zero byte"),
            ("/api/functions", {"exec": probed.path, "name": b"\xff"}, 400, "UTF-8"),
            ("/api/status", {"host": "127.0.0.1:1"}, 404, "is not a --host"),
            ("/api/probe", {}, 404, "did you mean '/api/probes'")]:
        answer = serve.request(path, **parameters)
        assert answer.status == status and cause in answer.json["message"], answer
    assert serve.request("/api/status", "POST").error == (405, "BAD_METHOD")


def test_probes_are_added_and_removed(daemon, ctl, puppet):
    serve = start_serve(daemon, "--allow-probes")
    [added] = serve.get("/api/probes", method="POST", exec=puppet.path, spec=HIT, ttl="1h")
    assert (added["name"], added["change"]) == ("hit", "added") and "expires" in added
    assert [probe["spec"] for probe in ctl.json("list-probes").records] == [added["spec"]]
    assert serve.get("/api/probes", method="DELETE", name="h*") == [
        {"type": "removed", "name": "hit"}]
    assert ctl.json("list-probes").records == []


def test_events_are_those_that_tracectl_prints(daemon, ctl, probed):
    ctl.text("add-probe", "-x", probed.path, "say text:string")
    stream = start_serve(daemon).open("/api/events", event=["hit", "say"], pid=probed.pid,
                                      int64="string", **{"with": "exe"})
    beside = ctl.open("stream", "-p", probed.pid, "--int64=string", "--with=exe", "hit", "say")
    probed.do("hit", 4, 2, "say", b"a\r\n\ndata: {}\n\n</script>\xff")
    probed.exit()
    summary, out = stream.finish(), beside.wait()
    assert summary == out.summary and out.account == (3, 0, 0)
    assert [record for record in stream.records if record["type"] == "event"] == out.events


def test_a_private_probe_ends_with_its_connection(daemon, puppet):
    serve = start_serve(daemon, "--allow-probes")
    stream = serve.open("/api/events", spec=HIT, pid=puppet.pid, filter="n == 3")
    assert [probe["name"] for probe in stream.ready["probes"]] == ["hit"]
    puppet.do("hit", 1, 5)
    assert stream.next()["fields"] == {"n": 3, "parity": "odd", "square": 9}
    assert [each["id"] for each in serve.get("/api/streams")] == [stream.ready["stream_id"]]
    stream.close()
    wait_until(lambda: not daemon.definitions(), "the probe is gone")


def test_aggregates(daemon, probed):
    serve = start_serve(daemon)
    once = serve.open("/api/aggregates", event="hit", by="parity", value="n", count=10)
    live = serve.open("/api/aggregates", event="hit", cumulative="")
    probed.do("hit", 1, 10)
    result = once.next("aggregate")
    assert {s["key"]["parity"]: s["values"]["n"]["sum"] for s in result["series"]} == {
        "odd": 25, "even": 30}
    assert once.finish()["complete"]
    wait_until(lambda: live.next("aggregate")["count"] == 10, "all are counted")


def test_a_read_only_page_can_sample_stacks(daemon, puppet):
    stream = start_serve(daemon).open("/api/events", frequency=999, stack="", pid=puppet.pid,
                                      count=1)
    while daemon.ctl.json("list-streams").records:
        puppet.do("hit", 1, 10**6)
    assert stream.next()["stack"] and stream.finish()["delivered"] == 1


def test_a_slow_reader_is_told_what_it_lost(daemon, probed):
    serve = start_serve(daemon, "--allow-probes")
    stream = serve.open("/api/events", event="hit", pid=probed.pid, budget="off",
                        queue_size="64KiB")

    def has_lost():
        nonlocal hits
        probed.do("hit", 1, 50000)
        hits += 50000
        return serve.get("/api/streams")[0]["lost"] > 0

    hits = 0
    wait_until(has_lost, "the queue overflows")
    probed.exit()
    summary = stream.finish()
    assert summary["delivered"] == sum(record["type"] == "event" for record in stream.records)
    assert summary["lost"] == sum(r["count"] for r in stream.records if r["type"] == "lost") > 0
    assert summary["delivered"] + summary["lost"] == hits


def test_streams_are_bounded_and_end_well_when_serve_stops(daemon, probed):
    serve = start_serve(daemon)
    streams = [serve.open("/api/events", event="hit") for _ in range(64)]
    assert serve.request("/api/events", event="hit").error == (429, "LIMIT_EXCEEDED")
    assert serve.scrape().one("tracerd_subscribers", kind="stream") == 64
    probed.do("hit", 1, 2)
    serve.stop()
    assert [stream.finish()["delivered"] for stream in streams] == [2] * 64


def test_it_outlasts_its_daemon(host, puppet):
    serve = Serve(Tracectl(host, host.folder / "daemon.sock"))
    serve.process.wait_for_stderr("no tracerd is listening")
    assert serve.request("/api/status").error == (503, "NO_DAEMON")
    assert serve.scrape().all == [("tracerd_up", {}, 0)]

    daemon = host.probed_daemon()
    assert serve.scrape().one("tracerd_up") == 1
    stream = serve.open("/api/events", event="hit")
    daemon.kill()
    assert stream.finish("error")["reason"] == "CONNECTION_LOST"

    daemon = host.probed_daemon()
    stream = serve.open("/api/events", event="hit")
    puppet.do("hit", 7, 1)
    assert stream.next()["fields"]["n"] == 7
    daemon.stop()
    assert stream.finish()["end_reason"] == "shutdown"
    assert serve.stop().stderr.count("works again") == 1


def test_a_scraper_that_waits_longer_gives_the_daemon_longer(host, daemon):
    serve = Serve(daemon.ctl)
    header = "X-Prometheus-Scrape-Timeout-Seconds"
    refused = serve.request("/metrics", headers={header: "soon"})
    assert refused.status == 400 and f"{header}: 'soon'" in refused.json["message"]
    for seconds, limit in ("0.500000", "5"), ("11", "5.5"):
        assert serve.scrape().one("tracerd_up") == 1
        host.freeze(daemon.process)
        assert b"tracerd_up 0\n" in serve.request("/metrics", headers={header: seconds}).body
        daemon.process.send_signal(signal.SIGCONT)
        serve.process.wait_for_stderr(f"did not answer within {limit} s")


def test_several_daemons(host, puppet):
    fleet = Fleet(host)
    (first, a), (second, b) = fleet.start("a"), fleet.start("b")
    serve = Serve(fleet.ctl(a, b), "--allow-probes")
    assert serve.get("/api/info")["hosts"] == [a, b]
    added = serve.get("/api/probes", method="POST", exec=puppet.path, spec=HIT)
    assert [probe["host"] for probe in added] == [a, b]
    assert [r["host"] for r in serve.get("/api/vars", exec=puppet.path, place="hit")] == [a]
    fleet.ctl(a, b).text("add-metric", "calls", "hit")
    both = serve.open("/api/events", event="hit")
    one = serve.open("/api/events", event="hit", host=b)
    total = serve.open("/api/aggregates", event="hit", value="n", pid=puppet.pid)
    puppet.do("hit", 5, 1)
    puppet.exit()
    assert {both.next()["host"], both.next()["host"]} == {a, b} and one.next()["host"] == b
    total.finish()
    assert sum(r["count"] for r in total.records if r["type"] == "aggregate") == 2
    assert serve.scrape().by("calls_total", "host") == {a: 1, b: 1}
    both.close()
    one.close()
    wait_until(lambda: not [s for s in serve.get("/api/streams") if "metric" not in s],
               "no stream lingers")

    host.freeze(first.process)
    assert serve.scrape().by("tracerd_up", "host") == {a: 0, b: 1}
    first.process.send_signal(signal.SIGCONT)
    second.stop()
    assert [(r["type"], r["host"]) for r in serve.get("/api/status")] == [
        ("status", a), ("error", b)]
    fleet.start("b", b)
    assert serve.scrape().by("tracerd_up", "host") == {a: 1, b: 1}


def test_the_unit_of_the_package(service_6_1):
    service, unit = service_6_1, "tracerd-serve.service"
    assert service.show("UnitFileState", unit) == "disabled"
    service.run("ip", "link", "set", "lo", "up")
    service.run("systemctl", "start", unit)

    def get(path, *options):
        return service.run("curl", "-s", "--noproxy", "*", *options, "http://127.0.0.1:7480" + path,
                           status=None).stdout

    try:
        wait_until(lambda: "tracerd_up 1\n" in get("/metrics"), "it serves")
        status = service.read(f"/proc/{service.show('MainPID', unit)}/status")
        assert "CapEff:\t0000000000000000" in status and "Uid:\t0\t" not in status
        token = service.read("/var/lib/tracerd-serve/token").strip()
        service.run("systemctl", "restart", unit)
        wait_until(lambda: '"type":"status"' in get("/api/status", "--oauth2-bearer", token),
                   "the token works after a restart")
        assert "NO_TOKEN" in get("/api/status")
    finally:
        print(journal := service.run("journalctl", "-u", unit).stdout)
        service.run("systemctl", "stop", unit)
    assert token not in journal and service.show("Result", unit) == "success"
