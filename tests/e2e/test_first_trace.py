"""The whole path, from a spec to decoded events, on small and on real programs."""

import datetime
import re
import signal
import time

from harness.daemon import no_definition_left
from harness.process import wait_until
from harness.tracectl import Tracectl


def test_entry_line_and_return_without_a_daemon(host):
    tst = host.build("tst.c")
    with no_definition_left(host):
        out = Tracectl(host).json("trace", "-x", "tst", "in=func xxx", "mid=func:4 xxx zzz",
                                  "out=func%return r=$retval", "--", f"./{tst.name}")
    assert [(event["probe"], event["fields"]) for event in out.events] == [
        expected for n in range(1, 11) for expected in [
            ("in", {"xxx": n}), ("mid", {"xxx": n, "zzz": 3 * n + 1}), ("out", {"r": 3 * n + 101})]]
    assert out.account == (30, 0, 0) and out.summary["complete"]


def test_reads_of_tar_are_those_that_strace_sees(host, ctl):
    tar = ["tar", "-cf", "headers.tar", "-C", "/usr/include", "linux"]
    host.run("strace", "-k", "-e", "trace=read", "-e", "raw=read", "-o", "strace.log", *tar)
    # Each call is followed by its stack. The dynamic loader, for one, has a read of its own.
    calls = re.findall(r"^read\(\w+, \w+, (\w+)\).*\n > (.*)", host.read("strace.log"), re.M)
    sizes = [int(size, 16) for size, _ in calls]
    through_libc = [int(size, 16) for size, frame in calls
                    if re.search(r"libc\.so\.6\((__)?read\+", frame)]
    assert 500 < len(through_libc) < len(sizes)

    ctl.text("add-probe", "-x", "libc", "rd=read size=%dx:u64 nbytes")
    out = ctl.json("stream", "syscalls:sys_enter_read", "rd", "--", *tar)
    assert out.values("count", "syscalls:sys_enter_read") == sizes
    assert out.values("size", "rd") == out.values("nbytes", "rd") == through_libc


def test_an_event_says_who_where_and_when(ctl, probed):
    stream = ctl.open("stream", "-p", probed.pid, "hit")
    wall_before, mono_before = time.time(), time.monotonic_ns()
    task = probed.do("thread", "name", b"worker", "cpu", 0, "hit", 3, 1)
    wall_after, mono_after = time.time(), time.monotonic_ns()
    [event] = stream.stop().events
    assert (event["pid"], event["tid"], event["comm"], event["cpu"]) == (*task, "worker", 0)
    assert event["fields"] == {"n": 3, "parity": "odd", "square": 9}
    assert mono_before <= event["mono_ns"] <= mono_after
    wall = datetime.datetime.fromisoformat(event["time"]).timestamp()
    assert wall_before - 0.01 <= wall <= wall_after + 0.01


def test_the_probes_of_trace_are_private_and_vanish_with_it(daemon, ctl, api, puppet):
    streams = [ctl.open("trace", "-x", puppet.path, spec)
               for spec in ("mine=hit n", "mine=hit parity:string")]
    assert not api.call("ListProbes").probes
    puppet.do("hit", 1, 1)
    assert [stream.next()["fields"] for stream in streams] == [{"n": 1}, {"parity": "odd"}]
    streams[0].stop()
    streams[1].process.send_signal(signal.SIGKILL)
    wait_until(lambda: not daemon.definitions(), "the definitions are removed")
    puppet.exit()
