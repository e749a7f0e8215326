"""`record` and `script`, on real traces, cut files and full disks."""

import random
import signal
from pathlib import Path

import pytest

from harness.paths import TRACECTL
from harness.process import wait_until
from harness.puppet import HIT
from harness.tracectl import Output, Tracectl

FILE = "a.rec"


@pytest.fixture
def offline(host):
    return Tracectl(host, host.folder / "none.sock")


def record(ctl, puppet, *words, path=FILE):
    return ctl.open("record", "--output", path, "-p", puppet.pid, "--budget", "off", *words)


def hit_and_await_chunk(ctl, puppet, first, count, path=FILE):
    puppet.do("hit", first, count)
    wait_until(lambda: first + count - 1 in ctl.json("script", "-i", path).values("n"),
               "the chunk is closed")


def test_script_prints_what_trace_would(host, ctl, probed, offline):
    words = ["--with", "ppid,cmdline", "--filter", "n != 3", "hit"]
    live = ctl.open("stream", "-p", probed.pid, "--budget", "off", *words)
    recording = record(ctl, probed, *words)
    probed.do("hit", 0, 20)
    live, recorded = live.stop(), recording.stop()
    assert [one["type"] for one in recorded.records] == ["ready", "summary"]

    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", host.install(TRACECTL)]
    played = Output(**vars(host.run(*nobody, "script", "-i", FILE, "-o", "json")))
    assert played.account == (19, 1, 0) and played.records[1:] == live.records[1:]
    assert played.records[0]["events"] == ["hit"] and played.stderr == ""
    assert played.records[0]["recording"]["kernel"] == host.run("uname", "-r").stdout.strip()

    text = offline.text("script", "-i", FILE)
    assert ': hit: n=1 parity="odd" square=1 (ppid=' in text.stdout.splitlines()[1]
    assert text.stderr == "tracectl: 19 events delivered, 1 filtered, 0 lost\n"


def test_a_command_is_recorded_through_a_pipe(host, daemon):
    script = '"$0" --socket "$1" record --output - "$2" -- "$3" hit 1 3 id | "$0" script -i - "$4"'
    result = host.run("sh", "-c", script, TRACECTL, daemon.socket, HIT, host.puppet_path, "-ojson")
    output = Output(**vars(result))
    assert output.values("n") == [1, 2, 3] and output.summary["complete"]


def test_a_closed_pipe_ends_a_recording_quietly(host, daemon, probed):
    script = '{ "$0" --socket "$1" record --output - -p "$2" hit; echo $? >&2; } | head -c 4'
    result = host.run("sh", "-c", script, TRACECTL, daemon.socket, probed.pid)
    assert (result.raw_stdout, result.stderr) == (b"\x89TRC", "0\n")


def test_selecting(host, ctl, probed, offline):
    recording = record(ctl, probed, "hit", "-x", probed.path, "out=hit%return r=$retval")
    probed.do("hit", 1, 3)
    thread = probed.do("thread", "hit", 4, 3)
    child = probed.do("fork", "hit", 7, 3)
    recording.stop()

    def numbers(*words):
        return offline.json("script", "-i", FILE, "hit", *words).values("n")

    events = offline.json("script", "-i", FILE, "h*").events
    assert numbers() == list(range(1, 10))
    assert numbers("-t", thread.tid) == [4, 5, 6]
    assert numbers("-p", child.pid) == [7, 8, 9]
    assert numbers("--count", 2) == [1, 2]
    assert numbers("--from", events[2]["time"], "--to", events[4]["time"]) == [3, 4, 5]
    assert numbers("--from", "0s", "--to", "+1h") == numbers()
    assert numbers("--from", "1h") == []
    assert numbers("-i", FILE) == numbers(FILE) == 2 * numbers()
    filtered = offline.json("script", "-i", FILE, "hit", "--filter", "square > 40")
    assert filtered.account == (3, 6, 0) and filtered.summary["undecided"] == 1
    assert offline.json("script", "-i", FILE, "--filter", "r == 4").values("r") == [4]

    before = (host.folder / FILE).read_bytes()
    for words, expected in [(["--filter", "sqare > 1"], "did you mean 'square'?"),
                            (["hti"], "no recorded event matches 'hti'"),
                            (["--from", "noon"], "neither a time"),
                            (["-i", "none.rec"], "cannot open 'none.rec'"),
                            (["--output", FILE], "both read and written")]:
        assert expected in offline.refused("script", "-i", FILE, *words)
    assert (host.folder / FILE).read_bytes() == before
    assert "it is not a recording" in offline.refused("script", "-i", probed.path)


def test_a_cut_or_damaged_recording_gives_its_intact_events_in_order(host, ctl, probed, offline):
    recording = record(ctl, probed, "hit")
    for first in range(0, 1000, 200):
        hit_and_await_chunk(offline, probed, first, 200)
    recording.stop()
    whole = (host.folder / FILE).read_bytes()

    (host.folder / "cut.rec").write_bytes(whole[:len(whole) * 60 // 100])
    cut = offline.json("script", "-i", "cut.rec")
    assert 400 <= len(cut.events) < 1000 and cut.values("n") == list(range(len(cut.events)))
    assert [notice["code"] for notice in cut.of_type("notice")] == ["recording_cut"]
    assert "'cut.rec' is cut" in cut.stderr and not cut.summary["complete"]

    size = len(whole) * 30 // 100
    (host.folder / "bad.rec").write_bytes(bytes(size) + whole[size:])
    bad = offline.json("script", "-i", "bad.rec")
    delivered, _, lost = bad.account
    assert delivered >= 600 and bad.values("n") == list(range(lost, 1000))
    assert "'bad.rec' is damaged" in bad.stderr and not bad.summary["complete"]


def test_a_killed_recording_keeps_what_it_had(ctl, probed, offline):
    recording = record(ctl, probed, "hit")
    hit_and_await_chunk(offline, probed, 1, 3)
    recording.process.send_signal(signal.SIGKILL)
    recording.wait(-signal.SIGKILL)
    played = offline.json("script", "-i", FILE)
    assert played.values("n") == [1, 2, 3] and "ends without a summary" in played.stderr


@pytest.mark.parametrize("room_returns", [False, True])
def test_a_full_disk_is_counted_loss(host, daemon, probed, offline, room_returns):
    (host.folder / "small").mkdir()
    holder = host.spawn("unshare", "--mount", "sh", "-ec",
                        "mount -t tmpfs -o size=128k tmpfs small; echo mounted; exec cat")
    holder.read_line()
    disk = Path(f"/proc/{holder.pid}/root{host.folder}/small")
    recording = record(daemon.ctl, probed, "hit", "-x", probed.path, "say text:string",
                       path=disk / FILE)
    hit_and_await_chunk(offline, probed, 0, 10, disk / FILE)
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(1 << 20))

    noise = random.Random(1)
    for _ in range(100):
        probed.do("say", noise.randbytes(100).hex().encode())
    assert "No space left" in recording.next("notice", code="write_failed")["message"]
    if room_returns:
        (disk / "filler").unlink()
        hit_and_await_chunk(offline, probed, 10, 10, disk / FILE)
    summary = recording.stop().records[-1]

    played = offline.json("script", "-i", disk / FILE)
    assert played.summary == summary and not summary["complete"]
    assert played.values("n", "hit") == list(range(20 if room_returns else 10))
    assert summary["lost"] == 100 - len(played.values("text", "say")) > 0
    assert {lost["stage"] for lost in played.of_type("lost")} == {"disk"}
    assert played.of_type("notice") == []


def test_a_refusal_leaves_an_old_recording_alone(host, ctl, puppet):
    (host.folder / FILE).write_text("old")
    ctl.refused("record", "--output", FILE, "-p", puppet.pid, "-x", puppet.path, "no_such_function")
    assert (host.folder / FILE).read_text() == "old"
    assert "No space left" in ctl.refused("record", "--output", "/dev/full", "-p", puppet.pid, HIT)
