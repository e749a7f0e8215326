"""A probe means a place in the source, so it follows its file through rebuilds."""

import pytest

from harness.compiler import compile_cached
from harness.process import wait_until


def build_of(version, *flags):
    return compile_cached("versioned.c", [f"-DVERSION={version}", *flags]).read_bytes()


class Installed:
    """programs/versioned.c at one path, which is probed as `step`."""

    def __init__(self, host, ctl):
        self.host = host
        self.path = host.folder / "app/bin/program"
        self.path.parent.mkdir(parents=True)
        self.rename_into_place(build_of(1))
        ctl.text("add-probe", "-x", self.path, "step=step value=job->value")

    def rename_into_place(self, content, path=None):
        new = self.host.folder / "new"
        new.write_bytes(content)
        new.chmod(0o755)
        new.rename(path or self.path)

    def overwrite(self, content):
        self.path.write_bytes(content)

    def unlink_and_create(self, content):
        self.path.unlink()
        self.path.write_bytes(content)
        self.path.chmod(0o755)

    def swap_the_folder(self, content):
        (self.host.folder / "next/bin").mkdir(parents=True)
        self.rename_into_place(content, self.host.folder / "next/bin/program")
        self.host.shell("mv app app.old && mv next app")

    def run(self, n):
        return int(self.host.shell(f"echo {n} | {self.path}"))


@pytest.fixture
def program(host, ctl):
    return Installed(host, ctl)


def call(process, line):
    process.write(f"{line}\n".encode())
    return process.read_line()


def follow(stream):
    stream.next("notice", code="resolved_again", probe="step")


def stale_reason(api):
    return api.call("ListProbes").probes[0].state_reason


def test_one_stream_through_three_builds(daemon, program):
    stream = daemon.ctl.open("stream", "step")
    printed = [program.run(1)]
    program.rename_into_place(build_of(2))
    follow(stream)
    printed.append(program.run(2))
    program.overwrite(build_of(3))
    follow(stream)
    printed.append(program.run(3))
    out = stream.stop()
    assert out.values("value") == printed == [1001, 2002, 3003]

    gaps = out.of_type("gap")
    closed = [gap for gap in gaps if "to" in gap]
    assert len(closed) >= 2 and all(gap["from"] <= gap["to"] for gap in closed)
    assert [gap["from"] for gap in gaps if "to" not in gap] == [gap["from"] for gap in closed]
    assert not out.summary["complete"]


@pytest.mark.parametrize("way", [Installed.rename_into_place, Installed.unlink_and_create,
                                 Installed.swap_the_folder])
def test_old_processes_stay_traced(host, ctl, program, way):
    old = host.spawn(program.path)
    stream = ctl.open("stream", "step")
    call(old, 1)
    way(program, build_of(2))
    follow(stream)
    later = ctl.open("stream", "step")
    call(old, 2)
    program.run(3)
    assert stream.stop().values("value") == [1001, 1002, 2003]
    assert later.stop().values("value") == [1002, 2003]


def test_a_target_that_starts_the_new_build(host, ctl, program):
    shell = host.spawn("sh")
    stream = ctl.open("stream", "-p", shell.pid, "step")
    call(shell, f"echo $(echo 1 | {program.path})")  # answers once the program has exited
    program.overwrite(build_of(2))
    follow(stream)
    call(shell, f"echo 2 | {program.path}")
    program.run(3)
    assert stream.stop().values("value") == [1001, 2002]


def test_a_link_that_is_pointed_at_another_release(host, ctl, program):
    program.rename_into_place(build_of(2), host.folder / "two")
    host.shell(f"ln -s {program.path} current")
    ctl.text("add-probe", "--replace", "-x", host.folder / "current", "step=step job->value")
    stream = ctl.open("stream", "step")
    host.shell("ln -s two link && mv -T link current")
    follow(stream)
    host.shell("echo 1 | ./current")
    assert stream.stop().values("value") == [2001]


def test_a_probe_that_nobody_streams_follows_too(ctl, program):
    for version, way in enumerate([program.rename_into_place, program.overwrite], start=2):
        way(build_of(version))
        out = ctl.json("stream", "step", "--", "sh", "-c", f"echo 1 | {program.path}")
        assert out.values("value") == [1000 * version + 1]


def test_a_rewrite_disarms_the_probe_as_it_begins(ctl, program):
    stream = ctl.open("stream", "step")
    program.run(1)
    content = build_of(2)
    with open(program.path, "r+b", buffering=0) as file:
        file.write(content[:100])
        assert "to" not in stream.next("gap", probe="step")
        file.write(content[100:])
    assert program.run(2) == 2002, "an old breakpoint met the new code"
    follow(stream)
    program.run(3)
    assert stream.stop().values("value") in ([1001, 2003], [1001, 2002, 2003])


@pytest.mark.parametrize("breaks, reason", [
    (lambda program: program.rename_into_place(build_of(2, "-Dstep=walk")), "step"),
    (lambda program: program.overwrite(build_of(2, "-Dvalue=worth")), "value"),
    (lambda program: program.overwrite(b"#!/bin/sh\n" * 20), "ELF"),
    (lambda program: program.path.unlink(), "program"),
], ids=["function gone", "member gone", "not ELF", "deleted"])
def test_a_probe_goes_stale_with_the_reason_and_recovers(ctl, api, program, breaks, reason):
    stream = ctl.open("stream", "step")
    breaks(program)
    wait_until(lambda: reason in stale_reason(api), f"the probe is stale because of '{reason}'")
    listed = ctl.text("list-probes").stdout
    assert "stale" in listed and stale_reason(api).splitlines()[0] in listed
    assert "to" not in stream.next("gap", probe="step")
    joined_while_stale = ctl.open("stream", "step")

    program.rename_into_place(build_of(3))
    for each in (stream, joined_while_stale):
        follow(each)
    program.run(1)
    assert not stale_reason(api)
    for each in (stream, joined_while_stale):
        out = each.stop()
        assert out.values("value") == [3001] and not out.summary["complete"]


def test_a_field_may_change_its_type(ctl, program):
    stream = ctl.open("stream", "--filter", "value > 1001", "step")
    program.run(1)
    program.run(2)
    program.rename_into_place(build_of(2, "-DVALUE_TYPE=double"))
    follow(stream)
    program.run(3)
    out = stream.stop()
    assert out.values("value") == [1002, 2003.0] and out.account == (2, 1, 0)


def test_builds_that_nothing_runs_are_let_go(daemon, program):
    stream = daemon.ctl.open("stream", "step")
    for version in range(2, 8):
        program.rename_into_place(build_of(version))
        follow(stream)
    wait_until(lambda: len(daemon.definitions()) == 1, "only the latest build is probed")


def test_add_probe_prints_the_line_that_it_chose(ctl, program):
    result = ctl.text("add-probe", "-x", program.path, "line=step:1")
    assert "return job->value;" in result.stdout + result.stderr
