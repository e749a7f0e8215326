"""tracectl syscalls: choosing and counting calls, and who may see them."""

import contextlib
import signal

import pytest

from harness.fleet import Fleet
from harness.secured import NOBODY, Secured
from harness.syscalls import build_scenes, calls, marks


@pytest.fixture
def recorded(host, ctl):
    ctl.text("syscalls", "--record", "paths.rec", "--", build_scenes(host), "paths")
    return lambda *words: ctl.json("syscalls", "-i", "paths.rec", *words)


def test_selections(host, recorded):
    everything = calls(recorded())

    def check(words, wanted):
        out = recorded(*words)
        assert calls(out) == [call for call in everything if wanted(call)] != [], words
        assert out.records[-1]["filtered"] == len(everything) - len(calls(out))

    check(["mkdir,rmdir", "rename*"], lambda call: call["name"] in ("mkdir", "rmdir", "renameat"))
    check(["!mmap"], lambda call: call["name"] != "mmap")
    check(["memory", "!brk"], lambda call: call["name"] in ("mmap", "mprotect", "munmap"))
    check(["%stat"], lambda call: call["name"] == "newfstatat")
    check(["--errno", "ENOENT"], lambda call: call.get("errno") == "ENOENT")
    check(["--errno", "any"], lambda call: "errno" in call)
    check(["--errno", "!any"], lambda call: "errno" not in call)
    check(["--errno", "!enoent,!38"],
          lambda call: call.get("errno", "ENOENT") not in ("ENOENT", "ENOSYS"))
    check(["openat", "--filter", "result > 3"],
          lambda call: call["name"] == "openat" and call["result"] > 3)
    for glob, names in ((f"{host.folder}/dir/o*", ["openat", "lseek", "renameat"]),
                        ("two", ["renameat", "unlink"])):
        assert [call["name"] for call in calls(recorded("--path", glob))] == names
    # These two have no readable path, and the call without a name could be either.
    assert "left out 3 calls" in recorded("rmdir,chroot", "--path", "/*").stderr


def test_the_daemon_selects_slow_calls(host, ctl):
    out = ctl.json("syscalls", "*sleep,tgkill", "--slower-than", "300ms", "--", build_scenes(host),
                   "signals", status=128 + signal.SIGSEGV)
    assert "nanosleep" in [call["name"] for call in calls(out)] and not out.of_type("signal")
    assert all(call["duration_ns"] >= 300_000_000 for call in calls(out))
    assert out.records[-1]["delivered"] == len(calls(out)) and out.records[-1]["filtered"] > 10


def test_summary(ctl, recorded):
    accesses = calls(recorded("access"))
    [total] = recorded("access", "--summary").of_type("syscall_total")
    assert (total["calls"], total["errors"], total["errnos"]) == (2, 2, {"ENOENT": 2})
    assert total["total_ns"] == sum(call["duration_ns"] for call in accesses)
    assert total["max_ns"] == max(call["duration_ns"] for call in accesses)
    text = ctl.text("syscalls", "-i", "paths.rec", "--summary", "--sort", "calls", "--limit", 1)
    heading, row = (line.split() for line in text.stdout.splitlines())
    assert dict(zip(heading, row))["SYSCALL"] == "mmap"


def test_bad_input(host, ctl):
    ctl.text("record", "--output", "other.rec", "sched:sched_process_exec", "--", "true")
    for words, cause in ((["opnat"], "did you mean 'openat'"), (["x*y"], "the classes are"),
                         (["--errno", "ENOEN"], "'ENOENT'"), (["--errno", "0"], "is no error"),
                         (["--sort", "calls"], "need --summary"),
                         (["--summary", "--sort", "x"], "none of"),
                         (["--filter", "nothing == 1"], "no field")):
        assert cause in ctl.refused("syscalls", *words, "--", "touch", "ran"), words
    assert not (host.folder / "ran").exists()
    assert "tracerd:syscall" in ctl.refused("syscalls", "-i", "other.rec")


def test_a_remote_client_gets_the_paths(host):
    fleet = Fleet(host)
    _, address = fleet.start()
    process = host.spawn(build_scenes(host), "earlier")
    process.read_line()
    stream = fleet.ctl(address).open("syscalls", "-p", process.pid, "--path", "a", "--with", "uid")
    process.write(b"\n")
    call = stream.next("syscall")
    assert (call["host"], call["uid"], call["fd_path"]) == (address, 0, f"{host.folder}/a")
    stream.stop()


def test_a_user_sees_the_calls_of_their_own_processes_only(host, puppet):
    program = build_scenes(host)
    host.run("chown", NOBODY, host.folder)
    with contextlib.closing(Secured(host, "[access]\nown_processes = true")) as secured:
        nobody = secured.ctl()
        assert marks(nobody.json("syscalls", "--", program, "paths"))[1] == f"{host.folder}/dir/one"
        faults = nobody.json("syscalls", "--faults", "--", program, "faults").of_type("fault")
        assert "touch" in {fault.get("function") for fault in faults}
        assert all(int(fault["ip"], 16) < 1 << 63 for fault in faults)
        assert "could ptrace" in nobody.refused("syscalls", "-p", puppet.pid)
