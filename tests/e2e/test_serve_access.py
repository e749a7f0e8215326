"""Who may ask what of `tracectl serve`."""

import contextlib
import socket
import ssl
from urllib.parse import urlsplit

import pytest

from harness.fleet import Namespace
from harness.process import DEADLINE_S
from harness.puppet import HIT
from harness.secured import NOBODY, as_user
from harness.serve import Serve, start_serve
from harness.tracectl import Tracectl

TOKEN = "0123456789+abcdef/="
API = ["info", "status", "probes", "streams", "metrics", "event-list", "functions", "lines", "vars",
       "processes", "events", "aggregates", "watch", "nothing"]


@pytest.fixture
def token_file(host):
    (host.folder / "token").write_text(TOKEN + "\n")
    return host.folder / "token"


def bearer(serve, **more):
    return {"Authorization": f"Bearer {serve.token}", **more}


def connect(serve):
    url = urlsplit(serve.url)
    return socket.create_connection((url.hostname, url.port), DEADLINE_S)


def raw_answer(serve, data):
    with connect(serve) as peer, contextlib.suppress(ConnectionError):
        peer.sendall(data)
        return peer.makefile("rb").read()
    return b""


def test_only_metrics_need_no_token(daemon):
    serve = start_serve(daemon)
    assert serve.request("/metrics", headers={}).status == 200
    wrong = [{}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {serve.token[:-1]}"},
             {"Authorization": f"Basic {serve.token}"}, {"Cookie": f"token={serve.token}"}]
    for path in ["/", "/app.js", "/nothing", *(f"/api/{name}" for name in API)]:
        assert [serve.request(path, headers=each).status for each in wrong] == [401] * 5, path
    assert serve.request("/api/probes", "DELETE", {}, name="*").error == (401, "NO_TOKEN")
    assert serve.request("/api/status", headers={}, token=serve.token).status == 200
    assert serve.token != start_serve(daemon).token
    assert serve.stop().stderr == ""


def test_the_cookie_opens_the_page_and_no_data(daemon):
    serve = start_serve(daemon)
    page = serve.request("/", headers={}, token=serve.token)
    assert page.status == 200 and page.headers["Content-Type"].startswith("text/html")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    cookie, *properties = page.headers["Set-Cookie"].split("; ")
    assert "HttpOnly" in properties and serve.token not in cookie
    assert serve.request("/app.js", headers={"Cookie": f"a=b; {cookie}"}).status == 200
    assert serve.request("/api/status", headers={"Cookie": cookie}).status == 401


def test_a_token_from_a_file_is_not_printed(daemon, token_file):
    serve = start_serve(daemon, "--token-file", token_file)
    serve.token = TOKEN
    assert serve.get("/api/info")["allow_probes"] is False
    assert serve.request(f"/api/info?token={TOKEN}", headers={}).status == 200
    result = serve.stop()
    assert TOKEN not in result.stdout + result.stderr


def test_metrics_only_serves_nothing_else(daemon, token_file):
    serve = start_serve(daemon, "--metrics-only", "--token-file", token_file)
    serve.token = TOKEN
    assert serve.link == serve.url + "/metrics" and serve.scrape().one("tracerd_up") == 1
    for path in ["/", "/app.js", *(f"/api/{name}" for name in API)]:
        assert serve.request(path).error == (404, "UNKNOWN_PATH")


def test_beyond_loopback_metrics_need_the_token(host, daemon, token_file):
    network = Namespace(host)
    network.ip("link set lo up")
    ctl = Tracectl(host, daemon.socket, network.enter)

    def status(serve, *options):
        url = f"http://127.0.0.1:{urlsplit(serve.url).port}/metrics"
        return host.run(*network.enter, "curl", "-s", "--noproxy", "*", "-o", "/dev/null", "-w",
                        "%{http_code}", *options, url).stdout

    closed = Serve(ctl, "--listen", "0.0.0.0:0", "--metrics-only", "--token-file", token_file)
    assert (status(closed), status(closed, "--oauth2-bearer", TOKEN)) == ("401", "200")
    assert "in the clear" in closed.stop().stderr
    public = Serve(ctl, "--listen", "0.0.0.0:0", "--metrics-only", "--public-metrics")
    assert status(public) == "200"
    assert ctl.spawn("serve").read_line().startswith(b"http://127.0.0.1:7480/?token=")


def test_host_and_origin_are_checked_even_with_the_token(daemon):
    serve = start_serve(daemon, "--allow-host", "*.Corp.test", "--allow-origin",
                        "https://grafana.test:443/")
    for path in ("/metrics", "/api/info", "/"):
        for name in ("other.test", "localhost.other.test", "127.0.0.1.other.test:80", "", "a b"):
            assert serve.request(path, headers=bearer(serve, Host=name)).error == (403, "BAD_HOST")
        for name in ("localhost:1", "[::1]:2", "127.0.0.1", "Web.corp.test"):
            assert serve.request(path, headers=bearer(serve, Host=name)).status == 200
        for origin in ("http://other.test", "null", "http://127.0.0.1:1", "http://grafana.test"):
            answer = serve.request(path, headers=bearer(serve, Origin=origin))
            assert answer.error == (403, "BAD_ORIGIN")
            assert "Access-Control-Allow-Origin" not in answer.headers
        assert serve.request(path, headers=bearer(serve, Origin=serve.url)).status == 200
    friend = {"Origin": "https://grafana.test"}
    assert serve.request("/api/info", "OPTIONS", friend).status == 204
    assert serve.request("/api/info", headers=friend).status == 401
    answer = serve.request("/api/info", headers=bearer(serve, **friend))
    assert (answer.status, answer.headers["Access-Control-Allow-Origin"]) == (200, friend["Origin"])


def test_it_is_read_only_by_default(daemon, probed):
    serve, scope = start_serve(daemon), {"exec": probed.path}
    refused = [serve.request("/api/probes", "POST", spec="say", **scope),
               serve.request("/api/probes", "POST", spec="say", dry_run="false", **scope),
               serve.request("/api/probes", "DELETE", name="hit")]
    for path in ("/api/events", "/api/aggregates", "/api/watch"):
        refused += [serve.request(path, spec="say", **scope),
                    serve.request(path, event="hit", budget="off"),
                    serve.request(path, event="mem:helper_count", pid=probed.pid)]
        assert serve.request(path, event="say", **scope).status == 404
    assert {answer.error for answer in refused} == {(403, "READ_ONLY")}
    assert serve.request("/api/probes", "POST", spec="say", dry_run="", **scope).status == 200
    assert [probe["name"] for probe in serve.get("/api/probes")] == ["hit"]
    assert serve.get("/api/streams") == []


def test_it_has_only_the_rights_of_its_user(host, puppet):
    config = host.folder / "tracerd.toml"
    config.write_text(f'[[access.grant]]\nrole = "viewer"\nusers = ["{NOBODY}"]\nprobes = ["hit"]')
    daemon = host.start_daemon("--config", config)
    daemon.ctl.text("add-probe", "-x", puppet.path, HIT, "say")
    ctl = Tracectl(host)
    ctl.argv = [*as_user(NOBODY), host.install(ctl.argv[0]), "--socket", daemon.socket]
    serve = Serve(ctl, "--allow-probes")
    assert [probe["name"] for probe in serve.get("/api/probes")] == ["hit"]
    assert serve.request("/api/probes", "POST", exec=puppet.path, spec="nap").status == 403
    assert serve.scrape().one("tracerd_up") == 1
    stream = serve.open("/api/events", event="hit", pid=puppet.pid)
    puppet.do("hit", 4, 1)
    assert stream.next()["fields"]["n"] == 4


def test_tls(host, daemon, probed):
    daemon.ctl.text("make-certs", "tls", "--server", "127.0.0.1", "page.test", "--client", "other")
    serve = start_serve(daemon, "--tls-cert", "tls/server.crt")
    assert serve.link.startswith("https://")
    assert not raw_answer(serve, b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").count(b"HTTP")
    serve.tls = ssl.create_default_context(cafile=host.folder / "tls/ca.crt")
    page = serve.request("/", headers=bearer(serve, Host="page.test"))
    assert "Secure" in page.headers["Set-Cookie"]
    plain = bearer(serve, Origin=f"http://{serve.address}")
    assert serve.request("/api/info", headers=plain).error == (403, "BAD_ORIGIN")
    stream = serve.open("/api/events", event="hit", count=30000)
    probed.do("hit", 1, 30000)
    assert stream.finish()["delivered"] == 30000
    assert [r["fields"]["n"] for r in stream.records if "fields" in r] == list(range(1, 30001))
    for key, cause in (("tls/other.key", "is not the key of"), ("none", "No such file")):
        assert cause in daemon.ctl.refused("serve", "--tls-cert=tls/server.crt", "--tls-key", key)
    serve.stop()


def test_bad_requests_do_not_hold_up_good_ones(daemon):
    serve = start_serve(daemon)
    head = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n"
    with contextlib.ExitStack() as silent:
        for _ in range(100):
            silent.enter_context(connect(serve)).sendall(head)
        for bad in (b"\0\xff nonsense\r\n\r\n", head + b"A: b\r\n" * 20000, b"GET /" + b"a" * 10**5,
                    head + b"Range: bytes=" + b"0-1," * 2000 + b"x\r\n\r\n"):
            assert not raw_answer(serve, bad).startswith(b"HTTP/1.1 2")
        whole = raw_answer(serve, head + b"Range: bytes=" + b"0-," * 2500 + b"0-\r\n\r\n")
        assert whole.count(b"# TYPE tracerd_up") == 1
        # A body is never taken for another request.
        inner = head + b"\r\n"
        outer = head.replace(b"GET", b"POST") + b"Content-Length: %d\r\n\r\n" % len(inner)
        answer = raw_answer(serve, outer + inner)
        assert answer.startswith(b"HTTP/1.1 405") and answer.count(b"HTTP/1.1") == 1
        assert serve.scrape().one("tracerd_up") == 1
        serve.stop()


@pytest.mark.parametrize("words, cause", [
    (["--listen", "7480"], "is not HOST:PORT"),
    (["--listen", "127.0.0.1:70000"], "is not HOST:PORT"),
    (["--token-file", "none"], "No such file"),
    (["--token-file", "/dev/null"], "does not hold a token"),
    (["--token-file", "/dev/zero"], "does not hold a token"),
    (["--metrics-only", "--allow-probes"], "cannot go with"),
    (["--tls-key", "a.key"], "needs --tls-cert"),
    (["--tls-cert", "/dev/null", "--tls-key", "/dev/null"], "no usable certificate"),
    (["--allow-origin", "*"], "is not an origin"),
    (["--otlp", "127.0.0.1:4318"], "is not a URL"),
    (["--otlp", "http://127.0.0.1:4318/v1/logs"], "leave out /v1/logs"),
    (["--otlp-interval", "1ms"], "from 100ms"),
    (["hit"], "needs --otlp"),
    (["--filter", "n > 1"], "--filter is about the events"),
])
def test_bad_options_are_refused(host, words, cause):
    assert cause in Tracectl(host, host.folder / "none.sock").refused("serve", *words)


def test_an_address_in_use_is_refused(daemon):
    serve = start_serve(daemon)
    assert "Address already in use" in daemon.ctl.refused("serve", "--listen", serve.address)
