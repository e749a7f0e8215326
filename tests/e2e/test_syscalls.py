"""tracectl syscalls: what it shows of known calls. The guests capture paths in another way."""

import base64
import collections
import errno
import re
import signal
import tempfile
from pathlib import Path

import pytest

from harness.process import wait_until
from harness.syscalls import build_scenes, calls, has_string_fields, marks
from harness.tracectl import Output

HEADERS = Path("/usr/include/linux")


def check_descriptors(bench, ctl):
    program = build_scenes(bench)
    out = ctl.json("syscalls", "--", program, "descriptors")
    a, b, other = (f"{bench.folder}/{name}" for name in ("a", "b", "other"))
    assert marks(out) == {1: a, 2: b, 3: a, 4: b, 5: a, 6: other, 7: None, 9: None,
                          8: "anon_inode:[eventfd]", 20: b, 21: None, 22: a, 23: b}
    first, second = calls(out, "execve")
    assert calls(out)[0] == first and calls(out)[-1]["name"] == "exit_group"
    for call in first, second:
        assert (call["file"], call["result"]) == (str(program), 0) and call["duration_ns"] > 0
    assert all(call["result"] > 0 for call in calls(out, "clone") + calls(out, "clone3"))
    assert out.records[-1]["complete"]


def check_paths(bench, ctl, by_string_fields=False):
    out = ctl.json("syscalls", "--", build_scenes(bench), "paths")
    here = str(bench.folder)
    one, long, hostile = [call for call in calls(out, "openat") if "O_CREAT" in call["args"][2]][:3]
    assert one["args"] == [f"3<{here}/dir>", '"./one"', "O_WRONLY|O_CREAT|O_TRUNC", "0600"]
    assert one["file"] == one["result_path"] == marks(out)[1] == f"{here}/dir/one"
    if by_string_fields:
        assert ("x" * 200).startswith(long["path"]) and len(long["path"]) > 50
        assert {"path", "file", "result_path"} <= set(long["truncated"])
    else:
        assert marks(out)[2] == f"{here}/{'x' * 200}" and "truncated" not in long
        assert base64.b64decode(hostile["raw"]["path"]) == b"bad\n\x1b\xff>"

    rename, link, access = (calls(out, name)[-1] for name in ("renameat", "symlink", "access"))
    assert (rename["file"], rename["file2"]) == (f"{here}/dir/one", f"{here}/two")
    assert (link["path"], link["file"]) == ("nowhere", f"{here}/link")
    assert access["args"] == ['"../absent"', "R_OK|X_OK"]
    assert (access["file"], access["result"], access["errno"]) == (f"{here}/absent", -1, "ENOENT")
    for name, argument in ("rmdir", "NULL"), ("chroot", "<missing:"):
        [call] = calls(out, name)
        assert call["errno"] == "EFAULT" and "path" not in call and "path" in call["missing"]
        assert call["args"][0].startswith((argument, "<missing:unreadable>"))
    assert calls(out, "mkdir")[-1]["file"] == f"{here}/dir/untouched"
    assert calls(out, "readlink")[-1].get("path") in ("../link", None)
    if not out.of_type("notice"):
        assert calls(out, "newfstatat")[-1]["file"] == f"{here}/dir/page"
    [unknown] = calls(out, "syscall_999")
    assert unknown["errno"] == "ENOSYS" and unknown["args"] == [hex(n) for n in range(1, 7)]


def check_each_kind_of_path(bench, ctl):
    out = ctl.json("syscalls", "--path", "/no/*", "--", build_scenes(bench), "absent")
    assert [call["path"] for call in calls(out)] == ["/no/such"] * 23, [
        call["name"] for call in calls(out)]
    assert [call["path2"] for call in calls(out)[-2:]] == ["/no/other"] * 2


def check_sockets(bench, ctl):
    out = ctl.json("syscalls", "--", build_scenes(bench), "sockets")
    server, client = (f"127.0.0.1:{port}" for port in out.stderr.split())
    shown = marks(out)
    assert shown[1] in (f"TCP:[->{server}]", f"TCP:[{client}->{server}]")
    assert shown[2] == f"TCP:[{server}->{client}]" and shown[3].startswith("pipe")
    assert [call["socket_address"] for call in calls(out, "connect")] == [server, "absent.sock"]
    assert calls(out, "socket")[1]["args"] == ["AF_INET", "SOCK_STREAM|SOCK_CLOEXEC", "0"]


def start_earlier(bench):
    """Gives the process once it waits for a line, and how its connection is to be shown."""
    process = bench.spawn(build_scenes(bench), "earlier")
    server, client = process.read_line().decode().split()
    wait_until(lambda: bench.read(f"/proc/{process.pid}/syscall").startswith("0 "), "it reads")
    return process, f"TCP:[127.0.0.1:{client}->127.0.0.1:{server}]"


def step(process, word=""):
    process.write(f"{word}\n".encode())
    assert process.read_line() == b"done"


def check_earlier(bench, ctl, *target):
    process, connection = start_earlier(bench)
    stream = ctl.open("syscalls", "--budget", "off", *(word(process) for word in target))
    step(process)
    out = stream.stop()
    assert marks(out) == {1: f"{bench.folder}/a", 2: connection}
    assert calls(out, "access")[0]["file"] == f"{bench.folder}/dir/absent"
    blocked = calls(out)[0]
    assert blocked["name"] == "read" and blocked["args"][0].startswith("0<pipe:[")
    assert blocked["missing"] == {"duration_ns": "entry_not_seen"}


SCENES = [check_descriptors, check_paths, check_each_kind_of_path, check_sockets]


@pytest.mark.parametrize("check", SCENES)
def test_scene(host, ctl, check):
    check(host, ctl)


def test_a_copy_may_follow_its_call_s_exit(host, ctl, puppet):
    # The kernel runs a tracepoint's users in the order in which they came.
    other = ctl.open("stream", "-p", puppet.pid, "raw_syscalls:sys_exit")
    check_paths(host, ctl)
    check_sockets(host, ctl)
    other.stop()


def test_scenes_in_a_guest(guest):
    ctl = guest.start_daemon().ctl
    for check in SCENES:
        check(guest, ctl)
    check_earlier(guest, ctl, lambda process: f"--filter=pid == {process.pid}")


def start_without_bpf(bench, error):
    return bench.start_daemon(wrapper=[bench.build("without_bpf.c"), error]).ctl


def check_without_bpf(bench):
    ctl = start_without_bpf(bench, errno.EPERM)
    out = ctl.json("syscalls", "--", build_scenes(bench), "sockets")
    [notice] = out.of_type("notice")
    assert notice["code"] == "no_bpf" and "bpf.conf" in notice["message"]
    assert "socket_address" in calls(out, "connect")[0]["missing"]
    if "neither kprobes nor string fields" in notice["message"]:
        assert all("path" in call["missing"] for call in calls(out, "openat"))
    else:
        check_paths(bench, ctl, has_string_fields(bench))


def test_where_bpf_is_forbidden(host):
    check_without_bpf(host)


def test_where_bpf_is_forbidden_in_a_guest(guest):
    check_without_bpf(guest)


def test_a_kernel_with_no_way_to_capture_paths_is_named(host):
    if has_string_fields(host) or "kprobe_events" in host.read_tracefs("README"):
        pytest.skip("this kernel has a way that needs no BPF")
    error = start_without_bpf(host, errno.ENOSYS).refused("syscalls", "--", "true")
    assert "CONFIG_KPROBE_EVENTS" in error and "CONFIG_BPF_EVENTS" in error


def test_a_cgroup_is_a_target(guest_6_1):
    cgroup = Path("/sys/fs/cgroup", guest_6_1.folder.name)
    guest_6_1.run("mkdir", cgroup)

    def move(process):
        guest_6_1.shell(f"echo {process.pid} >{cgroup}/cgroup.procs")
        return f"--cgroup={cgroup}"

    check_earlier(guest_6_1, guest_6_1.start_daemon().ctl, move)


def test_what_was_open_before(host, ctl):
    check_earlier(host, ctl, lambda process: f"--pid={process.pid}")


def test_one_thread_sees_what_the_others_close(host, ctl):
    process, _ = start_earlier(host)
    stream = ctl.open("syscalls", "-t", process.pid)
    step(process, "thread")
    out = stream.stop()
    assert marks(out)[1] == f"{host.folder}/dir/other"
    assert {call["tid"] for call in calls(out)} == {process.pid} and not calls(out, "close")


def test_after_a_loss_a_path_is_right_or_missing(host):
    daemon = host.start_daemon("--ring-size", "64KiB")
    process, _ = start_earlier(host)
    stream = daemon.ctl.open("syscalls", "-p", process.pid, "--budget", "off", "lseek")
    host.freeze(daemon.process)
    step(process, "flood")  # whose end, which replaces the descriptor, is lost
    daemon.process.send_signal(signal.SIGCONT)
    stream.next("lost")

    def path_shown():
        step(process)
        return stream.next("syscall", errno="ESPIPE") and marks_so_far(stream).get(1)

    assert wait_until(path_shown, "the path is learned again") == f"{host.folder}/dir/other"
    out = stream.stop()
    assert f"{host.folder}/a" not in {call.get("fd_path") for call in calls(out)}
    assert not out.records[-1]["complete"] and "incomplete" in out.stderr


def marks_so_far(stream):
    result = stream.process.so_far()
    result.raw_stdout = result.raw_stdout[:result.raw_stdout.rfind(b"\n")]
    return marks(Output(**vars(result)))


def test_tar_has_the_counts_of_strace_and_the_path_of_each_header(host, ctl):
    tar = ["tar", "-cf", "linux.tar", "-C", HEADERS.parent, HEADERS.name]
    host.run("strace", "-f", "-o", "strace.log", *tar)
    expected = collections.Counter(re.findall(r"^\d+ +(\w+)\(", host.read("strace.log"), re.M))
    out = ctl.json("syscalls", "--record", "tar.rec", "--", *tar)
    counts = collections.Counter(call["name"] for call in calls(out))
    for name in "openat", "read", "write", "close", "newfstatat", "getdents64":
        assert counts[name] == expected[name] > 0, name
    read = collections.Counter()
    for call in calls(out, "read"):
        read[call["fd_path"]] += call["result"]
    sizes = {str(path): path.stat().st_size for path in HEADERS.rglob("*")
             if path.is_file() and not path.is_symlink()}
    assert len(sizes) > 500 and {path: read[path] for path in sizes} == sizes

    assert calls(ctl.json("syscalls", "-i", "tar.rec")) == calls(out)
    totals = ctl.json("syscalls", "-i", "tar.rec", "--summary").of_type("syscall_total")
    assert {total["name"]: total["calls"] for total in totals} == counts


def test_text(host, ctl):
    (host.folder / "hosts").write_text("x" * 174)
    text = ctl.text("syscalls", "--output", "/dev/stderr", "--", "cat", "hosts").stderr
    here = re.escape(str(host.folder))
    for line in (rf'openat\(AT_FDCWD<{here}>, "hosts", O_RDONLY\) = 3<{here}/hosts> <0\.\d{{6}}>',
                 rf"read\(3<{here}/hosts>, 0x\w+, \d+\) = 174 <\d\.\d{{6}}>",
                 r'access\("/etc/ld.so.preload", R_OK\) = -1 ENOENT \(No such file or .*',
                 r"exit_group\(0\) = \?"):
        assert re.search(rf"^ +cat +\d+ \[\d+\] +\d+\.\d+: {line}$", text, re.M), (line, text)
    text = ctl.text("syscalls", "--", build_scenes(host), "paths").stdout
    assert r'"bad\n\x1b\xff>"' in text and r"/bad\n\x1b\xff\x3e>" in text and "\x1b" not in text


def test_signals(host, ctl):
    out = ctl.json("syscalls", "--", build_scenes(host), "signals", status=128 + signal.SIGSEGV)
    assert [(one["signal"], one["code"]) for one in out.of_type("signal")] == [
        ("SIGUSR1", "SI_TKILL"), ("SIGSEGV", "SEGV_MAPERR")]
    assert calls(out, "tgkill")[0]["args"][2] == "SIGUSR1" and len(calls(out, "rt_sigreturn")) == 1


def test_faults(host, ctl):
    # The test's own folder may be in memory, where no fault is major.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        out = ctl.json("syscalls", "--faults", "mmap", "--record", "faults.rec", "--", "env", "-C",
                       folder, build_scenes(host), "faults")
    touches = [(fault["kind"], fault.get("file"), fault.get("offset"))
               for fault in out.of_type("fault") if fault.get("function") == "touch"]
    assert touches == [("minor", f"{folder}/mapped", 4 * 4096 + 5),
                       ("major", f"{folder}/mapped", 44 * 4096 + 7), ("minor", None, None)]
    text = ctl.text("syscalls", "--faults", "-i", "faults.rec").stdout
    assert re.search(rf": major fault in touch at 0x\w+007<{folder}/mapped> offset 0x2c007\n", text)


def test_a_32_bit_program_s_calls_are_not_misnamed(host, ctl):
    program = host.build("syscalls_32.S", "-m32", "-nostdlib", "-static")
    out = ctl.json("syscalls", "--", program)
    assert [call["name"] for call in calls(out)] == ["execve", "syscall_20", "syscall_1"]
