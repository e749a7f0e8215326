"""The rows about `tracectl serve`."""

import http.server
import json
import subprocess
import threading
import time
from collections.abc import Iterator

from bench.lab import HIT, TRACER_CPU, Daemon, Lab, Load, Process, Word, median_of, reap, wait_until
from bench.row import Row

EVENTS = 300_000
RATE = 50_000


class _Sink(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


def _start(lab: Lab, daemon: Daemon, *words: Word) -> tuple[Process, dict[str, str]]:
    process = lab.spawn(*daemon.ctl, "serve", "-o", "json", "--listen", "127.0.0.1:0", *words,
                        cpu=TRACER_CPU, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout
    return process, json.loads(process.stdout.readline())


def _as_server_sent_events(lab: Lab) -> float:
    with lab.daemon() as daemon:
        daemon.ask("add-probe", "-x", lab.load, HIT)
        load = Load(lab, "hit", EVENTS, RATE)
        server, ready = _start(lab, daemon, "--allow-probes")
        url = ready["link"].replace("/?", f"/api/events?event=hit&pid={load.pid}&budget=off&")
        reader = lab.spawn("curl", "-s", "--noproxy", "*", "-o", lab.output, url)
        wait_until(lambda: daemon.ask("list-streams"))
        load.run()
        reap(reader)
        if lab.output.read_bytes().count(b'"type":"event"') != EVENTS:
            raise AssertionError("events were lost")
        server.terminate()
        return reap(server) / EVENTS


def _as_logs(lab: Lab) -> float:
    with lab.daemon() as daemon, http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Sink) as sink:
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        load = Load(lab, "hit", EVENTS, RATE)
        server, _ = _start(lab, daemon, "--otlp", f"http://127.0.0.1:{sink.server_port}",
                           "--otlp-logs-only", "--budget", "off", "-p", load.pid, HIT)
        wait_until(lambda: daemon.ask("list-streams"))
        load.run()
        server.terminate()
        assert server.stderr
        said = server.stderr.read().decode()
        sink.shutdown()
        if f"{EVENTS} events exported, 0 lost" not in said:
            raise AssertionError(said)
        return reap(server) / EVENTS


def _scrape_ms(lab: Lab) -> float:
    with lab.daemon() as daemon:
        daemon.ask("add-metric", "hits", "-x", lab.load, HIT, "--by", "seq", "--histogram", "size")
        Load(lab, "hit", 1000).run()
        server, ready = _start(lab, daemon)

        def once() -> float:
            start = time.monotonic()
            text = lab.run("curl", "-s", "--noproxy", "*", ready["url"] + "/metrics")
            taken = time.monotonic() - start
            if text.count("\nhits_size_count{") != 1000:
                raise AssertionError("keys are missing")
            return taken * 1e3

        result = median_of(9, once)
        server.terminate()
        reap(server)
        return result


def serve(lab: Lab) -> Iterator[Row]:
    yield Row("CPU of serve for a server-sent event",
              median_of(3, lambda: _as_server_sent_events(lab)), "ns")
    yield Row("CPU of serve for an OTLP log record", median_of(3, lambda: _as_logs(lab)), "ns")
    yield Row("curl of /metrics with a histogram of 1,000 keys", _scrape_ms(lab), "ms")
