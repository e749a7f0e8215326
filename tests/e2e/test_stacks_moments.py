"""Frames are named from the mappings of their own moment, whatever happens afterwards."""

import signal

import pytest

from harness.stacks import build_callers, functions, up_to_main

INLINED = "main;outer;middle;inner;leaf"


@pytest.fixture
def program(host):
    return build_callers(host)


def build_plugin(host, name):
    return host.build("stacks/plugin.c", "-O2", "-shared", "-fPIC", f"-DNAME={name}", name=name)


def test_200_short_runs_give_200_whole_stacks(ctl, program):
    out = ctl.json("trace", "--stack", "-x", program, "leaf", "--", "sh", "-c",
                   f"for i in $(seq 200); do {program} inlined $i; done")
    assert [up_to_main(event) for event in out.events] == [INLINED] * 200
    assert len({event["pid"] for event in out.events}) == 200 and out.summary["complete"]


def test_a_library_that_takes_another_s_place(host, ctl, program):
    first, second = build_plugin(host, "first"), build_plugin(host, "other")
    out = ctl.json("trace", "--stack", "leaf", "--", program, "plugin", first, "plugin", second,
                   "plugin", first)
    assert [functions(event)[1] for event in out.events] == ["first", "other", "first"]
    assert len({event["stack"][1]["address"] for event in out.events}) == 1
    assert all(up_to_main(event) for event in out.events)


def test_fork_and_exec(host, ctl):
    # Without PIE, the two programs have different functions at the same addresses.
    before = build_callers(host, "-no-pie", name="before")
    after = build_callers(host, "-no-pie", "-O0", "-Dseeker=later", name="after")
    out = ctl.json("trace", "--stack", "--filter", "offset == 4242", "syscalls:sys_enter_lseek",
                   "--", before, "seek", 1, "fork", 1, "seek", 1, "exec", after, "seek", 1)
    assert [up_to_main(event).split(";")[1] for event in out.events] == [
        "seeker", "seeker", "later"]
    assert out.events[0]["pid"] != out.events[1]["pid"] == out.events[2]["pid"]


def test_a_running_process_whose_file_is_gone(host, ctl, program):
    process = host.spawn(program, "wait", 1, "seek", 1)
    process.read_line()
    program.unlink()
    host.install(build_callers(host, "-O0", "-Dseeker=impostor", name="new"), program.name)
    stream = ctl.open("stream", "--stack", "-p", process.pid, "--filter", "offset == 4242",
                      "syscalls:sys_enter_lseek")
    process.close_stdin()
    [event] = stream.wait().events
    assert up_to_main(event).startswith("main;seeker;")


def test_a_probed_file_that_is_deleted_before_the_daemon_has_looked(host, daemon, program):
    stream = daemon.ctl.open("trace", "--stack", "-x", program, "leaf", "--count", 1)
    host.freeze(daemon.process)
    host.run(program, "inlined", 1)
    program.unlink()
    daemon.process.send_signal(signal.SIGCONT)
    assert [up_to_main(event) for event in stream.wait().events] == [INLINED]


def test_a_file_that_was_overwritten_names_nothing_wrongly(host, daemon, program):
    plugin, other = build_plugin(host, "first"), build_plugin(host, "other")
    process = host.spawn(program, "wait", 1, "plugin", plugin, "wait", 1, "plugin", plugin)
    process.read_line()
    stream = daemon.ctl.open("trace", "--stack", "-p", process.pid, "leaf")
    host.freeze(daemon.process)
    process.write(b"\n")
    process.read_line()
    # File times move in ticks, so this goes on until one has passed.
    for _ in range(10):
        host.run("cp", other, plugin)
    daemon.process.send_signal(signal.SIGCONT)
    process.close_stdin()
    early, late = stream.wait().events
    assert (functions(early), early["stack_cut"]) == (["leaf", ""], "no_file")
    assert early["stack"][1]["module"] == str(plugin) and functions(late)[1] == "other"


def test_a_container_s_files(host, ctl, program):
    root = host.folder / "root"
    root.mkdir()
    script = (f"mount -t tmpfs none {root}; cp {program} {root}/inside; "
              f"{root}/inside seek 1; echo done >&2; read line")
    shell = host.spawn("sh", "-c", 'echo started; read line; exec "$@"', "sh", "unshare", "--mount",
                       "--pid", "--fork", "sh", "-c", script)
    shell.read_line()
    stream = ctl.open("stream", "--stack", "-p", shell.pid, "--filter", "offset == 4242",
                      "syscalls:sys_enter_lseek")
    shell.write(b"\n")
    event = stream.next()
    shell.close_stdin()
    assert up_to_main(event).startswith("main;seeker;") and not (root / "inside").exists()
    assert event["stack"][-1]["module"] == f"{root}/inside"
    stream.wait()
