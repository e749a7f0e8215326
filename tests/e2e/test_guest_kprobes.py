"""Probes in the kernel, on Debian's own kernels."""

import pytest

from guest.kernels import find_kernel
from harness.process import wait_until
from harness.tracectl import Tracectl

DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=7771", "count=9"]


def test_nine_reads_without_a_daemon(guest):
    out = Tracectl(guest).json("trace", "rd=vfs_read n=%dx:u64", "--", *DD)
    assert out.values("n").count(7771) == 9
    assert {event["comm"] for event in out.events} == {"dd"}
    assert guest.definitions() == []


def test_a_glob_leaves_out_what_the_kernel_refuses(guest_6_1):
    # Two of these lack ftrace's hook, which only the kernel's debug file would show.
    ctl = guest_6_1.start_daemon().ctl
    each = ctl.json("add-probe", "vfs_set_acl_prep*").of_type("probe")
    assert [probe["name"] for probe in each] == ["vfs_set_acl_prepare"]
    assert any("left out 2 " in note and "_kgid" in note for note in each[0]["notes"])
    (one,) = ctl.json("add-probe", "all=vfs_set_acl_prep*%return").of_type("probe")
    assert (len(one["sites"]), len(one["uncovered"])) == (1, 2)
    assert "the kernel refused" in ctl.refused("add-probe", "vfs_set_acl_prepare_kgid")


def test_a_kprobe_made_by_hand_survives(guest):
    guest.shell("echo 'p:mine/rd vfs_read' >>/sys/kernel/tracing/kprobe_events")
    try:
        daemon = guest.start_daemon()
        daemon.ctl.text("add-probe", "rd=vfs_read n=%dx:u64")
        daemon.ctl.text("remove-probe", "*")
        daemon.ctl.text("add-probe", "wr=vfs_write")
        daemon.kill()
        assert daemon.definitions()
        guest.start_daemon().stop()
        assert guest.definitions() == ["p:mine/rd vfs_read"]
    finally:
        guest.shell("echo '-:mine/rd' >>/sys/kernel/tracing/kprobe_events")


def test_returns_have_values_entry_parameters_and_durations(guest):
    out = guest.start_daemon().ctl.json(
        "trace", "done=vfs_read%return r=$retval count took=$duration", "r:old,vfs_read,$rv",
        "--", *DD)
    reads = [event["fields"] for event in out.events
             if event["probe"] == "done" and event["fields"]["count"] == 7771]
    assert [read["r"] for read in reads] == [7771] * 9 and all(read["took"] > 0 for read in reads)
    assert [list(event["fields"].values()) for event in out.events
            if event["probe"] == "old"].count([7771]) == 9


def test_missed_returns_are_reported(guest):
    """The kernel can hold at most 4096 pending returns for one probe."""
    ctl, puppet = guest.start_daemon("--ring-size", "1MiB").ctl, guest.start_puppet()
    ctl.text("add-probe", "woke=__x64_sys_readv%return r=$retval")
    for sleepers, missed in ((100, 0), (4200, 104)):
        stream = ctl.open("stream", "--budget", "off", "-p", puppet.pid, "woke")
        puppet.do("block", sleepers)
        out = stream.stop()
        assert out.account == (sleepers - missed, 0, 0) and not out.of_type("gap")
        assert out.values("r") == [1] * (sleepers - missed)
        assert (out.summary.get("missed", 0), out.summary["complete"]) == (missed, missed == 0)


def test_parameters_and_members_from_btf(guest):
    guest.shell("echo hello >greeting")
    out = guest.start_daemon().ctl.json(
        "trace", "vfs_read name=file->f_path.dentry->d_name.name:string count",
        "--", "dd", "if=greeting", "of=/dev/null", "bs=7771")
    fields = [event["fields"] for event in out.events]
    assert fields.count({"name": "greeting", "count": 7771}) == 2
    assert "libc.so.6" in out.values("name")


def test_what_the_kernel_cannot_probe_is_refused_whole(guest):
    daemon = guest.start_daemon()
    assert "vfs_read" in daemon.ctl.refused("add-probe", "vfs_raed").partition("did you mean")[2]
    for spec in ("do_int3", "vfs_read+6"):  # on the kernel's blacklist, and inside an instruction
        assert spec.partition("+")[0] in daemon.ctl.refused("add-probe", "fine=vfs_write", spec)
    daemon.ctl.refused("stream", "fine")
    wait_until(lambda: not daemon.definitions(), "the definitions are removed")


def test_no_text_adds_a_command_to_tracefs(guest_6_1):
    daemon = guest_6_1.start_daemon()
    extra = "p:extra/extra vfs_write"
    for spec in (f"a=vfs_read\n{extra}", f"b=vfs_read x=%di\n{extra}",
                 f'c=vfs_read x=\\"\n{extra}\n"', f"d=vfs_read x=+0(%di):u8\r{extra}",
                 f"e\n{extra}\n=vfs_read", "f=vfs_read x=%di#", "g/h=vfs_read"):
        daemon.ctl.text("add-probe", spec, status=None)
    program = guest_6_1.install(guest_6_1.puppet_path, "x\np:extra vfs_write\n")
    daemon.ctl.text("add-probe", "-x", program, "hit n")
    assert guest_6_1.definitions() == daemon.definitions()
    assert not any("vfs_write" in line for line in daemon.definitions())


@pytest.fixture
def kernel_source(guest_6_1):
    """The one file that is needed, where Debian's source package unpacks."""
    source = guest_6_1.kernel.source("fs/namei.c")
    guest_6_1.shell("mount -t tmpfs tmpfs /usr/src && "
                    f"install -D {source} /usr/src/linux-source-6.1/fs/namei.c")
    yield source.read_text().splitlines()
    guest_6_1.run("umount", "/usr/src")


def test_a_line_of_the_kernel_by_number_and_by_text(guest_6_1, kernel_source):
    # The line is 72 today, but moves when Debian updates its kernel.
    start = next(i for i, line in enumerate(kernel_source) if line.startswith("getname_flags("))
    line = kernel_source.index("\tresult->uptr = filename;", start) - start
    guest_6_1.shell("touch one 'two words'")
    out = guest_6_1.start_daemon().ctl.json(
        "trace", "-k", guest_6_1.kernel.vmlinux,
        f"vfs_getname=getname_flags:{line} pathname=result->name:string",
        "by_text=getname_flags;*uptr*=*filename* pathname=result->name:string",
        "--", "cat", "one", "two words")
    paths = out.values("pathname", "vfs_getname")
    named = [path for path in paths if path]  # fstat() passes an empty path
    assert named[-2:] == ["one", "two words"] and "/etc/ld.so.cache" in paths
    assert out.values("pathname", "by_text") == paths


def test_a_function_of_a_module(guest_6_1):
    kernel = guest_6_1.kernel
    guest_6_1.run("modprobe", "-d", kernel.root, "cpuid")
    ctl = guest_6_1.start_daemon().ctl
    for module in ("cpuid", kernel.module_debug_file):
        out = ctl.json("trace", "-m", module, "cpuid_read count", "--",
                       "dd", "if=/dev/cpu/0/cpuid", "of=/dev/null", "bs=48", "count=2")
        assert out.values("count") == [48, 48]


@pytest.mark.parametrize("guest", ["6.12"], indirect=True)
def test_debug_data_of_another_build_is_never_armed(guest):
    other = find_kernel("6.1").vmlinux
    assert "build" in guest.start_daemon().ctl.refused("add-probe", "-k", other, "vfs_read count")
