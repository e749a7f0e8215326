"""`script -o perfetto` and `script -o ctf`."""

import collections
import re
import signal
import struct

import pytest

from harness.puppet import HIT

PLAIN = ("nesting.c", "-O0", "-pthread", "-lm", "-fno-builtin", "-fcf-protection=none")


def fields_of(data):
    """A protobuf message by field number."""
    fields, at = collections.defaultdict(list), 0

    def varint():
        nonlocal at
        value, shift = 0, 0
        while True:
            value |= (data[at] & 0x7f) << shift
            at, shift = at + 1, shift + 7
            if data[at - 1] < 0x80:
                return value

    while at < len(data):
        number, wire_type = divmod(varint(), 8)
        if wire_type == 0:
            fields[number].append(varint())
            continue
        size = {1: lambda: 8, 2: varint}[wire_type]()
        assert at + size <= len(data)
        fields[number].append(data[at:at + size])
        at += size
    return fields


def value_of(annotation):
    for number, convert in ((2, bool), (3, int), (4, lambda n: n - (n >> 63 << 64)),
                            (5, lambda raw: struct.unpack("d", raw)[0]), (6, bytes.decode),
                            (7, hex)):
        if number in annotation:
            return convert(annotation[number][0])
    if 11 in annotation:
        return annotations_of(annotation[11])
    return [value_of(fields_of(each)) for each in annotation[12]]


def annotations_of(encoded):
    return {each[10][0].decode(): value_of(each) for each in map(fields_of, encoded)}


def read_perfetto(ctl, recording):
    """Slices and instants, in the order of their beginnings, as Perfetto would nest them."""
    threads, stacks, slices = {}, collections.defaultdict(list), []
    trace = fields_of(ctl.text("script", "-i", recording, "-o", "perfetto").raw_stdout)
    assert list(trace) == [1]
    packets = [fields_of(packet) for packet in trace[1]]
    for track in (fields_of(packet[60][0]) for packet in packets if 60 in packet):
        thread = fields_of(track[4][0]) if 4 in track else None
        threads[track[1][0]] = thread and (thread[2][0], thread[5][0].decode())
    for packet in sorted((each for each in packets if 11 in each), key=lambda each: each[8][0]):
        event, ns = fields_of(packet[11][0]), packet[8][0]
        stack = stacks[event[11][0]]
        if event[9] == [2]:
            stack[-1]["args"] |= annotations_of(event[4])
            stack.pop()["end"] = ns
            continue
        slices.append({"name": event[23][0].decode(), "begin": ns, "depth": len(stack),
                       "thread": threads[event[11][0]], "args": annotations_of(event[4])})
        if event[9] == [1]:
            stack.append(slices[-1])
    assert not any(stacks.values())
    return slices


def outline(slices):
    return [(each["depth"], each["name"], "end" in each, each["args"]) for each in slices]


@pytest.fixture
def recording(host):
    return host.folder / "events.rec"


def test_entries_and_returns_are_slices(ctl, build, recording):
    ctl.text("record", "--output", recording, "in=greet name:string", "out=greet%return", "leaf n",
             "leaf%return r=$retval", "main argc", "line=fib:0 n", "--", build(*PLAIN), "plain")
    slices = read_perfetto(ctl, recording)
    assert outline(slices) == [(0, "main", False, {"argc": 2}),
                               (0, "greet", True, {"name": "world"}),
                               (1, "leaf", True, {"n": 3, "r": 6}),
                               (0, "leaf", True, {"n": 5, "r": 10})]
    events = ctl.json("script", "-i", recording).events
    assert (slices[1]["begin"], slices[1]["end"]) == tuple(
        event["mono_ns"] for event in events if event["probe"] in ("in", "out"))
    assert {each["thread"] for each in slices} == {(events[0]["tid"], "nesting")}


def test_a_return_with_its_duration_is_a_slice(ctl, build, recording):
    ctl.text("record", "--output", recording, "fib%return n $duration", "--", build(*PLAIN), "c")
    slices = read_perfetto(ctl, recording)
    assert len(slices) == 177
    assert [(each["depth"], each["args"]["n"]) for each in slices[:10]] == [
        (depth, 10 - depth) for depth in range(10)]
    assert all(each["end"] - each["begin"] == each["args"]["duration"] for each in slices)


def test_calls_without_a_return_are_closed_and_marked(ctl, build, recording):
    ctl.text("calls", "--record", recording, "descend", "leaf", "quit", "--", build(*PLAIN), "jump",
             status=3)
    assert outline(read_perfetto(ctl, recording)) == [
        (0, "descend", True, {"n": 1, "$end": "no_return"}),
        (1, "descend", True, {"n": 0, "$end": "no_return"}),
        (0, "leaf", True, {"n": 1, "retval": 2}),
        (0, "quit", True, {"status": 3, "$end": "unfinished"})]


def read_ctf(host, ctl, *words):
    ctl.text("script", *words, "-o", "ctf", "--output", "trace")
    return host.run("babeltrace2", "--clock-seconds", "--no-delta", "trace")


def test_babeltrace_reads_every_event(host, ctl, puppet, recording):
    ctl.text("record", "--output", recording, "--with", "uid,cmdline", HIT, "hit%return",
             "syscalls:sys_enter_exit_group",
             "--", puppet.path, "hit", 1, 3000, "thread", "hit", 1, 500)
    events = ctl.json("script", "-i", recording).events
    result = read_ctf(host, ctl, "-i", recording)
    lines = result.stdout.splitlines()
    assert result.stderr == "" and len(lines) == len(events) == 7001
    for line, event in zip(lines, events):
        assert f" {event['probe']}: " in line and f"mono_ns = {event['mono_ns']}," in line
        assert f"tid = {event['tid']}," in line and "uid = 0" in line
        assert line.partition("]")[0].endswith(event["time"][-11:-1])
        for name, value in event["fields"].items():
            assert f'{name} = "{value}"' in line or f"{name} = {value}" in line
        for name, reason in event.get("missing", {}).items():
            assert f'"{name}: {reason}"' in line and f" {name} = " not in line
    assert any("missing" in event for event in events)
    # Time goes back between the two, and the earlier trace is replaced.
    twice = read_ctf(host, ctl, "-i", recording, "-i", recording)
    assert sorted(twice.stdout.splitlines()) == sorted(2 * lines)


def test_values_of_every_kind(host, ctl, build, recording):
    ctl.text("record", "--output", recording, "show *v data=v->name:bytes(3) struct=v->numbers[0]",
             "--", build("kinds.c", "-O0"))
    (instant,) = read_perfetto(ctl, recording)
    assert instant["args"] == {
        "v": {"small": -3, "big": 2**64 - 1, "yes": True, "ratio": 0.5, "colour": "GREEN",
              "name": instant["args"]["v"]["name"], "numbers": [1, -2], "next": "0x0",
              "points": [{"x": 1}, {"x": 2}]},
        "data": "61ff00", "struct": 1}
    line = read_ctf(host, ctl, "-i", recording).stdout
    for part in ("small = -3", f"big = {2**64 - 1}", 'yes = ( "true"', "ratio = 0.5",
                 'colour = ( "GREEN" : container = -1 )', "numbers = [ [0] = 1, [1] = -2 ]",
                 "next = 0x0", "points = { 0 = { x = 1 }, 1 = { x = 2 } }", "struct = 1",
                 "data = [ [0] = 0x61, [1] = 0xFF, [2] = 0x0 ]"):
        assert part in line


def test_both_tell_of_loss(host, puppet, recording):
    daemon = host.probed_daemon("--ring-size", "64KiB")
    stream = daemon.ctl.open("record", "--output", recording, "--budget", "off", "-p", puppet.pid,
                             "hit")
    host.freeze(daemon.process)
    puppet.do("hit", 1, 10_000)
    daemon.process.send_signal(signal.SIGCONT)
    summary = stream.stop().records[-1]
    result = read_ctf(host, daemon.ctl, "-i", recording)
    assert len(result.stdout.splitlines()) == summary["delivered"]
    assert sum(map(int, re.findall(r"discarded (\d+) event", result.stderr))) == summary["lost"] > 0
    names = collections.Counter(each["name"] for each in read_perfetto(daemon.ctl, recording))
    assert names["hit"] == summary["delivered"] and names["lost"] > 0 and names["incomplete"] == 1


def test_ctf_needs_a_folder_of_its_own(host, ctl, puppet, recording):
    ctl.text("record", "--output", recording, HIT, "--", puppet.path, "hit", 1, 1)
    export = ["script", "-i", recording, "-o", "ctf"]
    assert "is a folder" in ctl.refused(*export)
    assert "holds other files" in ctl.refused(*export, "--output", host.folder)
    assert "Not a directory" in ctl.refused(*export, "--output", recording)
    assert recording.exists()
