"""The rows about the web page. Chromium shares the two CPUs with the load and the tracer."""

import contextlib
import re
import subprocess
import time
from collections.abc import Iterator
from urllib.parse import urlencode

from bench.lab import HIT, Lab, Load
from bench.row import Row
from harness.browser import Browser

RATE = 100_000
SECONDS = 10

# A timer is late by as long as a key or a click would have waited.
_TIME_DELAYS = """
window.delays = [];
(function wait() {
  const due = performance.now() + 10;
  setTimeout(() => { delays.push(performance.now() - due); wait(); }, 10);
})();
"""


def _busy_seconds(browser: Browser) -> float:
    metrics = browser.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))


def page(lab: Lab) -> Iterator[Row]:
    load = Load(lab, "hit", RATE * SECONDS, rate=RATE)
    with lab.daemon() as daemon, contextlib.closing(Browser()) as browser:
        serve = lab.spawn(*daemon.ctl, "serve", "--allow-probes", "--listen", "127.0.0.1:0",
                          stdout=subprocess.PIPE)
        assert serve.stdout
        link = next(found[0] for line in serve.stdout
                    if (found := re.search(r"http\S+token=\S+", line.decode())))
        view = {"only": "pid", "of": load.pid, "spec": HIT, "budget": "off"}
        browser.open(f"{link}#{urlencode(view)}")
        browser.click("#run", "Start")
        browser.wait_for("#tile-state", "Armed")
        browser.driver.execute_cdp_cmd("Performance.enable", {})
        browser.script(_TIME_DELAYS)
        start, busy = time.monotonic(), _busy_seconds(browser)
        load.run()
        share = (_busy_seconds(browser) - busy) / (time.monotonic() - start)
        longest = browser.script("return Math.max(...delays)")
        browser.wait_for("#tile-state", "Stopped")
        shown, lost = (int(text.replace(",", ""))
                       for text in browser.texts("#tile-events, #tile-lost"))
        if shown + lost != load.count:
            raise AssertionError(f"{load.count} hits, but the page has {shown} and {lost} lost")
        serve.terminate()
        serve.wait()
    what = f"Web page at {RATE:,} events/s"
    yield Row(f"{what}: longest wait for its main thread", longest, "ms", most_value=200)
    yield Row(f"{what}: that thread is busy", 100 * share, "%")
    yield Row(f"{what}: events lost", lost, "", most_value=0)
