"""Stacks on Debian's own kernels: kernel probes, the whole machine, and overlay file systems."""

import re

from harness.process import wait_until
from harness.stacks import build_callers, functions, up_to_main


def test_each_kind_of_event(guest):
    program = build_callers(guest, "-O0", "-fcf-protection=none")
    ctl = guest.start_daemon().ctl
    out = ctl.json("trace", "--stack", "in=__x64_sys_lseek", "out=__x64_sys_lseek%return",
                   "page-faults", "back=descend%return", "leaf n", "--", program, "seek", 1,
                   "descend", 1, "alternate", 20)
    of = {name: [event for event in out.events if event["probe"] == name]
          for name in ("in", "out", "page-faults", "back", "leaf")}
    assert "stacks_dropped" not in out.summary, out.of_type("notice")
    for event in of["in"][-1], of["out"][-1]:
        kernel = functions(event, kernel=True)
        assert kernel[:1] == ["__x64_sys_lseek"] and "do_syscall_64" in kernel[1:3], event
        assert re.fullmatch(r"main;seeker;\w*lseek\w*", up_to_main(event))
    assert [up_to_main(event) for event in of["back"]] == ["main;descend;descend", "main;descend"]
    assert [up_to_main(event) for event in of["leaf"]] == [
        "main;descend;descend;leaf", *["main;even;leaf", "main;odd;leaf"] * 10]
    assert any(len(functions(event)) > 3 for event in of["page-faults"])


def test_a_wakeup_has_its_waker_s_stack(guest):
    program = build_callers(guest)
    process = guest.spawn(program, "wait", 1, "wait", 1, "wait", 1)
    process.read_line()
    stream = guest.start_daemon().ctl.open("stream", "--stack", "-p", process.pid,
                                           "sched:sched_waking")
    for _ in range(2):
        process.write(b"\n")
        process.read_line()
    out = stream.stop()
    assert out.events and "stacks_dropped" not in out.summary
    assert all("try_to_wake_up" in functions(event, kernel=True) for event in out.events)
    assert all(woken > 0 for woken in out.values("pid")) and set(out.values("target_cpu")) <= {0, 1}


def test_the_whole_machine_with_a_program_on_an_overlay(guest):
    guest.run("modprobe", "-d", guest.kernel.root, "overlay")
    guest.shell("mkdir lower upper work merged")
    build_callers(guest, name="lower/callers")
    stream = guest.start_daemon().ctl.open("stream", "--stack", "--budget", "off", "--filter",
                                           "offset == 4242", "syscalls:sys_enter_lseek")
    inside = guest.spawn("unshare", "--mount", "sh", "-ec",
                         "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none "
                         "merged; merged/callers seek 1; merged/callers seek 1 wait 1")
    events = stream.take(2)
    inside.close_stdin()
    assert all(up_to_main(event).startswith("main;seeker;") for event in events)
    stream.stop()


def test_the_kernel_s_debug_file_gives_lines(guest_6_1):
    guest = guest_6_1
    folder = "/usr/lib/debug/boot"
    script = (f"mount -t tmpfs none /usr/lib/debug; mkdir {folder}; "
              f'ln -s {guest.kernel.vmlinux} {folder}/vmlinux-$(uname -r); exec "$@"')
    daemon = guest.start_daemon(wrapper=["unshare", "--mount", "sh", "-ec", script, "sh"])
    program = build_callers(guest)

    def named_event():  # a guest may take longer over that file than a batch waits for its names
        last = daemon.ctl.json("trace", "--stack", "raw_syscalls:sys_enter", "--",
                               program, "seek", 1).events[-1]
        return last.get("stack_cut") != "dropped" and last
    event = wait_until(named_event, "the worker has read the debug file")
    [frame] = [frame for frame in event["stack"] if frame.get("function") == "do_syscall_64"]
    assert frame["file"].endswith("arch/x86/entry/common.c") and frame["line"] > 0
    assert any(frame.get("kernel") and frame.get("inlined") for frame in event["stack"])
