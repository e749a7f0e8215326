"""Stacks on their way to subscribers: under load, in each encoding, and through recorders."""

import os
import signal
from pathlib import Path

import pytest

from harness.fleet import Fleet
from harness.process import wait_until
from harness.stacks import build_callers, functions, up_to_main


@pytest.fixture
def program(host):
    return build_callers(host)


def check_alternating(out, hits):
    """Every event is there and in order, and has its own stack or is counted for lacking it."""
    assert out.values("n") == list(range(hits)) and out.summary["complete"]
    dropped = [event for event in out.events if event.get("stack_cut") == "dropped"]
    assert out.summary.get("stacks_dropped", 0) == len(dropped)
    for event in out.events:
        if event.get("stack_cut") == "dropped":
            assert functions(event) in ([], ["leaf"])
        else:
            assert up_to_main(event) == f"main;{'odd' if event['fields']['n'] % 2 else 'even'};leaf"
    return dropped


def start(host, ctl, program, *commands):
    process = host.spawn(program, "wait", 1, *commands)
    process.read_line()
    return process, ctl.open("trace", "--stack", "--budget", "off", "-p", process.pid, "leaf n")


def worker_of(daemon):
    """The newer of its workers, since the other has resolved the probe."""
    tasks = Path(f"/proc/{daemon.process.pid}/task")
    children = [int(pid) for file in tasks.glob("*/children") for pid in file.read_text().split()]
    return max(children, key=lambda pid: int(Path(f"/proc/{pid}/stat").read_text().split()[21]))


def test_a_full_ring_costs_stacks_and_no_events(host, daemon, program):
    process, stream = start(host, daemon.ctl, program, "alternate", 6000, "wait", 1)
    host.freeze(daemon.process)
    process.write(b"\n")
    process.read_line()
    daemon.process.send_signal(signal.SIGCONT)
    process.close_stdin()
    assert 0 < len(check_alternating(stream.wait(), 6000)) < 6000


def test_a_stopped_worker_holds_up_no_other_stream(host, daemon, program):
    process, stream = start(host, daemon.ctl, program, "alternate", 1, "wait", 1,
                            "alternate", 40000)
    process.write(b"\n")
    stream.next()
    plain = daemon.ctl.open("trace", "--budget", "off", "-p", process.pid, "leaf")
    worker = worker_of(daemon)
    os.kill(worker, signal.SIGSTOP)
    process.close_stdin()
    try:
        assert plain.wait().account == (40000, 0, 0)
    finally:
        os.kill(worker, signal.SIGCONT)
    out = stream.wait()
    assert out.values("n") == [0, *range(40000)] and out.summary["complete"]
    assert out.summary["stacks_dropped"] == sum("stack_cut" in event for event in out.events) > 0


def test_a_worker_that_dies_is_replaced(host, daemon, program):
    process, stream = start(host, daemon.ctl, program, "inlined", 1, "wait", 1, "inlined", 2)
    process.write(b"\n")
    first = stream.next()
    os.kill(worker_of(daemon), signal.SIGKILL)
    process.close_stdin()
    assert up_to_main(stream.next()) == up_to_main(first)


def test_streams_that_differ_each_get_their_own(host, ctl, program):
    ctl.text("add-probe", "-x", program, "leaf n")
    streams = [ctl.open("stream", "--budget", "off", *words, "leaf") for words in (
        ["--stack"], ["--stack-size", "8KiB"], ["--stack", "--filter", "n & 1"], [],
        ["--stack", "--count", 3])]
    host.run(program, "alternate", 100)
    counted = streams.pop().wait()
    whole, small, odd, plain = (stream.stop() for stream in streams)
    for out, hits in (whole, 100), (small, 100), (counted, 3):
        assert check_alternating(out, hits) == []
    assert [up_to_main(event) for event in odd.events] == ["main;odd;leaf"] * 50
    assert len(plain.events) == 100 and not any("stack" in event for event in plain.events)


def test_rows_and_the_leaf_alone(host, ctl, api, program):
    ctl.text("add-probe", "-x", program, "leaf", "inner")
    whole = api.subscribe(events=["leaf"], stack="STACK_MODE_WHOLE", count=1)
    leaf = api.subscribe(events=["inner"], stack="STACK_MODE_LEAF", count=1)
    host.run(program, "inlined", 1)
    [[whole], [leaf]] = [[row.stack for message in messages for row in message.batch.rows]
                         for messages in (whole, leaf)]
    assert [frame.function for frame in whole.frames[:5]] == b"leaf inner middle outer main".split()
    assert [frame.function for frame in leaf.frames] == b"inner middle outer".split()
    assert not whole.cut and not leaf.cut
    assert whole.frames[0].build_id in host.run("readelf", "-n", program).stdout.split()


def test_recorders_and_recordings_keep_stacks_through_filters(host, ctl, program):
    ctl.text("add-recorder", "calls", "--stack", "-x", program, "leaf n")
    host.run(program, "alternate", 10, "roomy", 30000)
    program.unlink()
    saved = host.folder / "saved"
    ctl.text("snapshot", "calls", "--output", saved)
    for out in (ctl.json("script", "-i", saved, "--filter", "n == 1"),
                ctl.json("stream", "--recorder", "calls", "--since", "1m", "--filter", "n == 1",
                         "--count", 2)):
        assert [functions(event)[1] for event in out.events] == ["odd", "roomy"]
        assert out.summary["stacks_cut"] == 1
    assert "given stacks anew" in ctl.refused("stream", "--recorder", "calls", "--stack")


def test_files_are_let_go_with_the_stream(host, daemon, program):
    daemon.ctl.json("trace", "--stack", "syscalls:sys_enter_lseek", "--", program, "seek", 1)
    wait_until(lambda: str(program) not in host.run(
        "ls", "-l", f"/proc/{daemon.process.pid}/fd", status=None).stdout, "the file is closed")


def test_the_stacks_of_several_hosts_stay_with_their_events(host, program):
    fleet = Fleet(host)
    addresses = [fleet.start(name)[1] for name in "ab"]
    process, stream = start(host, fleet.ctl(*addresses), program, "alternate", 50)
    process.close_stdin()
    events = stream.wait().events
    for address in addresses:
        assert [(event["fields"]["n"], up_to_main(event)) for event in events
                if event["host"] == address] == [
            (n, f"main;{'odd' if n % 2 else 'even'};leaf") for n in range(50)]
