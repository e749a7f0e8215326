"""Each mistake gets one clear error, and changes nothing."""

import os
import re

import pytest

from harness.process import wait_until
from harness.puppet import HIT


@pytest.fixture(autouse=True)
def a_running_stream_is_not_disturbed(daemon, api, probed):
    stream = daemon.ctl.open("stream", "-p", probed.pid, "hit")
    definitions = daemon.definitions()
    probed.do("hit", 1, 1)
    yield
    probed.do("hit", 2, 1)
    out = stream.stop()
    assert out.values("n") == [1, 2] and out.summary["complete"]
    assert [probe.spec for probe in api.call("ListProbes").probes] == [HIT]
    wait_until(lambda: daemon.definitions() == definitions, "only the first definition is left")


def text_from_the_caret(error):
    lines = error.splitlines()
    [row] = [i for i, line in enumerate(lines) if line.strip() == "^"]
    return lines[row - 1][lines[row].index("^"):]


def test_a_syntax_error_shows_a_caret(ctl, probed):
    for spec, rest in {"a=hit item->!x": "!x", "a=hit%retrun n": "retrun n"}.items():
        error = ctl.refused("add-probe", "-x", probed.path, spec)
        assert text_from_the_caret(error).lstrip("%") == rest
    assert text_from_the_caret(ctl.refused("stream", "--filter", "n > 1 && ) 2", "hit")) == ") 2"


def test_an_unknown_name_suggests_near_ones(ctl, probed):
    add = ["add-probe", "-x", probed.path]
    for words, wrong, right in [
            ([*add, "make_hist"], "make_hist", "make_hits"),
            ([*add, "a=hit partiy"], "partiy", "parity"),
            ([*add, "a=hit item->sqare"], "sqare", "square"),
            (["stream", "hti"], "hti", "hit"),
            (["stream", "-p", probed.pid, "sched:sched_swich"], "sched_swich", "sched_switch"),
            (["stream", "--filter", "sqare > 1", "hit"], "sqare", "square")]:
        error = ctl.refused(*words)
        assert wrong in error and right in error.partition("did you mean")[2], error


def test_a_file_that_is_no_program(host, ctl, probed):
    program = probed.path.read_bytes()
    (host.folder / "empty").touch()
    (host.folder / "script").write_text("#!/bin/sh\n" + "echo hello\n" * 20)
    (host.folder / "cut").write_bytes(program[:len(program) // 3])
    (host.folder / "folder").mkdir()
    os.mkfifo(host.folder / "fifo")
    host.shell("echo 'hit: ret' | as --32 -o old.o && ld -m elf_i386 -e 0 -o old old.o")
    for name, cause in {"absent": "no such file", "empty": "elf", "script": "elf",
                        "cut": "truncated", "old": "32-bit", "folder": "directory|regular",
                        "fifo": "regular"}.items():
        error = ctl.refused("add-probe", "-x", host.folder / name, "a=hit")
        assert str(host.folder / name) in error and re.search(cause, error, re.I), error


def test_a_line_with_no_code(ctl, probed):
    error = ctl.refused("add-probe", "-x", probed.path, "a=puppet.c:3")
    assert "puppet.c:3" in error or "line 3" in error
    assert "no code" in error


def test_an_offset_that_starts_no_instruction(ctl, probed):
    # hit() begins with the one byte of `push %rbp` and the three of `mov %rsp,%rbp`.
    assert "instruction" in ctl.refused("add-probe", "-x", probed.path, "a=hit+2")
    assert "hit" in ctl.refused("add-probe", "-x", probed.path, "a=hit+100000")


def test_a_name_that_is_taken(ctl, probed):
    assert "'hit'" in ctl.refused("add-probe", "-x", probed.path, "hit=say")
    assert "'twice'" in ctl.refused("add-probe", "-x", probed.path, "twice=say", "twice=hit")


def test_a_target_that_does_not_exist(host, ctl):
    gone = host.start_puppet()
    gone.exit()
    for option, value in [("-p", gone.pid), ("-t", gone.pid), ("-u", "no-such-user"), ("-C", 9999),
                          ("--cgroup", "no/such/group"), ("--unit", "no-such-unit")]:
        error = ctl.refused("stream", option, value, "hit")
        assert str(value) in error or "no cgroup file system" in error
    assert str(gone.pid) in ctl.refused("add-probe", "-p", gone.pid, "a=hit")


def test_a_filter_that_makes_no_sense(ctl):
    for text, named in {'n == "one"': "n", "parity > 3": "parity", 'n ~ "1*"': "n",
                        "(" * 5000 + "n" + ")" * 5000: "deep|nest|limit"}.items():
        assert re.search(named, ctl.refused("stream", "--filter", text, "hit").splitlines()[0])


def test_a_kernel_without_kprobes(ctl, api):
    features = {feature.name: feature.available for feature in api.call("GetStatus").features}
    if features["kprobes"]:
        pytest.skip("this kernel has kprobes")
    assert "kprobe" in ctl.refused("add-probe", "rd=vfs_read n=%dx:u64").lower()


def test_several_specs_are_added_whole_or_not_at_all(ctl, probed):
    for bad in ("b=nowhere", "b=hit nothing", "b=hit+2", "hit=say", "b=hit ("):
        ctl.refused("add-probe", "-x", probed.path, "a=say text:string", bad, "c=main")


def test_a_refusal_comes_before_the_command_starts(host, ctl, probed):
    for words in (["a=say", "b=nowhere"], ["a=say", "--filter", "nothing > 1"]):
        ctl.refused("trace", "-x", probed.path, *words, "--", "touch", "started")
    assert not (host.folder / "started").exists()
