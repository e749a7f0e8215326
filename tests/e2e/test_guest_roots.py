"""Targets of cgroups that come and go, each with a root of its own."""

import itertools
import signal

from harness.containers import (PROGRAM, Container, await_coverage, id_of, start_in_docker,
                                start_in_pod)

STEP = "step value=job->value"


def test_each_container_is_probed_in_its_own_file(guest):
    guest.run("modprobe", "-d", guest.kernel.root, "overlay")
    daemon = guest.start_daemon()
    first, twin, stranger = (Container(guest, name, 1) for name in ("web-1", "web-2", "db"))
    stream = daemon.ctl.open("trace", "--unit", "web-*.scope", "-x", PROGRAM, STEP)
    idle = {first.call(0)}
    printed = [first.call(1), twin.call(2)]
    stranger.call(3)
    first.remove()
    later = Container(guest, "web-3", 2)
    idle.add(later.call(0))
    await_coverage(stream, later)
    printed += [later.call(4), twin.call(5)]
    out = stream.stop()
    assert [value for value in out.values("value") if value not in idle] == printed
    assert "cgroup_created" in {gap["reason"] for gap in out.of_type("gap")}
    for container in twin, later, stranger:
        container.remove()


def test_a_target_and_a_file_that_do_not_exist_yet(guest):
    guest.run("modprobe", "-d", guest.kernel.root, "overlay")
    ctl = guest.start_daemon().ctl
    ctl.text("add-probe", "--persist", "-x", PROGRAM, STEP)
    assert "--wait" in ctl.refused("stream", "--unit", "soon.scope", "step")
    streams = [ctl.open("stream", *target, "step") for target in (
        ["--unit", "soon.scope", "--wait"], ["--cgroup", "machine.slice/so*"])]
    container = Container(guest, "soon", 3)
    for stream in streams:
        await_coverage(stream, container)
    value = container.call(9)
    for stream in streams:
        out = stream.stop()
        assert out.values("value").count(value) == 1
        assert "no_match" in {notice["code"] for notice in out.of_type("notice")}
    container.remove()


def test_a_containers_id_also_stands_for_the_one_that_replaces_it(guest_6_1):
    guest = guest_6_1
    guest.run("modprobe", "-d", guest.kernel.root, "overlay")
    ctl = guest.start_daemon().ctl
    first, stranger = start_in_docker(guest, "shop", 1), start_in_docker(guest, "till", 1)
    assert "did you mean 'shop'" in ctl.refused("trace", "--container", "shpo", "-x", PROGRAM, STEP)
    stream = ctl.open("trace", "--container", id_of("shop1")[:6], "--with", "unit,container,pod",
                      "-x", PROGRAM, STEP)
    printed = [first.call(1)]
    stranger.call(2)
    first.remove()
    second = start_in_docker(guest, "shop", 2)
    await_coverage(stream, second)
    printed.append(second.call(3))
    idle = second.call(0)
    events = [event for event in stream.stop().events if event["fields"]["value"] != idle]
    assert [(each["fields"]["value"], each["unit"], each["container"], each["pod"])
            for each in events] == [(value, f"docker-{id_of(name)}.scope", id_of(name)[:12], "")
                                    for value, name in zip(printed, ["shop1", "shop2"])]
    second.remove()
    stranger.remove()


def test_pods_are_followed_shown_and_filtered(guest):
    guest.run("modprobe", "-d", guest.kernel.root, "overlay")
    ctl = guest.start_daemon().ctl
    assert "NAMESPACE/NAME" in ctl.refused("trace", "--pod", "web", "-x", PROGRAM, STEP)
    first, stranger = start_in_pod(guest, "prod/web-a", 1), start_in_pod(guest, "test/web-a", 1)
    streams = [ctl.open("trace", *target, "--with", "pod", "-x", PROGRAM, STEP) for target in (
        ["--pod", "prod/web-*"], ["--container", "prod/*/app"],
        ["--pod", "*/*", "--filter", 'pod ~ "prod/*"'])]
    idle = {first.call(0)}
    printed = [(first.call(1), "prod/web-a")]
    stranger.call(2)
    first.remove()
    second = start_in_pod(guest, "prod/web-b", 2, systemd=False)
    idle.add(second.call(0))
    for stream in streams:
        await_coverage(stream, second)
    printed.append((second.call(3), "prod/web-b"))
    for stream in streams:
        assert [(event["fields"]["value"], event["pod"]) for event in stream.stop().events
                if event["fields"]["value"] not in idle] == printed
    second.remove()
    stranger.remove()


def test_a_unit_is_that_of_the_events_own_moment(guest):
    """The daemon reads the events only once the process and its cgroups have gone."""
    daemon = guest.start_daemon()
    stream = daemon.ctl.open("stream", "syscalls:sys_enter_umask", "--with", "unit",
                             "--filter", "mask >= 73 && mask <= 75")
    guest.freeze(daemon.process)
    guest.shell("""cd /sys/fs/cgroup; mkdir -p brief.slice/one.service/sub brief.slice/two.scope
        sh -c 'echo $$ >brief.slice/one.service/sub/cgroup.procs; umask 111
               echo $$ >brief.slice/two.scope/cgroup.procs; umask 112
               echo $$ >cgroup.procs; umask 113'
        rmdir brief.slice/one.service/sub brief.slice/*/ brief.slice""")
    daemon.process.send_signal(signal.SIGCONT)
    # The shell may set its old mask again before the new one.
    units = itertools.groupby(event["unit"] for event in stream.stop().events)
    assert [unit for unit, _ in units] == ["one.service", "two.scope", ""]
