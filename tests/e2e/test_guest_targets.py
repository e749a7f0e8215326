"""Targets and events that concern the whole machine, on Debian's own kernels."""

import contextlib
import signal

# On emulated CPUs, the reads that are filtered could be enough for the overhead guard to pause it.
READS = ["--budget", "off", "--filter", "count > 7000 && count < 7100", "syscalls:sys_enter_read"]


def in_cgroup(guest, path):
    """A wrapper that runs a command in a new cgroup."""
    guest.run("mkdir", "-p", f"/sys/fs/cgroup/{path}")
    return ["sh", "-c", f'echo $$ >/sys/fs/cgroup/{path}/cgroup.procs && exec "$@"', "sh"]


def check_targets(ctl, expected, work):
    """`expected` maps a target to the sizes, less 7000, of the reads that it must see."""
    streams = {target: ctl.open("stream", *target.split(), *READS) for target in expected}
    work()
    assert {target: [size - 7000 for size in stream.stop().values("count")]
            for target, stream in streams.items()} == expected


def test_all_users_and_cpus(guest):
    root, alice = guest.start_puppet(), guest.start_puppet()
    alice.do("uid", 1000)

    def work():
        root.do("cpu", 0, "read", 7001, "cpu", 1, "read", 7002)
        alice.do("cpu", 0, "read", 7003, "cpu", 1, "exec", "read", 7004)
        root.do("fork", "uid", 65534, "read", 7005)

    check_targets(guest.start_daemon().ctl, {
        "-a": [1, 2, 3, 4, 5], "-u alice": [3, 4], "-u root -u 65534": [1, 2, 5], "-C 0": [1, 3],
        "-C 0-1": [1, 2, 3, 4, 5], "-u alice -C 1": [4]}, work)


def test_cgroups_and_units(guest):
    puppets = [guest.start_puppet(in_cgroup(guest, path)) for path in (
        "system.slice/web.service", "system.slice/web.service/worker", "system.slice/db.service",
        "other")]
    newcomer = in_cgroup(guest, "system.slice/db.service")

    def work():
        for i, puppet in enumerate(puppets):
            puppet.do("read", 7001 + i)
        guest.run(*newcomer, guest.puppet_path, "fork", "read", 7005)

    check_targets(guest.start_daemon().ctl, {
        "--unit web": [1, 2], "--unit db.service --cgroup /sys/fs/cgroup/other": [3, 4, 5],
        "--cgroup system.slice/web.service/worker": [2],
        "--cgroup /system.slice --unit web": [1, 2, 3, 5]}, work)


def test_a_unit_is_followed_through_a_restart(guest):
    path = "system.slice/restarts.service"
    before = guest.start_puppet(in_cgroup(guest, path))
    stream = guest.probed_daemon().ctl.open("stream", "--unit", "restarts", "hit")
    before.do("hit", 1, 1)
    before.exit()
    guest.run("rmdir", f"/sys/fs/cgroup/{path}")
    after = guest.start_puppet(in_cgroup(guest, path))
    wait_for_gap_to_close(stream)
    after.do("hit", 2, 1)
    assert stream.stop().values("n") == [1, 2]


def test_a_system_wide_stream_does_not_feed_on_itself(guest):
    daemon, puppet = guest.start_daemon(), guest.start_puppet()
    stream = daemon.ctl.open("stream", "syscalls:sys_enter_sendmsg", "syscalls:sys_enter_recvmsg",
                             "syscalls:sys_enter_sched_setaffinity")
    for _ in range(3):
        puppet.do("cpu", 0)
        stream.next(pid=puppet.pid)
    assert {event["pid"] for event in stream.stop().events} == {puppet.pid}


def test_short_lived_children_do_not_take_the_probe_with_them(guest):
    """Before 6.12 the kernel can remove a parent's breakpoint when its child exits."""
    ctl, puppet, stranger = guest.probed_daemon().ctl, guest.start_puppet(), guest.start_puppet()
    puppet.do("cpu", 0)
    stream = ctl.open("stream", "-p", puppet.pid, "hit")
    ways = [["fork"], [], ["exec"], [], ["thread"], ["fork", "fork"]] * 10
    for n, way in enumerate(ways):
        puppet.do(*way, "hit", n, 1)
    stranger.do("hit", 1000, 1)
    out = stream.stop()
    assert out.values("n") == list(range(len(ways))) and out.account == (len(ways), 0, 0)

    script = f"for n in $(seq 1 2 40); do {puppet.path} hit $n 1 fork hit $((n + 1)) 1; done"
    assert ctl.json("stream", "hit", "--", "sh", "-c", script).values("n") == list(range(1, 41))


def test_order_details_and_exact_loss(guest):
    daemon, puppet = guest.probed_daemon("--ring-size", "64KiB"), guest.start_puppet()
    stream = daemon.ctl.open("stream", "--budget", "off", "-p", puppet.pid,
                             "--with", "uid,exe,cmdline", "hit")
    guest.freeze(daemon.process)
    puppet.do("fork", "uid", 1000, "exec", "hop", 1, 100)
    puppet.do("fork", "hit", 101, 2900)
    daemon.process.send_signal(signal.SIGCONT)
    out = stream.stop()
    assert out.values("n")[:100] == list(range(1, 101))
    assert out.summary["lost"] > 0 and sum(out.account) == 3000
    assert [out.events[0][key] for key in ("uid", "exe", "cmdline")] == [
        1000, str(puppet.path), [str(puppet.path), "hop", "1", "100", "id"]]


def wait_for_gap_to_close(stream):
    while "to" not in stream.next("gap"):
        pass


@contextlib.contextmanager
def cpu_1_offline(guest):
    guest.shell("echo 0 >/sys/devices/system/cpu/cpu1/online")
    try:
        yield
    finally:
        guest.shell("echo 1 >/sys/devices/system/cpu/cpu1/online")


def test_cpus_that_come_and_go(guest):
    puppet = guest.start_puppet()
    with cpu_1_offline(guest):
        ctl = guest.probed_daemon().ctl
        streams = [ctl.open("stream", *target, "hit") for target in (["-a"], ["-p", puppet.pid])]
        puppet.do("hit", 1, 1)
    wait_for_gap_to_close(streams[0])  # a task's own events are in place already
    puppet.do("cpu", 1, "hit", 2, 1, "cpu", 0)
    with cpu_1_offline(guest):
        puppet.do("hit", 3, 1)
    wait_for_gap_to_close(streams[0])
    puppet.do("cpu", 1, "hit", 4, 1)
    for stream in streams:
        assert [(event["fields"]["n"], event["cpu"]) for event in stream.stop().events] == [
            (1, 0), (2, 1), (3, 0), (4, 1)]
