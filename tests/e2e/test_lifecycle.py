"""Starting and stopping daemons, alone and side by side."""

import ctypes
import os
import signal
import stat
import struct
from pathlib import Path

import pytest

from harness.paths import TRACECTL, TRACERD
from harness.process import wait_until
from harness.puppet import HIT
from harness.tracectl import REFUSED, Tracectl

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def code_of(process_id, program):
    """The executable part of `program` as the process has it in memory."""
    maps = Path(f"/proc/{process_id}/maps").read_text().splitlines()
    [span] = [line.split()[0] for line in maps if "r-xp" in line and line.endswith(str(program))]
    start, end = (int(address, 16) for address in span.split("-"))
    with open(f"/proc/{process_id}/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        return memory.read(end - start)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_clean_stop_ends_streams_and_leaves_nothing(daemon, probed, number):
    stream = daemon.ctl.open("stream", "-p", probed.pid, "hit")
    probed.do("hit", 1, 100)
    assert daemon.definitions()
    daemon.process.send_signal(number)
    assert daemon.process.wait().status == 0
    assert stream.wait(status=None).account == (100, 0, 0)
    assert not daemon.definitions() and not daemon.socket.exists()
    probed.do("hit", 1, 1)
    probed.exit()


def test_a_probe_touches_only_its_target_and_only_while_streamed(host, ctl, probed):
    bystander = host.start_puppet()
    original = code_of(bystander.pid, probed.path)
    assert code_of(probed.pid, probed.path) == original
    stream = ctl.open("stream", "-p", probed.pid, "--no-children", "hit")
    assert code_of(probed.pid, probed.path) != original
    assert code_of(bystander.pid, probed.path) == original
    stream.stop()
    wait_until(lambda: code_of(probed.pid, probed.path) == original, "the breakpoint is removed")


def test_the_next_start_sweeps_up_after_sigkill(host, daemon, probed):
    stream = daemon.ctl.open("stream", "-p", probed.pid, "hit")
    assert daemon.definitions()
    daemon.kill()
    assert stream.wait(status=REFUSED).stderr.startswith("tracectl: ")
    probed.do("hit", 1, 1)
    host.start_daemon()  # on the socket that was left
    wait_until(lambda: not daemon.definitions(), "the abandoned definitions are removed")


def test_daemons_side_by_side(host, daemon, probed):
    definitions = daemon.definitions()
    other = host.probed_daemon(name="other")
    assert other.group != daemon.group and daemon.definitions() == definitions
    streams = [each.ctl.open("stream", "hit") for each in (daemon, other)]
    probed.do("hit", 1, 2)
    assert streams[1].stop().values("n") == [1, 2]
    other.ctl.text("remove-probe", "*")
    other.stop()
    probed.do("hit", 3, 1)
    assert streams[0].stop().values("n") == [1, 2, 3]


def test_a_second_daemon_does_not_take_a_live_socket(host, daemon, probed):
    second = host.run(TRACERD, "--socket", daemon.socket, "--state-dir", "second", status=None)
    assert second.status > 0 and str(daemon.socket) in second.stderr
    assert "hit" in daemon.ctl.text("list-probes").stdout


def test_a_daemon_in_a_container_and_one_outside_respect_each_other(host):
    outside = host.probed_daemon(name="outside")
    kept = outside.definitions()
    # Its own /run would hide a lock file, as its own /proc hides the other's pid.
    inside = host.start_daemon(name="inside", wrapper=[
        "unshare", "--pid", "--net", "--fork", "--kill-child", "--mount-proc",
        "sh", "-c", 'mount -t tmpfs tmpfs /run && exec "$@"', "sh"])
    [pid] = [path.split("/")[2] for path in host.shell(
        rf"grep -lsP '^PPid:\t{inside.process.pid}$' /proc/[0-9]*/status || true").split()]
    ctl = Tracectl(host, inside.socket, wrapper=["nsenter", "--target", pid, "--pid", "--mount"])
    ctl.text("add-probe", "-x", host.puppet_path, HIT)
    kept_inside = inside.definitions()
    host.start_daemon(name="third")
    assert kept and outside.definitions() == kept
    assert kept_inside and inside.definitions() == kept_inside

    out = ctl.json("stream", "hit", "--", host.puppet_path, "hit", 1, 2, "id")
    assert out.values("n") == [1, 2]
    assert f"{out.events[0]['pid']} {out.events[0]['tid']}" in out.stderr.splitlines()
    host.shell(f"kill {pid}")  # unshare does not pass signals on
    inside.stop()


def test_mounting_tracefs_changes_no_other_process(host):
    def tracefs_mounts():
        return [line for line in host.read("/proc/self/mounts").splitlines() if " tracefs " in line]

    before = tracefs_mounts()
    host.probed_daemon()
    assert tracefs_mounts() == before


def test_only_root_can_use_the_socket(host, daemon):
    mode = daemon.socket.stat()
    assert mode.st_uid == 0 and stat.S_IMODE(mode.st_mode) & 0o077 == 0
    command = [*AS_NOBODY, host.install(TRACECTL), "--socket", daemon.socket, "list-probes"]
    error = host.run(*command, status=REFUSED).stderr
    assert str(daemon.socket) in error and ("root" in error or "sudo" in error)
    daemon.socket.chmod(0o666)
    host.run(*command, status=REFUSED)


def test_a_daemon_without_privilege_says_so(host):
    host.shell("mkdir -m 777 open")
    result = host.run(*AS_NOBODY, host.install(TRACERD), "--socket", "open/socket",
                      "--state-dir", "open/state", status=None)
    assert result.status > 0 and "root" in result.stderr


@pytest.mark.parametrize("option, value", [("--ring-size", "lots"), ("--ring-size", "0"),
                                           ("--ring-size", "4096GiB"), ("--log-level", "loud"),
                                           ("--socket", "s" * 200)])
def test_a_bad_option_is_named(host, option, value):
    options = {"--socket": "socket", "--state-dir": "state", option: value}
    result = host.run(TRACERD, *(word for pair in options.items() for word in pair), status=None)
    assert result.status > 0 and (value in result.stderr or option in result.stderr)


def test_a_file_in_the_place_of_the_socket_is_not_deleted(host):
    host.shell("echo precious >socket")
    result = host.run(TRACERD, "--socket", "socket", "--state-dir", "state", status=None)
    assert result.status > 0 and host.read("socket") == "precious\n"


def test_streams_leave_no_descriptors_behind(daemon, probed):
    def perf_descriptors():
        links = Path(f"/proc/{daemon.process.pid}/fd").iterdir()
        return sum("perf_event" in os.path.realpath(link) for link in links)

    idle = perf_descriptors()
    for words in (["-p", probed.pid], ["--with", "cmdline"], ["--filter", "n > 1"]):
        stream = daemon.ctl.open("stream", *words, "hit")
        assert perf_descriptors() > idle
        stream.process.send_signal(signal.SIGKILL)
    wait_until(lambda: perf_descriptors() <= idle, "the perf events are closed")


def test_a_definition_that_is_busy_is_deleted_once_it_is_free(host, daemon, probed):
    [definition] = daemon.definitions()
    event_id = int(host.read_tracefs(f"events/{definition.split()[0].partition(':')[2]}/id"))
    tracepoint, size, perf_event_open = 2, 128, 298
    attributes = struct.pack("IIQ", tracepoint, size, event_id).ljust(size, b"\0")
    counter = ctypes.CDLL(None).syscall(perf_event_open, attributes, probed.pid, -1, -1, 8)
    assert counter >= 0
    daemon.ctl.text("remove-probe", "hit")
    assert daemon.definitions() == [definition]
    os.close(counter)
    wait_until(lambda: not daemon.definitions(), "it is deleted")
