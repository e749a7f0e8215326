"""`sched`, `kmem` and `lock` find planted faults, and agree with perf on the same run.

They read events of the whole machine, so they run only in guests.
"""

import json
import re

import pytest

from harness.tracectl import Output, Tracectl

ROUNDS, HOLD_NS = 20, 20_000_000
UNITS_NS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "m": 60e9}
KMEM = "kmem:kmalloc,kmem:kfree,kmem:kmem_cache_alloc,kmem:kmem_cache_free"
SCHED = ",".join(f"sched:sched_{name}" for name in (
    "switch", "wakeup", "wakeup_new", "migrate_task", "stat_runtime", "process_fork"))


def build_faults(guest):
    return guest.build("faults.c", "-O0", "-pthread")


def close_to(expected):
    return pytest.approx(expected, rel=0.05)


def beside_perf(guest, recorder, verb, *words):
    """Runs a verb while perf records the whole machine into perf.data."""
    ctl = guest.start_daemon().ctl
    result = guest.run("perf", *recorder, "-q", "-a", "-m", 2048, "-B", "-N", "--no-bpf-event",
                       "-o", "perf.data",
                       "--", *ctl.argv, verb, "-o", "json", *words)
    out = Output(**vars(result))
    assert out.records[-1]["complete"], out
    return out


def fetch(guest, host, name):
    """Copies a recording to this machine, where reading it takes far less time."""
    (host.folder / name).write_bytes(guest.run("cat", name).raw_stdout)
    return Tracectl(host)


def numbers_in(report, pattern):
    (line,) = [line for line in report.splitlines() if re.search(pattern, line)]
    print(line)
    return [float(number) for number in re.findall(r"(?<![\w+:.])\d+(?:\.\d+)?", line)]


def test_sched_finds_the_starved_thread(guest, host):
    ctl, faults = guest.start_daemon().ctl, build_faults(guest)
    out = ctl.json("sched", "--sort", "total", "--record", "s.rec", "--", faults, "starve")
    victim, hog = rows = out.of_type("task_latency")
    assert (victim["comm"], hog["comm"], victim["pid"]) == ("victim", "hog", hog["tid"])
    assert victim["count"] >= ROUNDS and victim["total_ns"] >= ROUNDS * HOLD_NS
    assert victim["migrations"] >= 1 and hog["run_ns"] >= ROUNDS * HOLD_NS
    assert out.records[-1]["complete"] and not out.of_type("notice")
    ctl = fetch(guest, host, "s.rec")

    def again(*words):
        return ctl.json("sched", "-i", "s.rec", *words)

    assert again("--sort", "total").of_type("task_latency") == rows
    assert again("-t", victim["tid"]).of_type("task_latency") == [victim]

    (quoted,) = again("-t", victim["tid"], "--int64", "string").of_type("task_latency")
    assert quoted == victim | {"max_mono_ns": str(victim["max_mono_ns"])}

    timeline = again("timeline", "-t", victim["tid"])
    waits = [step for step in timeline.of_type("switch")
             if step["next"].get("tid") == victim["tid"] and step["next"].get("woken")]
    assert sum(step["next"]["delay_ns"] for step in waits) == victim["total_ns"]
    worst = max(waits, key=lambda step: step["next"]["delay_ns"])
    assert worst["mono_ns"] - victim["max_ns"] == victim["max_mono_ns"]
    assert [(step["from_cpu"], step["cpu"]) for step in timeline.of_type("migration")][-1] == (0, 1)
    slow = again("timeline", "-t", victim["tid"], "--slower-than", "20ms").of_type("switch")
    assert len(slow) >= ROUNDS and min(step["next"]["delay_ns"] for step in slow) >= HOLD_NS

    seen = {(cpu["cpu"], cpu.get("comm")) for line in again("map").of_type("cpu_map")
            for cpu in line["cpus"]}
    assert {(0, "hog"), (0, "victim"), (1, "victim")} <= seen
    text = ctl.text("sched", "map", "-i", "s.rec").stdout
    (mark,) = re.findall(r"(\w+) = victim ", text)
    assert text.count(f"*{mark}") == victim["switches"]


def test_sched_off_cpu_of_a_cgroup(guest):
    ctl, faults = guest.start_daemon().ctl, build_faults(guest)
    guest.run("mkdir", "-p", "/sys/fs/cgroup/sleepy")
    stream = ctl.open("sched", "off-cpu", "--cgroup", "sleepy", "--budget", "off")
    guest.shell(f"echo $$ >/sys/fs/cgroup/sleepy/cgroup.procs && exec {faults} mutex")
    out = stream.stop()
    rows = out.of_type("off_cpu")
    assert not out.of_type("notice")
    assert {row["comm"] for row in rows} <= {"sh", "faults", "waiter"}
    (row,) = [row for row in rows if row["state"] == "S" and
              "update_ledger" in [frame.get("function") for frame in row["stack"]]]
    assert row["count"] == ROUNDS and row["total_ns"] >= ROUNDS * HOLD_NS
    assert any(frame.get("kernel") and "futex" in frame["function"] for frame in row["stack"])


def waits_after_yielding(ctl, recording, tid):
    """perf counts these beside wake-ups: preemptions on the way out of the kernel, with state 0."""
    switches = ctl.json("script", "-i", recording, "sched:sched_switch*", "--filter",
                        f"prev_pid == {tid} || next_pid == {tid}").events
    switches = [each for each in switches if each["probe"] == switches[0]["probe"]]
    return [back["mono_ns"] - left["mono_ns"] for left, back in zip(switches, switches[1:])
            if left["fields"]["prev_pid"] == tid and left["fields"]["prev_state"] == 0]


def test_sched_agrees_with_perf(guest_6_1, host):
    out = beside_perf(guest_6_1, ["record", "-e", SCHED], "sched", "-a", "--budget", "off",
                      "--record", "s.rec", "--", build_faults(guest_6_1), "starve-long")
    report = guest_6_1.run("perf", "sched", "-i", "perf.data", "latency", "-p").stdout
    rows = {row["comm"]: row for row in out.of_type("task_latency")}
    _, count, mean_ms, max_ms, *_ = numbers_in(report.replace("max:", "max: "), r" victim:\d+ ")
    victim = rows["victim"]
    further = waits_after_yielding(fetch(guest_6_1, host, "s.rec"), "s.rec", victim["tid"])
    print(json.dumps([victim, rows["hog"], further]))
    assert [victim["count"] + len(further), victim["total_ns"] + sum(further),
            max([victim["max_ns"], *further])] == close_to(
        [count, count * mean_ms * 1e6, max_ms * 1e6])
    assert rows["hog"]["run_ns"] == close_to(numbers_in(report, r" hog:\d+ ")[0] * 1e6)
    assert not out.of_type("notice") and "tracerd-drain" in rows


def test_kmem_finds_the_leak_and_frees_by_others(guest, host):
    ctl, faults = guest.start_daemon().ctl, build_faults(guest)
    sender = guest.spawn("sh", "-c", f"echo; read x; {faults} send 1 100; echo; read x")
    sender.read_line()
    stream = ctl.open("kmem", "-p", sender.pid, "--by", "stack", "--sort", "outstanding",
                      "--budget", "off", "--record", "k.rec")
    sender.write(b"\n")
    sender.read_line()
    guest.run(faults, "receive", 1, 60)
    guest.run(faults, "send", 2, 5)  # not of the target
    out = stream.stop()
    guest.run("ipcrm", "-Q", 1, "-Q", 2)
    top = out.of_type("kmem")[0]
    assert out.records[-1]["complete"] and top["site"].startswith("load_msg+")
    assert not out.of_type("notice")
    assert "pass_messages" in [frame.get("function") for frame in top["stack"]]

    ctl = fetch(guest, host, "k.rec")
    site = ctl.json("kmem", "-i", "k.rec", "--sort", "outstanding").of_type("kmem")[0]
    assert [site[key] for key in ("site", "count", "frees", "cross_cpu_frees", "unfreed")] == [
        top["site"], 100, 60, 60, 40]
    # A message has a header of 48 bytes, and comes from the cache of 2 KiB.
    assert (site["requested_bytes"], site["given_bytes"]) == (100 * 1148, 100 * 2048)
    assert site["outstanding_bytes"] == 40 * 2048
    assert site["fragmentation"] == pytest.approx(1 - 1148 / 2048, abs=1e-5)
    blocks = ctl.json("kmem", "-i", "k.rec", "--by", "allocation").of_type("kmem")
    assert len({block["address"] for block in blocks
                if block["unfreed"] and block["site"] == site["site"]}) == 40


def test_kmem_agrees_with_perf(guest_6_1):
    faults = build_faults(guest_6_1)
    out = beside_perf(guest_6_1, ["record", "-c", 1, "-e", KMEM], "kmem",
                      "--", "sh", "-c", f"{faults} send 3 1000; {faults} receive 3 600")
    guest_6_1.run("ipcrm", "-Q", 3)
    top = out.of_type("kmem")[0]
    print(json.dumps(top))
    report = guest_6_1.run("perf", "kmem", "-i", "perf.data", "--caller", "stat").stdout
    given, _, requested, _, count, crossed, percent = numbers_in(report, r" load_msg\+")
    assert [top[key] for key in ("given_bytes", "requested_bytes", "count", "cross_cpu_frees",
                                 "fragmentation")] == close_to(
        [given, requested, count, crossed, percent / 100])


def test_lock_finds_the_contended_inode(guest):
    out = guest.start_daemon().ctl.json("lock", "--", build_faults(guest), "inode")
    top = out.of_type("lock")[0]
    assert (top["space"], top["kind"], top["unfinished"]) == ("kernel", "rwsem:write", 0)
    assert top["caller"]["function"].endswith("_file_write_iter") and top["count"] == ROUNDS
    assert top["max_comm"] == "waiter" and top["total_ns"] >= ROUNDS * HOLD_NS


def test_lock_agrees_with_perf(guest_6_1):
    out = beside_perf(guest_6_1, ["lock", "record"], "lock", "--locks", "kernel", "--by", "lock",
                      "--", build_faults(guest_6_1), "inode")
    top = out.of_type("lock")[0]
    report = guest_6_1.run("perf", "lock", "-i", "perf.data", "contention").stderr
    print(json.dumps(top), report)
    rows = re.findall(r"(\d+) +([\d.]+) (\w+) +([\d.]+) (\w+) .* rwsem:W .*write", report)
    assert top["count"] == close_to(sum(int(row[0]) for row in rows))
    assert top["total_ns"] == close_to(sum(float(row[1]) * UNITS_NS[row[2]] for row in rows))
    assert top["max_ns"] == close_to(max(float(row[3]) * UNITS_NS[row[4]] for row in rows))


def test_only_who_may_trace_the_machine_gets_its_events(guest_6_1):
    guest_6_1.shell("""printf '%s\\n' '[[access.grant]]' 'role = "operator"' 'users = ["alice"]' \\
        'units = ["web"]' 'probes = ["sched:*"]' >tracerd.toml""")
    ctl = guest_6_1.start_daemon("--config", guest_6_1.folder / "tracerd.toml").ctl
    ctl.argv = ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups",
                guest_6_1.install(ctl.argv[0]), *ctl.argv[1:]]
    ctl.open("stream", "--unit", "web", "--wait", "sched:sched_switch/nostack").stop()
    assert "no event that you may stream is named 'sched:sched_switch/all'" in ctl.refused(
        "sched", "--unit", "web", "--wait")
