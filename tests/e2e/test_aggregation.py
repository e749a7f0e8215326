"""`agg` and `latency`, live and on recordings."""

import os
import re
import shlex
import signal

import pytest

from harness.aggregates import await_count, counts, quantile, results
from harness.process import wait_until
from harness.puppet import HIT
from harness.tracectl import Tracectl


def test_counts_and_sums_are_exact(host):
    out = Tracectl(host).json("agg", HIT, "--by", "parity", "--histogram", "n", "--value", "square",
                              "--", host.puppet_path, "hit", 1, 10_001)
    [result] = results(out)
    assert counts(result) == {"odd": 5001, "even": 5000} and result["complete"]
    for series, first in zip(result["series"], (1, 2)):
        numbers, n = range(first, 10_002, 2), series["values"]["n"]
        assert [n[key] for key in ("count", "missing", "sum", "min", "max", "mean")] == [
            len(numbers), 0, sum(numbers), first, numbers[-1], sum(numbers) / len(numbers)]
        assert n["quantiles"] == {str(percent / 100): pytest.approx(quantile(numbers, percent), .01)
                                  for percent in (50, 90, 99)}
        bounds = [0] + [2 ** power for power in range(33)]
        assert n["buckets"] == [
            {"le": high, "count": sum(low < number <= high for number in numbers)}
            for low, high in zip([-1] + bounds, bounds)] + [{"le": "Infinity", "count": 0}]
        squares, square = [k * k for k in numbers if k % 5], series["values"]["square"]
        assert (square["count"], square["missing"], square["sum"]) == (
            len(squares), 1000, sum(squares))
        assert "buckets" not in square and "unit" not in square


def test_latency_gives_the_quantiles_of_known_sleeps(host, build):
    log = host.folder / "naps.txt"
    [result] = results(Tracectl(host).json("latency", "nap", "--quantiles", "p25,p50,0.9,p99",
                                           "--", build("naps.c", "-O0"), log))
    inside, outside = zip(*(map(int, line.split()) for line in log.open()))
    took = result["series"][0]["values"]["duration"]
    assert (took["unit"], took["count"], took["missing"]) == ("ns", 100, 0)
    assert sum(inside) <= took["sum"] <= sum(outside)
    for percent, slept_ms in (25, 1), (50, 1), (90, 8), (99, 30):
        found = took["quantiles"][str(percent / 100)]
        assert 0.99 * max(slept_ms * 1e6, quantile(inside, percent)) <= found
        assert found <= 1.01 * quantile(outside, percent)
    below = 0
    for bucket in took["buckets"][:-1]:
        below += bucket["count"]
        assert sum(ns <= bucket["le"] for ns in outside) <= below
        assert below <= sum(ns <= bucket["le"] for ns in inside)


def test_latency_captures_what_it_groups_by(host, ctl):
    work = "--", host.puppet_path, "hit", 1, 3, "nap", 0

    def latency(*words):
        return counts(results(ctl.json("latency", *words, *work))[0])
    assert latency("hit", "--by", "n,$retval") == {(1, 2): 1, (2, 4): 1, (3, 6): 1}
    assert latency("hit", "--by", "side=parity:string") == {"odd": 2, "even": 1}
    assert latency("hit n", "--filter", "n > 1", "--by", "comm") == {"puppet": 2}
    assert latency("hit", "nap") == {"hit__return": 3, "nap__return": 1}
    text = ctl.text("latency", "hit", "--buckets", "1ns,1h", *work).stdout
    assert re.search(r"\n  <=  3600s  3  #{40}\n$", text), text


def test_latency_names_a_member_or_a_conversion_as_a_spec_does(host, ctl):
    work = "--", host.puppet_path, "hit", 1, 3
    [result] = results(ctl.json("latency", "hit", "--by", "parity:string",
                                "--value", "item->square", *work))
    assert {each["key"]["parity"]: each["values"]["square"]["sum"]
            for each in result["series"]} == {"odd": 10, "even": 4}
    [result] = results(ctl.json("latency", "hit", "--by", "item->square", *work))
    assert counts(result) == {1: 1, 4: 1, 9: 1}


def test_a_key_with_a_million_values_leaves_memory_bounded(host, puppet):
    def peak_bytes():
        return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", host.read(status))[0])
    # AddressSanitizer holds back 256 MiB of freed memory by default, which would read as growth.
    asan = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"
    daemon = host.start_daemon(wrapper=["env", "ASAN_OPTIONS=" + asan])
    status = f"/proc/{daemon.process.pid}/status"
    stream = daemon.ctl.open("agg", "-p", puppet.pid, "hit n", "--by", "n", "--histogram", "n",
                             "--budget", "off", "--interval", "50ms", "--cumulative",
                             "--limit", 1)
    for step in range(20):  # each of which the rings can hold
        puppet.do("hit", 1 + 50_000 * step, 50_000)
        result = stream.next("aggregate", count=50_000 * (step + 1), lost=0)
        if step == 4:  # every page of the rings has been used
            before = peak_bytes()
    assert peak_bytes() - before < 24 << 20  # the last 750,000 keys would need 750 MB
    assert counts(result) == {1: 1, "overflow": 999_000} and result["omitted"] == 999
    assert result["series"][-1]["values"]["n"]["sum"] == sum(range(1001, 1_000_001))


def test_a_large_result_comes_in_parts(api, ctl, probed):
    stream = ctl.open("agg", "-p", probed.pid, "hit", "--by", "n", "--histogram", "n",
                      "--max-keys", 20_000, "--budget", "off", "--sort", "key", "--limit", 2)
    messages = api.subscribe(events=["hit"], target={"pids": [probed.pid]},
                             budget={"unlimited": True}, aggregation={
        "by": ["n"], "max_keys": 50_000, "measures": [{"field": "n", "histogram": True}]})
    probed.do("hit", 1, 50_000)
    probed.exit()
    parts = [message.aggregate for message in messages if message.HasField("aggregate")]
    assert sum(part.ByteSize() for part in parts) > 4 << 20  # which this client would refuse
    assert [(part.part, part.part_count) for part in parts] == [
        (index, len(parts)) for index in range(len(parts))]
    assert [series.key[0].value.uint_value for part in parts for series in part.series] == list(
        range(1, 50_001))
    [result] = stream.wait().of_type("aggregate")
    assert counts(result) == {1: 1, 2: 1, "overflow": 30_000} and result["omitted"] == 19_998


def test_values_of_every_kind(ctl, build):
    program = build("figures.c", "-O0")
    spec = "note " + " ".join(f"{name}=s->{name}" for name in "huge low ratio flag color".split())
    [result] = results(ctl.json("agg", spec, "--value", "huge,low,ratio,flag", "--", program))
    huge, low, ratio, flag = result["series"][0]["values"].values()
    assert (huge["sum"], huge["min"], huge["max"]) == (3 * 2**64 - 4, 2**64 - 2, 2**64 - 1)
    assert (low["sum"], low["min"], low["max"]) == (-2**64 - 1, -2**63, -1)
    assert (ratio["sum"], ratio["min"], ratio["missing"], flag["sum"]) == (-1.75, -2.25, 1, 2)
    [result] = results(ctl.json("agg", spec, "--by", "color,flag,ratio,low", "--int64", "string",
                                "--", program))
    assert counts(result) == {("GREEN", True, 0.5, str(-2**63)): 1, ("7", False, "NaN", "-1"): 1,
                              ("GREEN", True, -2.25, str(-2**63)): 1}
    for option in "--by", "--value":
        assert "'pair' is" in ctl.refused("agg", "note pair=s->pair", option, "pair", "--", program)


def test_keys_that_are_details_missing_or_hostile(ctl, probed):
    stream = ctl.open("agg", "-p", probed.pid, "hit", "say text:string", "--by",
                      "probe,square,text,pid,uid,exe,comm")
    text = ctl.spawn("agg", "-p", probed.pid, "say text:string", "--by", "text")
    wait_until(lambda: len(ctl.json("list-streams").records) == 2, "both are armed")
    hostile = b"\x1b[2J\n\xff"
    probed.do("hit", 5, 1, "hit", 10, 1, "say", hostile, "say", b"(other)")
    probed.exit()
    first, second, third = results(stream.wait())[0]["series"]
    task = {"pid": probed.pid, "uid": 0, "exe": str(probed.path), "comm": "puppet"}
    assert (first["key"], first["count"]) == ({"probe": "hit"} | task, 2)
    assert first["missing"] == {"square": "null_pointer", "text": "not_in_scope"}
    assert (second["raw"], third["key"]["text"]) == ({"text": "G1sySgr/"}, "(other)")
    lines = text.wait().stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:]] == [
        ["TEXT", "COUNT"], [r"\x1b[2J\n\xff", "1"], ['"(other)"', "1"]]


def test_intervals_are_by_the_time_of_each_event(ctl, probed):
    events = ctl.open("stream", "-p", probed.pid, "hit")
    stream = ctl.open("agg", "-p", probed.pid, "hit", "--value", "n:ms", "--interval", "100ms")
    probed.do(*[word for n in range(20) for word in ("hit", n, 1, "nap", 30)])
    await_count(stream, 20)
    assert stream.next("aggregate")["series"][0]["values"]["n"] == {
        "unit": "ns", "count": 0, "missing": 0, "sum": 0}
    found, hits = results(stream.stop()), events.stop().events
    assert [one["to"] for one in found[:-1]] == [one["from"] for one in found[1:]]
    so_far = 0
    for result in found:  # an event may come late, but is never counted early
        so_far += result["count"]
        assert so_far <= sum(hit["time"] < result["to"] for hit in hits)
    assert sum(one["series"][0]["values"]["n"]["sum"] for one in found) == 190_000_000


def test_a_result_says_what_was_lost(host, puppet):
    daemon = host.start_daemon("--ring-size", "64KiB")
    stream = daemon.ctl.open("agg", "-p", puppet.pid, "hit n", "--interval", "20ms")
    host.freeze(daemon.process)
    puppet.do("hit", 1, 20_000)
    daemon.process.send_signal(signal.SIGCONT)
    stream.next("lost")
    stream.next("aggregate", complete=False)
    stream.next("aggregate", complete=True)
    found = results(stream.stop())
    assert sum(one["count"] + one["lost"] for one in found) == 20_000
    assert all(not one["complete"] for one in found if one["lost"])


def test_a_stuck_client_loses_no_event(host, ctl, probed):
    stream = ctl.open("agg", "-p", probed.pid, "hit", "--by", "n", "--histogram", "n",
                      "--interval", "10ms", "--queue-size", "1MiB", "--budget", "off")
    host.freeze(stream.process)
    for step in range(1, 31):  # 1.5 MB of events, and far more of results
        probed.do("hit", 1, 1000, "nap", 10)
        wait_until(lambda: [(one["delivered"], one["queued_bytes"]) for one in ctl.json(
            "list-streams").records] == [(1000 * step, 0)], "the events are aggregated")
    stream.process.send_signal(signal.SIGCONT)
    found = results(stream.stop())
    assert sum(one["count"] for one in found) == 30_000 and all(one["complete"] for one in found)


def test_a_recording_gives_what_the_live_stream_gave(host, ctl, probed):
    words = "--by", "parity", "--histogram", "square", "--filter", "n > 10"
    live = ctl.open("agg", "-p", probed.pid, "hit", *words)
    recording = ctl.open("record", "-p", probed.pid, "hit", "nap%return $duration",
                         "--output", "a.rec")
    ctl.text("add-recorder", "kept", "-p", probed.pid, "hit")
    probed.do("hit", 1, 500, "nap", 250, "hit", 501, 500)
    probed.exit()
    [wanted], _ = results(live.wait()), recording.wait()
    alone = Tracectl(host)
    for out in (alone.json("agg", "-i", "a.rec", "hit", *words),
                ctl.json("agg", "--recorder", "kept", "--since", "1h", *words)):
        assert results(out)[0]["series"] == wanted["series"]
    found = results(alone.json("agg", "-i", "a.rec", "hit", "--interval", "50ms"))
    assert sum(one["count"] for one in found) == 1000 and 0 in [one["count"] for one in found]
    [nap] = results(alone.json("latency", "-i", "a.rec", "nap"))
    assert nap["count"] == 1 and nap["series"][0]["values"]["duration"]["min"] >= 250e6
    assert "did you mean 'parity'" in alone.refused("agg", "-i", "a.rec", "--by", "party")
    assert "--with" in ctl.refused("agg", "--recorder", "kept", "--by", "uid")
    host.shell("head -c -10 a.rec > cut.rec")
    assert not results(alone.json("agg", "-i", "cut.rec"))[0]["complete"]


def test_a_terminal_is_refreshed_in_place(host, ctl, probed):
    command = shlex.join(map(str, [*ctl.argv, "agg", "-p", probed.pid, "hit", "--by", "parity"]))
    terminal = host.spawn("script", "-qefc", command, "/dev/null", env={"TERM": "xterm"})
    for total in 0, 3, 6:
        while f": {total} events in".encode() not in terminal.read_line():
            pass
        probed.do("hit", 1, 3)
    probed.exit()
    screen = []
    for line in terminal.wait().stdout.split("\r\n"):
        for rows in re.findall(r"\x1b\[(\d+)A", line):
            del screen[-int(rows):]
        screen.append(re.sub(r"\x1b\[[?\d]*\w|\r", "", line))
    assert "tracing hit" in screen[0] and ": 9 events in" in screen[1]
    assert screen[2:] == ["PARITY  COUNT", "odd         6  " + "#" * 40,
                          "even        3  " + "#" * 20, "tracectl: 9 events delivered, 0 lost", ""]


def test_bad_requests_are_refused(ctl, probed):
    for words, error in [
        ("--by party", "did you mean 'parity'"), ("--value parity", "'parity' is not a number"),
        ("--value n:days", "not a unit of time"), ("--buckets 1,2", "needs --histogram"),
        ("--histogram n --buckets 2,1", "above the one before"),
        ("--histogram n --buckets soon", "not a number, a time"),
        ("--value n --quantiles 99", "not a quantile"), ("--interval 1ms", "from 10 ms"),
        ("--cumulative", "needs --interval"), ("--max-keys 100001", "up to 100000 keys"),
        ("--by n,$n", "named twice"), ("--sort sum", "needs --value"),
        ("--by a,b,c,d,e,f,g,h,i", "up to 8 names"),
    ]:
        assert error in ctl.refused("agg", "-p", probed.pid, "hit", *words.split()), words
    assert "name a SPEC" in ctl.refused("agg", "-p", probed.pid)
    assert "nanoseconds already" in ctl.refused("agg", "-p", probed.pid, "nap%return $duration",
                                                "--value", "$duration:us")
