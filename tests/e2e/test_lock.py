"""`lock` on a program's own locks. test_guest_answers.py has the kernel's."""

import re
import signal

import pytest

from harness.fleet import Fleet
from harness.paths import PROGRAMS

ROUNDS, HOLD_NS = 20, 20_000_000
USER = ["--locks", "user"]


@pytest.fixture
def faults(build):
    return build("faults.c", "-O0", "-pthread")


def held(host, faults, workload):
    process = host.spawn(faults, "held", workload)
    process.read_line()
    return process


def test_the_hot_mutex_and_its_caller(host, ctl, faults):
    recording = host.folder / "lock.rec"
    out = ctl.json("lock", *USER, "--record", recording, "--", faults, "mutex")
    top = out.of_type("lock")[0]
    assert (top["space"], top["kind"], top["count"]) == ("user", "mutex", ROUNDS)
    assert f"hot {top['address']}" in out.stderr and top["max_comm"] == "waiter"
    source = (PROGRAMS / "faults.c").read_text().splitlines()
    assert top["caller"]["function"] == "update_ledger"
    assert "the contended line" in source[top["caller"]["line"] - 1]
    assert top["total_ns"] >= ROUNDS * HOLD_NS and top["max_ns"] >= top["mean_ns"] >= HOLD_NS
    assert out.of_type("lock_total")[0]["conditions_left_out"] >= ROUNDS
    assert out.records[-1]["complete"]

    def again(*words):
        return ctl.json("lock", "-i", recording, *words).of_type("lock")

    assert again() == out.of_type("lock")
    (idle,) = [row for row in again("--conditions") if row["kind"] == "condition"]
    assert (idle["count"], idle["caller"]["function"]) == (ROUNDS, "idle_a_while")
    assert again("--slower-than", f"{top['max_ns']}ns")[0]["count"] == 1
    assert again("-t", top["pid"], "--slower-than", "1h") == []
    (by_stack,) = again("--by", "stack", "--limit", 1)
    assert "address" not in by_stack and "caller" not in by_stack
    assert {"update_ledger", "waiter"} <= {frame.get("function") for frame in by_stack["stack"]}
    assert re.search(rf" {ROUNDS} .* user mutex +{top['address']} in {top['pid']} +update_ledger ",
                     ctl.text("lock", "-i", recording).stdout)
    assert "not of 'lock:contention_begin'" in ctl.refused(
        "lock", "-i", recording, "--locks", "kernel")
    assert "not of 'sched:sched_switch'" in ctl.refused("sched", "-i", recording)
    assert "not of 'kmem:kmalloc'" in ctl.refused("kmem", "-i", recording)


def test_a_deadlock_shows_as_unfinished_waits(host, ctl, faults):
    process = held(host, faults, "deadlock")
    stream = ctl.open("lock", *USER, "-p", process.pid)
    process.close_stdin()
    assert process.read_line().strip() == b"stuck"
    rows = [row for row in stream.stop().of_type("lock") if row["unfinished"]]
    assert [(row["kind"], row["caller"]["function"]) for row in rows] == [("mutex", "cross")] * 2
    assert rows[0]["address"] != rows[1]["address"]


def test_two_remote_hosts_keep_their_own_rows(host, faults):
    fleet, process = Fleet(host), held(host, faults, "mutex")
    addresses = [fleet.start(name)[1] for name in "ab"]
    stream = fleet.ctl(*addresses).open("lock", *USER, "-p", process.pid)
    process.close_stdin()
    rows = stream.wait().of_type("lock")[:2]
    assert {row["host"]: row["count"] for row in rows} == dict.fromkeys(addresses, ROUNDS)


def test_loss_is_said(host, faults):
    daemon, process = host.start_daemon("--ring-size", "64KiB"), held(host, faults, "churn")
    stream = daemon.ctl.open("lock", *USER, "-p", process.pid, "--budget", "off")
    host.freeze(daemon.process)
    process.close_stdin()
    process.wait()
    daemon.process.send_signal(signal.SIGCONT)
    out = stream.wait()
    assert not out.records[-1]["complete"] and "these figures are incomplete" in out.stderr


def test_a_kernel_without_the_tracepoints_is_named(host, faults):
    hide = """mountpoint -q $0 || mount -t tracefs tracefs $0
              mount -t tmpfs none $0/events/lock && exec "$@" """
    ctl = host.start_daemon(
        wrapper=["unshare", "--mount", "sh", "-ec", hide, "/sys/kernel/tracing"]).ctl
    error = ctl.refused("lock", "--", faults, "mutex")
    assert "the kernel has no tracepoint 'lock:contention_begin'" in error
    assert "Linux 5.19" in error and "--locks user" in error


@pytest.mark.parametrize("words, expected", [
    (["lock", "--sort", "size"], "'size' is none of total, count, mean, max, unfinished"),
    (["lock", "--by", "lock,owner"], "'owner' is none of lock, caller, stack"),
    (["lock", "--filter", "op == 0"], "unknown option '--filter'"),
    (["kmem", "--by", "cache"], "'cache' is none of site, allocation, stack"),
    (["kmem", "--limit", "0"], "--limit"),
    (["sched", "replay"], "'replay' is none of latency, timeline, map, off-cpu"),
    (["sched", "--sort", "given"], "'given' is none of max, mean"),
    (["sched", "map", "--limit", "3"], "--sort and --limit are for"),
    (["sched", "--slower-than", "1ms"], "--slower-than is for")])
def test_bad_arguments(ctl, words, expected):
    assert expected in ctl.refused(*words, "-i", "absent.rec")
