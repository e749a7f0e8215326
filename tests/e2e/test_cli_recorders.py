"""How tracectl words recorders, snapshots, lifetimes and budgets."""

import pytest

from harness.process import wait_until
from harness.puppet import HIT

SECOND = 10**9


@pytest.mark.parametrize("keep, expected", [
    (["10m"], (600 * SECOND, 32 << 20)),
    (["10M"], (None, 10 << 20)),
    (["1 mb", "1h30m"], (5400 * SECOND, 1 << 20)),
])
def test_keep_is_a_time_or_a_size(ctl, probed, keep, expected):
    words = [word for value in keep for word in ("--keep", value)]
    [added] = ctl.json("add-recorder", "r", "hit", "-p", probed.pid, *words).records
    assert (added.get("keep_ns"), added["keep_bytes"]) == expected


def test_a_snapshot_says_what_fired(host, ctl, probed):
    text = ctl.text("add-recorder", "r", "hit", "-p", probed.pid, "--trigger", "n == 7",
                    "--after", "0s", "--cooldown", "90s").stdout
    assert text.startswith("added recorder r: recording\n")
    assert "trigger on any event with n == 7, saved after 0s, cool-down 1m30s\n" in text
    probed.do("hit", 1, 7)
    [snapshot] = wait_until(lambda: ctl.json("list-snapshots").records, "the trigger fires")
    assert f"hit in pid {probed.pid}: n == 7" in ctl.text("list-snapshots").stdout
    assert ctl.text("list-recorders").stdout.splitlines()[1].split()[:4] == [
        "r", "recording", "persistent", "7"]

    replayed = ctl.json("stream", "--recorder", "r", "--since", "5m", "--count", 2)
    assert replayed.values("n") == [1, 2]

    ctl.text("fetch-snapshot", snapshot["id"], "--output", "a.rec")
    played = ctl.json("script", "-i", "a.rec")
    assert played.values("n") == list(range(1, 8)) and played.summary["complete"]
    assert played.records[0]["recording"]["firing"]["mono_ns"] == played.events[-1]["mono_ns"]
    assert "fired the trigger 'n == 7'" in ctl.text("script", "-i", "a.rec").stderr
    piped = ctl.text("fetch-snapshot", snapshot["id"], "--output", "-")
    assert piped.raw_stdout == (host.folder / "a.rec").read_bytes()

    assert "the snapshot itself" in ctl.refused("fetch-snapshot", snapshot["id"], "--output",
                                                snapshot["path"])
    assert ctl.text("remove-snapshot", "r*").stdout == f"removed {snapshot['id']}\n"
    assert snapshot["id"] in ctl.refused("fetch-snapshot", snapshot["id"], "--output", "b.rec")
    assert not (host.folder / "b.rec").exists()
    assert ctl.text("remove-recorder", "r").stdout == "removed r\n"


def test_a_recorder_of_a_command_outlives_it(host, ctl):
    ctl.text("add-recorder", "r", HIT, "--", host.puppet_path, "hit", 1, 3)
    assert "(3 events, " in ctl.text("snapshot", "r", "--output", "a.rec").stdout
    assert ctl.json("script", "-i", "a.rec").values("n") == [1, 2, 3]


def test_lifetimes_and_budgets_are_listed(host, ctl, probed):
    added = ctl.text("add-probe", "--persist", "--ttl", "1h", "-x", host.folder / "later", "w=f")
    assert "  persistent\n  expires at 20" in added.stdout and "  waiting: " in added.stdout
    assert "\nw is waiting: " in ctl.text("list-probes").stdout
    streams = [ctl.open("stream", "-p", probed.pid, "hit", *words)
               for words in ([], ["--budget", "250%"], ["--budget", "off"])]
    assert [one.get("budget") for one in ctl.json("list-streams").records] == [0.1, 2.5, None]
    head, *rows = (line.split() for line in ctl.text("list-streams").stdout.splitlines())
    assert [row[head.index("BUDGET")] for row in rows] == ["10.0%", "250.0%", "off"]
    for stream in streams:
        stream.stop()


def test_a_reason_of_several_lines_is_printed_as_lines(host, ctl):
    later = host.folder / "later"
    ctl.text("add-probe", "--persist", "-x", later, "w=hti")
    host.install(host.puppet_path, later.name)
    wait_until(lambda: "\n" in ctl.json("list-probes").records[0]["state_reason"],
               "the probe fails to resolve, with advice")
    for words in ([], ["-v"]):
        text = ctl.text("list-probes", *words).stdout
        assert "\n  did you mean" in text and "\\n" not in text
