"""tracectl stat, and the counter events in `events`."""

import contextlib
import re
import signal
from pathlib import Path

import pytest

from harness.counted import has_pmu, totals
from harness.fleet import Fleet
from harness.puppet import Puppet
from harness.secured import Secured

GETPPID = "syscalls:sys_enter_getppid"
READ = "syscalls:sys_enter_read"


@pytest.fixture
def program(build):
    return build("counted.c")


def test_it_agrees_with_perf_stat(host, ctl, program):
    events = f"{GETPPID},raw_syscalls:sys_enter,page-faults"
    command = [program, "getppid", 1234, "fault", 3000, "exec", "getppid", 1000, "fault", 2000]
    # perf mounts tracefs.
    printed = host.run("unshare", "--mount", "perf", "stat", "-x", ";", "-e", events, "--",
                       *command).stderr
    theirs = {line.split(";")[2]: int(line.split(";")[0]) for line in printed.splitlines()}
    ours = totals(ctl.json("stat", "-e", events, "--", *command))
    assert ours[GETPPID] == theirs[GETPPID] == 2234
    assert ours["raw_syscalls:sys_enter"] == theirs["raw_syscalls:sys_enter"]
    assert ours["page-faults"] == pytest.approx(theirs["page-faults"], rel=0.02)


def test_the_default_events(ctl, program):
    out = ctl.json("stat", "--", program, "spin", 100)
    counts = {record["event"]: record for record in out.of_type("count")}
    assert list(counts) == ["task-clock", "context-switches", "cpu-migrations", "page-faults",
                            "cycles", "instructions", "branches", "branch-misses"]
    clock = counts["task-clock"]
    assert clock["value"] > 90e6 and (clock["unit"], clock["counted_share"]) == ("ns", 1)
    assert clock["cpus_used"] == pytest.approx(clock["value"] / clock["elapsed_ns"])
    if has_pmu():
        assert counts["instructions"]["instructions_per_cycle"] > 0
    else:
        assert counts["cycles"]["state"] == "not_supported" and "value" not in counts["cycles"]
    assert out.summary["complete"]


def test_text_and_the_exit_status(ctl):
    result = ctl.text("stat", "-e", "task-clock,none/event=1,umask=2/", "-e", GETPPID, "--",
                      "sh", "-c", "exit 3", status=3)
    assert re.fullmatch(r" +\d+\.\d\d ms  task-clock +\d\.\d{3} CPUs used\n"
                        r" +<not supported>  none/event=1,umask=2/ +this machine has no PMU .*\n"
                        rf" +1  {GETPPID} +[\d.]+ a second\n +\d+\.\d+ s  elapsed *\n",
                        result.stdout), result
    assert result.stderr == ""


def test_groups_and_modifiers(ctl, program):
    out = ctl.json("stat", "-e", f"{{faults,none/x/,faults:k,{GETPPID}}}:u,{{faults,cs}},faults",
                   "--", program, "fault", 500, "getppid", 3)
    counts = out.of_type("count")
    assert [(each["event"], each.get("group")) for each in counts] == [
        ("faults:u", 1), ("none/x/u", 1), ("faults:k", 1), (GETPPID, 1), ("faults", 2), ("cs", 2),
        ("faults", None)]
    user, _, kernel, calls, grouped, _, alone = (each.get("value") for each in counts)
    assert user > 500 > kernel > 0 and user + kernel == grouped == alone and calls == 3


def test_probes(ctl, probed):
    stream = ctl.open("stat", "-p", probed.pid, "-x", probed.path, "-e", "hit,out=hit%return,say",
                      "-e", READ, "--budget", "off")
    probed.do("hit", 1, 500, "thread", "hit", 1, 20, "exec", "hit", 1, 3)
    counted = totals(stream.stop())
    assert counted.pop(READ) > 0 and counted == {"hit": 523, "out": 523, "say": 0}


def test_a_function_whose_name_is_also_hexadecimal(ctl, puppet):
    stream = ctl.open("stat", "-p", puppet.pid, "-x", "libc", "-e", "read")
    puppet.do("read", 1, "read", 1)
    assert totals(stream.stop())["read"] >= 2


def test_a_filter(ctl, probed):
    stream = ctl.open("stat", "-p", probed.pid, "-e", f"hit,{READ}", "--filter",
                      "n > 90 || count == 777")
    probed.do("hit", 1, 100, "read", 777, "read", 778, "read", 777)
    assert totals(stream.stop()) == {"hit": 10, READ: 2}


def test_a_full_ring_costs_a_lone_probe_nothing(host):
    daemon, puppet = host.probed_daemon("--ring-size", "64KiB"), host.start_puppet()
    options = ["-p", puppet.pid, "--budget", "off", "-x", puppet.path]
    alone, two = (daemon.ctl.open("stat", *options, "-e", events) for events in ("hit", "hit,say"))
    host.freeze(daemon.process)
    puppet.do("hit", 1, 5000)
    daemon.process.send_signal(signal.SIGCONT)
    out = alone.stop()
    assert totals(out) == {"hit": 5000} and out.summary["complete"]
    out = two.stop()
    assert totals(out)["hit"] + out.summary["lost"] == 5000 and not out.summary["complete"]


def test_per_cpu(host, ctl, probed):
    if int(host.run("nproc").stdout) < 2:
        pytest.skip("needs two CPUs")
    options = ["-p", probed.pid, "-e", "hit,syscalls:sys_enter_openat"]
    apart, second = ctl.open("stat", *options, "--per-cpu"), ctl.open("stat", *options, "-C", 1)
    probed.do("cpu", 0, "hit", 1, 3, "open", b"/")
    probed.do("cpu", 1, "hit", 1, 4, "open", b"/", "open", b"/")
    counts = apart.stop().of_type("count")
    assert [(each["cpu"], each["value"]) for each in counts if each["value"]] == [
        (0, 3), (1, 4), (0, 1), (1, 2)]
    assert {each["counted_share"] for each in counts} == {1}
    assert list(totals(second.stop()).values()) == [4, 2]


@pytest.mark.skipif(not Path("/sys/bus/event_source/devices/msr").exists(), reason="no msr PMU")
def test_a_pmu_s_events_are_not_scaled_for_time_on_other_cpus(ctl, puppet):
    stream = ctl.open("stat", "-p", puppet.pid, "-A", "-e", "msr/tsc/,msr/event=0,name=ticks/")
    puppet.do("hop", 1, 200)
    counts = stream.stop().of_type("count")
    assert {each["event"] for each in counts} == {"msr/tsc/", "ticks"}
    assert all(each["value"] == each["raw"] for each in counts)
    assert sum(each["value"] for each in counts) > 0


def test_threads_and_children(ctl, puppet):
    helper = puppet.do("new-thread", "new-child", "helper", 0)
    targets = {("-p", puppet.pid): 15, ("-p", puppet.pid, "--no-children"): 3,
               ("-t", helper.tid): 2, ("-p", puppet.pid, "-u", "nobody"): 0}
    streams = {target: ctl.open("stat", *target, "-e", "{syscalls:sys_enter_openat}")
               for target in targets}
    for who, times in (([], 1), (["helper", 0], 2), (["helper", 1], 4), (["fork"], 8)):
        puppet.do(*who, *["open", b"/"] * times)
    assert {target: stream.stop().of_type("count")[0]["value"]
            for target, stream in streams.items()} == targets


def test_intervals_add_up_to_the_total(host, ctl, program):
    worker = Puppet(host, program)
    stream = ctl.open("stat", "-p", worker.pid, "--interval", "20ms", "-e", GETPPID)
    for calls in (10, 200):
        stream.next("count_interval", value=0)
        worker.do("getppid", calls)
        while stream.next("count_interval")["value"] == 0:
            pass
    [listed] = ctl.json("list-streams").records
    assert listed["events"] == [GETPPID]
    worker.exit()
    out = stream.wait()
    intervals, [total] = out.of_type("count_interval"), out.of_type("count")
    assert sum(each["value"] for each in intervals) == total["value"] == 210
    assert sum(each["interval_ns"] for each in intervals) == total["elapsed_ns"]
    assert out.summary["end_reason"] == "target_exited"


def test_it_outlasts_the_removal_of_one_probe(ctl, probed):
    alone, beside = (ctl.open("stat", "-p", probed.pid, "-e", each) for each in ("hit", "hit,cs"))
    probed.do("hit", 1, 4)
    ctl.text("remove-probe", "--force", "hit")
    out = alone.wait()
    assert totals(out) == {"hit": 4} and out.summary["end_reason"] == "probes_removed"
    out = beside.stop()
    assert totals(out)["hit"] == 4 and out.summary["end_reason"] == "cancelled"


def test_what_is_refused(ctl, probed):
    for words, cause in (
            (["-e", "{cs"], "a group reads"), (["-e", "{}"], "empty"), (["-e", ","], "empty"),
            (["-e", "{cs,hit}"], "need no group"), (["-e", "cs:pppp"], "ppp"),
            (["-e", "cs", "--filter", "pid == 1"], "counts by itself"),
            (["--interval", "1ms"], "at least 10 ms"), (["-e", "sched:nothing"], "no probe or"),
            (["-e", f"{GETPPID}:u"], "takes no modifiers"),
            (["-e", f"{GETPPID}/all"], "reaches beyond the target"),
            (["-e", "page-fault"], "did you mean 'page-faults'"),
            (["-e", "uprobe/config1=1/"], "go by their names")):
        assert cause in ctl.refused("stat", "-p", probed.pid, *words), words


def test_events_lists_them_all(ctl):
    listed = {record["name"]: record for record in ctl.json("events").records}
    assert {listed[name]["kind"] for name in ("page-faults", "cycles", "LLC-loads",
                                              "rCODE", "mem:ADDRESS")} == {
        "software", "hardware", "cache", "pmu", "breakpoint"}
    assert [field["name"] for field in listed["page-faults"]["fields"]] == [
        "ip", "period", "address", "mapped_file", "mapped_offset"]
    assert "not_supported" not in listed["cpu-clock"]
    assert ("not_supported" in listed["cycles"]) != has_pmu()
    assert has_pmu() or "not supported: " in ctl.text("events", "cycles").stdout


def test_names_through_libpfm4(host, program):
    ctl = host.start_daemon(wrapper=["env", "LIBPFM_FORCE_PMU=skl"]).ctl
    names = [record["name"] for record in ctl.json("events", "L2_RQSTS.*").records]
    assert "L2_RQSTS.MISS" in names
    out = ctl.json("stat", "-e", "L2_RQSTS.MISS:u,inst_retired.any_p", "--", program, "spin", 1)
    assert list(totals(out)) == ["L2_RQSTS.MISS:u", "inst_retired.any_p"]
    assert has_pmu() or set(totals(out).values()) == {None}


def test_a_user_counts_their_own(host, program):
    with contextlib.closing(Secured(host, "[access]\nown_processes = true")) as secured:
        nobody = secured.ctl()
        counted = totals(nobody.json("stat", "--", program, "fault", 100))
        assert counted["page-faults"] > 100 and "cycles:u" in counted
        for words, cause in ((["-e", "cycles:k", "--", program], "in the kernel"),
                             (["-e", GETPPID, "--", program], "no event that you may"),
                             (["-e", f"{{cs,{GETPPID}}}", "--", program], "bad event"),
                             (["-e", "msr/tsc/", "--", program], "other processes")):
            assert cause in nobody.refused("stat", *words), words


def test_remote_hosts(host, program):
    fleet, worker = Fleet(host), Puppet(host, program)
    addresses = [fleet.start(name)[1] for name in "ab"]
    stream = fleet.ctl(*addresses).open("stat", "-p", worker.pid, "-e", GETPPID)
    worker.do("getppid", 42)
    counts = stream.stop().of_type("count")
    assert {each["host"]: each["value"] for each in counts} == dict.fromkeys(addresses, 42)


def test_the_whole_machine_users_and_new_cgroups(guest):
    ctl, program = guest.start_daemon().ctl, guest.build("counted.c")
    alice = Puppet(guest, program, ["setpriv", "--reuid", 1000])
    streams = [ctl.open("stat", "-e", f"{{{GETPPID}}}", *target) for target in (
        ["-a"], ["-u", "alice"], ["--cgroup", "counted-*"])]
    alice.do("getppid", 1000)
    for name, calls in (("a", 20_000), ("b", 40_000)):
        worker, folder = Puppet(guest, program), f"/sys/fs/cgroup/counted-{name}"
        guest.run("mkdir", folder)
        while "to" not in streams[2].next("gap", reason="cgroup_created"):
            pass
        guest.shell(f"echo {worker.pid} >{folder}/cgroup.procs")
        worker.do("getppid", calls)
        worker.exit()
        guest.run("rmdir", folder)
    everyone, user, cgroups = (totals(stream.stop())[GETPPID] for stream in streams)
    assert everyone >= 61_000 and (user, cgroups) == (1000, 60_000)


def test_a_cpu_that_comes_back(guest):
    online = "/sys/devices/system/cpu/cpu1/online"
    program = guest.build("counted.c")
    stream = guest.start_daemon().ctl.open("stat", "-C", 1, "-e", "syscalls:sys_enter_madvise")
    work = ["taskset", "-c", 1, program, *["fault", 1] * 20]
    guest.run(*work)
    guest.shell(f"echo 0 >{online}; echo 1 >{online}")
    while "to" not in stream.next("gap", reason="cpu_online"):
        pass
    guest.run(*work)
    out = stream.stop()
    assert out.of_type("count")[0]["value"] >= 40 and not out.summary["complete"]
