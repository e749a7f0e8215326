"""The web page in Chromium, against a real `tracectl serve` and daemon."""

import contextlib
import re
import signal

import pytest
from selenium.webdriver import Keys

from harness.browser import Browser
from harness.fleet import Fleet
from harness.process import wait_until
from harness.serve import Serve, start_serve

FIELDS = "#events .event td:last-child"


@pytest.fixture(scope="module")
def chromium():
    with contextlib.closing(Browser()) as browser:
        yield browser


@pytest.fixture
def page(chromium):
    yield chromium
    print(chromium.script("return document.body.innerText")[:5000])  # shown if the test has failed
    errors = chromium.errors()
    chromium.forget()
    assert errors == []


def start(page, serve, view):
    """Opens a view by its URL, and arms it."""
    page.open(f"{serve.link}#{view}")
    page.click("#run", "Start")
    page.wait_for("#tile-state", "Armed")


def number(text):
    return int(text.replace(",", ""))


def streams(ctl):
    return ctl.json("list-streams").of_type("stream")


def test_clicks_lead_from_an_empty_page_to_live_values(page, daemon, puppet):
    serve = start_serve(daemon, "--allow-probes")
    page.open(serve.link)
    page.wait_for("#welcome")
    page.type("#search", str(puppet.pid))
    page.click("#found-processes small", str(puppet.pid))
    page.click("#found-functions .mono", "hit")
    page.click("#code button code", "  return 2 * n;")
    for name in "n", "parity", "item":
        page.click(f"#variables input[name={name}]")
    page.click("#variables option", "contents")
    page.click("#timed")
    page.click("#watch")
    page.wait_for("#tile-state", "Armed")

    puppet.do("hit", 4, 2)
    page.wait_for_texts(FIELDS, 'n=5 parity="odd" item=missing: null pointer',
                        'n=4 parity="even" item={"square":"16"}')
    page.wait_for("#coverage", "Showing all of 2 events.")
    page.wait_for("#tile-cost-detail", "budget 10.0%")
    assert page.texts("#tile-lost") == ["0"]
    loaded = page.script("return performance.getEntriesByType('resource').map((e) => e.name)")
    assert loaded and all(url.startswith(serve.url) for url in loaded)

    page.click("#run", "Stop")
    wait_until(lambda: not daemon.definitions(), "the private probe has gone")


def test_markup_in_traced_text_stays_text(page, daemon, puppet):
    serve = start_serve(daemon, "--allow-probes")
    start(page, serve, f"only=pid&of={puppet.pid}&spec=say+text:string&stack=1")
    markup = "<script>window.ran=1</script><img src=x onerror='window.ran=1'>"
    puppet.do("name", b"<img src=x>", "say", markup.encode(), "say", "a\u202eb\x1b\n".encode())
    page.wait_for_texts(FIELDS, r'text="a\u202eb\u001b\n"', f'text="{markup}"')
    page.wait_for("#events td", "<img src=x>")
    page.click("#tab-flame")
    page.wait_for("#flame .frame", "<img src=x>")
    page.click("#tab-events")
    page.click("#events .event:last-child")
    page.wait_for("#details pre", markup)
    page.wait_for("#details li", "main puppet.c:")
    assert page.script("return [window.ran, document.querySelectorAll('body script, main img')]"
                       ) == [None, []]


def test_the_keyboard_alone_places_a_probe_and_charts_its_latency(page, daemon, puppet):
    serve = start_serve(daemon, "--allow-probes", "-p", puppet.pid)
    page.open(serve.link)
    page.wait_for("#found-functions", "main")
    page.press("/", "nap")
    page.wait_for_texts("#found-functions .mono", "nap")
    page.press(Keys.DOWN, Keys.ENTER)
    page.wait_for("#code :focus", "void nap(long ms)")
    page.press(Keys.DOWN, Keys.ENTER)
    page.wait_for("#variables", "ms")
    page.press(Keys.TAB, Keys.SPACE, "w")
    page.wait_for("#tile-state", "Armed")
    assert page.texts("#subject code") == ["nap:1 ms", "nap%return $duration"]

    puppet.do("nap", 50)
    page.wait_for(FIELDS, "ms=50")
    # The median of one call is that call's own duration.
    took = page.wait_for(FIELDS, "duration=").removeprefix("duration=")
    page.wait_for_texts("#value-chart [data-series=p50] b", took)
    figure, unit = took.split()
    assert float(figure) * {"ms": 1, "s": 1000}[unit] >= 50
    page.press("4")
    page.wait_for("#log", "Armed 2 event sources")
    page.press("?")
    page.wait_for("#keys", "Pause or resume")
    page.press(Keys.ESCAPE, "s")
    page.wait_for("#tile-state", "Stopped")


def test_filter_and_pause(page, daemon, probed):
    start(page, start_serve(daemon), f"only=pid&of={probed.pid}&event=hit")
    page.type("#filter", "nn > 2\n")
    page.wait_for("#messages .bad", "nn")
    probed.do("hit", 1, 1)
    page.wait_for(FIELDS, "n=1 ")

    page.type("#filter", "n > 2\n")
    page.wait_for("#coverage", "No events yet")
    probed.do("hit", 1, 3)
    page.wait_for_texts(FIELDS, 'n=3 parity="odd" square=9')
    page.wait_for("#tile-events-detail", "2 filtered out")

    page.click("#pause")
    probed.do("hit", 6, 2)
    page.wait_for("#coverage", "Showing 1 of 3 events. Paused: 2 have come since.")
    assert len(page.texts(FIELDS)) == 1
    page.click("#pause", "Resume")
    page.wait_for("#coverage", "Showing all of 3 events.")


def test_a_flood_is_counted_whole_and_listed_in_part(page, daemon, probed):
    hits = 300_000
    start(page, start_serve(daemon, "--allow-probes"),
          f"only=pid&of={probed.pid}&event=hit&budget=off")
    probed.do("hit", 1, hits)
    wait_until(lambda: sum(map(number, page.texts("#tile-events, #tile-lost"))) == hits,
               "every hit is accounted for")
    page.wait_for("#coverage", "Scroll or pause for more.")
    assert len(page.texts(FIELDS)) < 50
    page.script("document.querySelector('#events').parentElement.scrollTop = 10")
    listed, total, skipped = map(number, re.match(
        r"Showing ([\d,]+) of ([\d,]+) events\. Paused.* ([\d,]+) came too fast to list",
        page.wait_for("#coverage", "Paused")).groups())
    assert listed == len(page.texts(FIELDS)) and total / 2 < skipped <= total - listed
    assert len(page.texts("#events tbody tr")) == 500
    page.wait_for("#events .skipped", "events not listed")


def test_loss_and_gaps_are_shown(page, host, puppet):
    daemon = host.probed_daemon("--ring-size", "64KiB")
    start(page, start_serve(daemon), f"only=pid&of={puppet.pid}&event=hit")
    host.freeze(daemon.process)
    puppet.do("hit", 1, 5000)
    daemon.process.send_signal(signal.SIGCONT)
    wait_until(lambda: sum(map(number, page.texts("#tile-events, #tile-lost"))) == 5000,
               "every hit is accounted for")
    page.wait_for("#tile-lost-detail", "incomplete")
    page.wait_for("#events .lost", "a CPU's ring was full")
    page.wait_for("#rate-chart [data-series=lost]")

    puppet.begin("hit", 1, 10 ** 12)
    page.wait_for("#tile-state", "Throttled")
    page.wait_for("#rate-chart .legend", "not covered")
    page.click("#tab-log")
    page.wait_for("#log", "hit: not armed (over budget)")


def test_a_shared_url_has_no_token_and_arms_nothing_unasked(page, daemon, puppet):
    serve = start_serve(daemon, "--allow-probes", "-p", puppet.pid)
    page.open(serve.link)
    page.click("#found-functions .mono", "hit")
    page.click("#code [data-at=return]")
    page.click("#variables input[name='$retval']")
    page.click("#watch")
    page.wait_for("#tile-state", "Armed")
    page.driver.refresh()
    page.wait_for("#tile-state", "Armed")
    url = page.driver.current_url
    assert serve.token not in url

    page.forget()
    wait_until(lambda: not streams(daemon.ctl), "the first browser's stream has ended")
    page.open(url)
    page.type("input[name=token]", serve.token + "\n")
    page.wait_for("#messages", "Nothing is armed yet")
    page.wait_for("#code [aria-current=true]", "when it returns")
    page.wait_for("#variables label:has(:checked)", "$retval")
    assert page.driver.current_url == url and not streams(daemon.ctl)
    page.click("#run", "Start")
    page.wait_for("#tile-state", "Armed")
    puppet.do("hit", 21, 1)
    page.wait_for(FIELDS, "retval=42")
    puppet.exit()
    page.wait_for("#messages", "The traced process has exited.")


def test_a_read_only_page_gives_the_command_instead(page, daemon, puppet):
    serve = start_serve(daemon, "-p", puppet.pid)
    page.open(f"{serve.link}#only=pid&of={puppet.pid}&spec=hit+n&fn=hit&at=entry&arg=n&untimed=1")
    page.click("#run", "Start")
    page.wait_for("#messages .bad", "--allow-probes")
    assert page.texts("#read-only") and not page.texts("#watch, #keep, #budget")

    page.script("navigator.clipboard.writeText = async (text) => { window.copied = text; }")
    page.click("#source button", "Copy command")
    assert page.script("return window.copied") == f"tracectl add-probe --pid {puppet.pid} 'hit n'"
    daemon.ctl.text("add-probe", "--pid", puppet.pid, "hit n")
    page.click("#found-probes .mono", "hit")
    page.wait_for("#tile-state", "Armed")
    puppet.do("hit", 7, 1)
    page.wait_for_texts(FIELDS, "n=7")


def test_a_probe_is_kept_and_removed(page, daemon, puppet):
    serve = start_serve(daemon, "--allow-probes")
    page.open(f"{serve.link}#exec={puppet.path}&fn=hit&at=entry")
    page.type("#spec", "mine=hit nn")
    page.click("#keep")
    page.wait_for("#outcome .bad", "no variable 'nn'")
    page.type("#spec", "mine=hit n")
    page.click("#keep")
    page.wait_for("#probes tr", "mineidle")
    assert [probe["name"] for probe in daemon.ctl.json("list-probes").records] == ["mine"]
    page.click("#probes button", "Remove")
    page.driver.switch_to.alert.accept()
    wait_until(lambda: not daemon.ctl.json("list-probes").records, "the probe has gone")


def test_it_goes_on_after_the_daemon_restarts(page, host, daemon, puppet):
    start(page, start_serve(daemon, "--allow-probes"), f"only=pid&of={puppet.pid}&spec=hit+n")
    puppet.do("hit", 1, 1)
    page.wait_for("#tile-rate-detail", "peak 1/s")
    daemon.stop()
    page.wait_for("#tile-state", "Reconnecting")
    page.wait_for("#daemon", "unreachable")
    host.start_daemon()
    page.wait_for("#tile-state", "Armed")
    puppet.do("hit", 2, 1)
    page.wait_for_texts(FIELDS, "n=2", "n=1")
    assert page.texts("#tile-lost-detail") == ["incomplete: 1 gap"]


def test_the_flame_graph_counts_callers_and_zooms(page, daemon, probed):
    start(page, start_serve(daemon), f"only=pid&of={probed.pid}&event=hit&tab=flame")
    page.click("#flame-enable")
    page.wait_for("#flame-coverage", "0 stacks")
    probed.do("hit", 1, 30, "name", b"other", "hit", 1, 10)
    page.wait_for("#flame-coverage", "40 stacks")
    page.wait_for("#flame [aria-label='hit: 30 events, 75.0%']")
    page.wait_for("#flame [aria-label='hit: 10 events, 25.0%']")
    page.type("#flame-find", "other")
    page.wait_for("#flame-coverage", "25.0% match")

    page.click("#flame .frame", "other")
    assert page.texts("#flame .frame").count("hit") == 2  # the event, and one function
    page.press(Keys.UP)
    page.wait_for("#flame :focus[aria-label='hit: 40 events, 100.0%']")
    page.press(Keys.ESCAPE)
    assert page.texts("#flame .frame").count("hit") == 3


def test_one_click_profiles_a_process(page, daemon, puppet):
    page.open(start_serve(daemon, "-p", puppet.pid).link)
    puppet.begin("hit", 1, 10 ** 12)
    page.wait_for("#found-probes small", f"pid {puppet.pid}")
    page.click("#found-probes .mono", "CPU profile")
    wait_until(lambda: {"main", "hit"} <= set(page.texts("#flame .frame")), "samples are drawn")


def test_several_hosts_or_one_of_them(page, host, puppet):
    fleet = Fleet(host)
    addresses = [fleet.start(name)[1] for name in "ab"]
    serve = Serve(fleet.ctl(*addresses), "--allow-probes")
    start(page, serve, f"only=pid&of={puppet.pid}&spec=hit+n")
    page.wait_for("#daemon", "2 hosts")
    puppet.do("hit", 1, 1)
    page.wait_for_texts(FIELDS, "n=1", "n=1")
    for address in addresses:
        page.wait_for("#events td", f"{address} {puppet.pid}")

    page.click("#host option", addresses[1])
    page.click("#run", "Start")
    page.wait_for("#tile-cost-detail", "budget")
    puppet.do("hit", 2, 1)
    page.wait_for_texts("#events td:nth-child(2)", f"puppet {addresses[1]} {puppet.pid}")


def test_themes(page, daemon):
    def background():
        return sum(map(int, re.findall(
            r"\d+", page.script("return getComputedStyle(document.body).backgroundColor"))))

    page.open(start_serve(daemon).link)
    page.click("#theme option", "Light")
    assert background() > 700
    page.click("#theme option", "Dark")
    page.driver.refresh()
    assert background() < 100
