"""/metrics, as Debian's Prometheus reads it, and the files of deploy/ against its series."""

import json
import re
import time
import urllib.request
from urllib.parse import urlencode

import pytest
import yaml

from harness.paths import ROOT
from harness.process import DEADLINE_S, wait_until
from harness.serve import start_serve

DEPLOY = ROOT / "deploy/prometheus"
NAP = "nap%return $duration"


class Prometheus:
    """Runs with the configuration of deploy/, but for the target's port and the interval."""

    def __init__(self, host, serve):
        config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
        config["rule_files"] = [str(DEPLOY / name) for name in config["rule_files"]]
        config["scrape_configs"][0].update(scrape_interval="1s",
                                           static_configs=[{"targets": [serve.address]}])
        (host.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        process = host.spawn("prometheus", "--config.file=prometheus.yml",
                             "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
        process.wait_for_stderr("Server is ready")
        process.wait_for_stderr("Listening on")
        [self._address] = re.findall(r'"Listening on" address=(\S+)', process.so_far().stderr)

    def query(self, expression):
        """Waits for a result, since a scrape that misses its second hides every series a while."""
        return wait_until(lambda: self._ask(expression), f"{expression} finds a series")

    def _ask(self, expression):
        url = f"http://{self._address}/api/v1/query?" + urlencode({"query": expression})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url, timeout=DEADLINE_S) as response:
            return json.load(response)["data"]["result"]

    def values(self, expression):
        return [float(each["value"][1]) for each in self.query(expression)]


def lint(host, samples):
    promtool = host.spawn("promtool", "check", "metrics")
    promtool.write(samples.text.encode())
    promtool.close_stdin()
    assert promtool.wait().status == 0, promtool.so_far()


def test_prometheus_finds_the_latency_and_every_series_that_deploy_names(host, daemon, puppet):
    daemon.ctl.text("add-metric", "nap", "-x", puppet.path, NAP, "--histogram", "$duration",
                    "--buckets", ",".join(f"{ms}ms" for ms in range(5, 305, 5)))
    witness = daemon.ctl.open("trace", "-x", puppet.path, NAP)
    # The export only has to have its series, so its collector is another serve, which refuses.
    serve = start_serve(daemon, "--metrics-only", "--otlp", start_serve(daemon).url)
    prometheus = Prometheus(host, serve)
    puppet.do(*["nap", 20] * 16, *["nap", 100] * 4)
    taken = sorted(next(iter(e["fields"].values())) / 1e9 for e in witness.stop().events)
    wait_until(lambda: prometheus.values("nap_duration_seconds_count") == [20], "it has scraped")

    # A busy machine sleeps longer than asked, so the truth is what the calls took.
    assert taken[0] >= 0.020 and taken[16] >= 0.100
    for quantile, truth in ((0.5, taken[9]), (0.9, taken[17])):
        [found] = prometheus.values(f"histogram_quantile({quantile}, nap_duration_seconds_bucket)")
        assert found == pytest.approx(min(truth, 0.3), abs=0.005)
    assert prometheus.values("nap_duration_seconds_sum") == [pytest.approx(sum(taken), rel=0.05)]
    assert prometheus.values("nap_total") == [20]
    lint(host, serve.scrape())

    assert prometheus.values("rate(nap_duration_seconds_count[1m])")
    for rule in yaml.safe_load((DEPLOY / "tracerd.rules.yml").read_text())["groups"][0]["rules"]:
        selectors = re.findall(r"\b(?:tracerd_\w+|up)\b(?:\{.*?\})?", rule["expr"])
        assert selectors and all(prometheus.query(each) for each in selectors), rule
    check_dashboard(prometheus, serve)


def check_dashboard(prometheus, serve):
    dashboard = json.loads((ROOT / "deploy/grafana/tracerd.json").read_text())

    def run(query):
        for name, value in {"$instance": serve.address, "$host": ".*", "$__rate_interval": "1m",
                            "$__range": "1h", "${latency}": "nap_duration_seconds"}.items():
            query = query.replace(name, value)
        return prometheus.query(query)

    variables = {each["name"]: each["query"] for each in dashboard["templating"]["list"]}
    [histogram] = run(re.fullmatch(r"query_result\((.*)\)", variables["latency"])[1])
    assert histogram["metric"]["__name__"] == "nap_duration_seconds_bucket"
    for name in ("instance", "host"):
        assert run(re.fullmatch(rf"label_values\((.*), {name}\)", variables[name])[1])
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", [])]
    assert len(targets) > 20
    for target in targets:
        result = run(target["expr"])
        labels = set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])) - {"host"}
        assert result and labels <= result[0]["metric"].keys(), target


def test_promtool_accepts_the_configuration_and_each_alert_fires(host):
    assert "12 rules found" in host.run("promtool", "check", "config",
                                        DEPLOY / "prometheus.yml").stdout
    host.run("promtool", "test", "rules", ROOT / "tests/e2e/prometheus_alerts.yml")


def test_counts_sums_buckets_and_the_account_are_exact(host, daemon, probed):
    daemon.ctl.text("add-metric", "calls", "hit", "--by", "parity", "--histogram", "n", "--buckets",
                    "2,8", "--value", "square", "--filter", "n <= 10")
    daemon.ctl.text("add-metric", "few", "hit", "--by", "n", "--max-keys", 2)
    probed.do("hit", 1, 12)
    samples = start_serve(daemon).scrape()
    lint(host, samples)
    assert samples.by("calls_total", "parity") == {"odd": 5, "even": 5}
    assert [samples.one("calls_n_bucket", parity="odd", le=le) for le in ("2", "8", "+Inf")] == [
        1, 4, 5]
    assert samples.by("calls_n_sum", "parity") == {"odd": 25, "even": 30}
    assert samples.by("calls_square_count", "parity") == {"odd": 4, "even": 4}
    assert samples.by("tracerd_metric_missing_total", "field") == {"n": 0, "square": 2}
    assert samples.by("few_total", "n") == {"1": 1, "2": 1, "<overflow>": 10}
    assert samples.one("few_total", overflow="true") == 10
    assert samples.by("tracerd_metric_overflow_total", "metric") == {"calls": 0, "few": 10}
    assert [samples.one(f"tracerd_{name}_total")
            for name in ("hits", "events_delivered", "events_filtered")] == [24, 22, 2]
    assert samples.one("tracerd_events_lost_total", stage="ring") == 0
    assert samples.one("tracerd_probes", state="armed") == 1
    assert samples.one("tracerd_subscribers", kind="metric") == 2
    documented = (ROOT / "docs/prometheus.md").read_text()
    assert [name for name, _, _ in samples.all
            if name.startswith("tracerd_") and f"`{name}`" not in documented] == []


def test_counters_are_counters_and_clocks_are_in_seconds(host, daemon, puppet):
    daemon.ctl.text("add-metric", "work", "--counters", "task-clock", "page-faults", "-p",
                    puppet.pid)
    serve, start = start_serve(daemon), time.monotonic()
    puppet.do("read", 1 << 20)
    wait_until(lambda: serve.scrape().by("work_total", "event").get("page-faults", 0) >= 256,
               "each page has been counted")
    samples = serve.scrape()
    lint(host, samples)
    assert 0 < samples.one("work_cpu_seconds_total", event="task-clock") < time.monotonic() - start


def test_traced_text_stays_text_in_labels(host, daemon, puppet):
    daemon.ctl.text("add-metric", "said", "-x", puppet.path, "say le=text:string", "--by", "le")
    forged = b'a"} 1\nup{b="\\'
    for text in (forged, "é<script>".encode(), b"\xff", b"\\xff", b"\x1b[2J"):
        puppet.do("say", text)
    samples = start_serve(daemon).scrape()
    lint(host, samples)
    # The byte and its spelling read the same, so they are one series.
    assert samples.by("said_total", "field_le") == {
        'a"} 1\\nup{b="\\': 1, "é<script>": 1, "\\xff": 2, "\\x1b[2J": 1}


def test_names_follow_the_conventions_and_a_clash_is_visible(host, daemon, puppet):
    def add(name, *words):
        daemon.ctl.text("add-metric", name, "-x", puppet.path, *words)

    add("napTime_seconds", NAP, "--histogram", "$duration")
    add("tracerd_hits", "hit count=n", "--value", "count")
    add("calls", "hit n")
    add("calls_total", "say")
    add("Calls", "say")
    puppet.do("hit", 1, 3)
    samples = start_serve(daemon).scrape()
    lint(host, samples)
    assert {name for name, _, _ in samples.all if not name.startswith("tracerd_")} == {
        "nap_time_total", "nap_time_seconds_bucket", "nap_time_seconds_sum",
        "nap_time_seconds_count", "user_tracerd_hits_total", "user_tracerd_hits_count_value_sum",
        "user_tracerd_hits_count_value_count", "calls_total"}
    assert samples.one("calls_total") == 3
    clashes = samples.by("tracerd_metric_name_clash", "metric")
    assert {name for name, value in clashes.items() if value} == {"calls_total", "Calls"}
