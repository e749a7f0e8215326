"""Tracepoints are decoded from their format files."""

import errno
import re


def test_integers_keep_their_sign(ctl, puppet):
    stream = ctl.open("stream", "-p", puppet.pid, "syscalls:sys_exit_openat")
    puppet.do("open", b"/no/such/file")
    assert stream.stop().values("ret") == [-errno.ENOENT]


def test_an_array_is_a_list(ctl, puppet):
    stream = ctl.open("stream", "-p", puppet.pid, "--filter", "id == 0", "raw_syscalls:sys_enter")
    puppet.do("read", 7771)
    arguments = stream.stop().values("args")
    assert {len(each) for each in arguments} == {6}
    assert [each[2] for each in arguments].count(7771) == 1


def test_strings_in_place_and_behind_a_locator(ctl, puppet):
    stream = ctl.open("stream", "-p", puppet.pid, "task:task_rename", "sched:sched_process_exec")
    child = puppet.do("name", b"fifteen letters", "exec")
    out = stream.stop()
    assert out.values("oldcomm", "task:task_rename") == ["puppet", "fifteen letters"]
    assert out.values("newcomm", "task:task_rename") == ["fifteen letters", "puppet"]
    assert out.values("filename", "sched:sched_process_exec") == [str(puppet.path)]
    assert out.values("pid", "sched:sched_process_exec") == [child.pid]


def test_text_names_kernel_addresses_and_flags(ctl):
    text = ctl.text("stream", "timer:hrtimer_start", "kmem:kmem_cache_alloc",
                    "sched:sched_switch", "--", "sleep", "0.01").stdout
    assert re.search(r"timer:hrtimer_start.* function=hrtimer_wakeup\b", text), text
    assert re.search(r"sched:sched_switch.* prev_state=S\b", text), text
    assert re.search(r" call_site=[a-z_][\w.]+\+0x[0-9a-f]+ .*gfp_flags=GFP_KERNEL\b", text), text


def test_only_a_glob_with_a_colon_matches_tracepoints(ctl, probed):
    only_probes = ctl.open("stream", "-p", probed.pid, "*")
    opens = ctl.open("stream", "-p", probed.pid, "syscalls:sys_e*_openat")
    probed.do("open", b"/", "hit", 1, 1)
    assert [event["probe"] for event in only_probes.stop().events] == ["hit"]
    assert [event["probe"] for event in opens.stop().events] == [
        "syscalls:sys_enter_openat", "syscalls:sys_exit_openat"]


def test_every_tracepoint_of_the_kernel_is_listed_with_fields(host, api):
    offered = {name for name in host.read_tracefs("available_events").split()
               if not name.startswith("tracerd_")}
    listed = {event.name: event for event in api.call("ListEvents", globs=["*:*"]).events}
    assert offered <= listed.keys()
    assert [field.name for field in listed["syscalls:sys_enter_read"].fields][-3:] == [
        "fd", "buf", "count"]
