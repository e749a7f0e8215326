"""The frames of --stack: unwinding without frame pointers, and their names."""

import collections
import re
from pathlib import Path

import pytest

from harness.paths import PROGRAMS
from harness.secured import NOBODY, Secured, as_user
from harness.stacks import build_callers, functions, up_to_main

SOURCE = PROGRAMS / "stacks/callers.c"
INLINED = "main;outer;middle;inner;leaf"
SEEK = "syscalls:sys_enter_lseek"


@pytest.fixture
def program(host):
    return build_callers(host)


def line_of(mark):
    lines = SOURCE.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith("// " + mark))


@pytest.mark.parametrize("flags", [
    (), ("-O0", "-fno-omit-frame-pointer"), ("-static", "-no-pie"), ("-gsplit-dwarf",),
    ("-fno-asynchronous-unwind-tables", "-fcf-protection")], ids=" ".join)
def test_frames_have_functions_lines_and_inlined_callers(host, ctl, flags):
    program = build_callers(host, *flags)
    [event] = ctl.json("trace", "--stack", "leaf", "--", program, "inlined", 1).events
    assert up_to_main(event) == INLINED
    frames = event["stack"][:4]
    assert [(frame["file"], frame["line"]) for frame in frames] == [
        (str(SOURCE), line_of(frame["function"])) for frame in frames]
    assert [frame.get("inlined", False) for frame in frames] == [False, True, True, False]
    assert {frame["module"] for frame in frames} == {str(program)}


def test_text_shows_a_line_for_each_frame(ctl, program):
    lines = ctl.text("trace", "--stack", "leaf", "--", program, "inlined", 1).stdout.splitlines()
    assert re.fullmatch(rf"\t +[0-9a-f]+ leaf at {SOURCE}:{line_of('leaf')} \({program}\)",
                        lines[1])
    assert lines[2].endswith(f" inner at {SOURCE}:{line_of('inner')} (inlined)")


def test_a_probe_s_own_function_comes_first_wherever_its_instruction_is(ctl, program):
    out = ctl.json("trace", "--stack", "begins_inlined", "middle", "--", program,
                   "begins-inlined", 1, "inlined", 1)
    assert [up_to_main(event) for event in out.events] == [
        "main;begins_inlined", "main;outer;middle"]


def test_names_are_demangled(build, ctl):
    for compiler in "g++", "clang++":
        program = build("stacks/scoped.cc", "-O2", compiler=compiler, name=compiler)
        [event] = ctl.json("trace", "--stack", "leaf", "--", program).events
        assert re.fullmatch(r"main;shop::Cart<int>::Add;shop::Cart<int>::Count;"
                            r"shop::(\(anonymous namespace\)::)?Hidden;leaf", up_to_main(event))


@pytest.mark.parametrize("flags", [(), ("-ldflags=-s -w",)], ids=["debug", "stripped"])
def test_a_goroutine_s_stack_is_whole(build, ctl, flags):
    program = build("stacks/chain.go", *flags)
    [event] = ctl.json("trace", "--stack", "main.leaf", "--", program).events
    assert functions(event) == ["main.leaf", "main.outer", "main.main", "runtime.main",
                                "runtime.goexit"]
    assert "stack_cut" not in event


def test_a_stripped_program_gives_offsets(host, ctl, program):
    named = ctl.json("trace", "--stack", SEEK, "--", program, "seek", 1).events[-1]
    host.run("strip", program)
    bare = ctl.json("trace", "--stack", SEEK, "--", program, "seek", 1).events[-1]
    own = [[(frame["offset"], "function" in frame) for frame in event["stack"]
            if frame["module"] == str(program)] for event in (named, bare)]
    assert own[1] == [(offset, False) for offset, _ in own[0]] and len(own[0]) == 3
    assert "stack_cut" not in bare


def test_signal_handlers_and_threads(ctl, program):
    out = ctl.json("trace", "--stack", "leaf", "--", program, "signal", 1, "thread", 1)
    signalled, threaded = out.events
    assert re.fullmatch(r"main;raiser;.*;(__restore_rt|\[signal\]);handler;leaf",
                        up_to_main(signalled))
    assert functions(threaded)[:2] == ["leaf", "threaded"] and "stack_cut" not in threaded


def test_return_probes_do_not_hide_callers(host, ctl):
    program = build_callers(host, "-O0", "-fcf-protection=none")  # so that uretprobes are cheapest
    out = ctl.json("trace", "--stack", "back=descend%return", "leaf", "--", program, "descend", 2,
                   "descend", 0)
    assert [up_to_main(event).removeprefix("main;") for event in out.events] == [
        "descend;descend;descend;leaf", "descend;descend;descend", "descend;descend", "descend",
        "descend;leaf", "descend"]


def test_a_cut_stack_says_so(host, ctl, program):
    out = ctl.json("trace", "--stack", "leaf", "--", program, "roomy", 30000, "descend", 600,
                   "descend", 100)
    large, deep, whole = out.events
    assert (functions(large), large["stack_cut"]) == (["leaf", "roomy"], "size")
    assert (len(deep["stack"]), deep["stack_cut"]) == (512, "depth")
    assert up_to_main(whole).count("descend") == 101
    assert out.summary["stacks_cut"] == 2 and "stacks_dropped" not in out.summary

    words = ["leaf", "--", program, "roomy", 30000]
    [event] = ctl.json("trace", "--stack-size", "48KiB", *words).events
    assert up_to_main(event) == "main;roomy;leaf"
    result = ctl.text("trace", "--stack", *words)
    assert "[stack cut: " in result.stdout and "1 stack cut" in result.stderr
    assert "from 1" in ctl.refused("trace", "--stack-size", "1MiB", *words)

    bare = build_callers(host, "-g0", "-fno-asynchronous-unwind-tables", name="bare")
    [event] = ctl.json("trace", "--stack", "leaf", "--", bare, "inlined", 1).events
    assert (functions(event), event["stack_cut"]) == (["leaf", "outer"], "no_unwind_data")


def test_compiled_code_is_named_by_its_perf_map(host, ctl, program):
    out = ctl.json("trace", "--stack", "leaf", "--", program, "compiled", "JS:*a b.js:1",
                   "compiled", "second\x1b")
    Path(f"/tmp/perf-{out.events[0]['pid']}.map").unlink()
    assert [up_to_main(event) for event in out.events] == [
        "main;through_compiled;JS:*a b.js:1;leaf", "main;through_compiled;second\x1b;leaf"]
    assert out.events[0]["stack"][1]["module"] == "[jit]"


def test_a_tracepoint_has_kernel_frames_and_then_the_user_s(ctl, program):
    [event] = ctl.json("trace", "--stack", "--filter", "id == 8", "raw_syscalls:sys_enter", "--",
                       program, "seek", 1).events
    assert re.fullmatch(r"main;seeker;\w*lseek\w*", up_to_main(event))
    kernel = functions(event, kernel=True)
    assert kernel[-1].startswith("entry_SYSCALL_64") and all(kernel)
    assert {frame["module"] for frame in event["stack"][:len(kernel)]} == {"[kernel]"}


def test_a_profile_outlives_its_program(host, ctl, program):
    recording = host.folder / "profile"
    ctl.text("record", "-F", 999, "--stack", "--output", recording, "--", program, "work-ms", 2000)
    program.unlink()
    out = ctl.json("script", "-i", recording)
    paths = collections.Counter(";".join(reversed(functions(event))).partition(";main;")[2]
                                for event in out.events)
    assert paths["heavy;spin"] / len(out.events) == pytest.approx(0.75, abs=0.04)
    assert paths["light;spin"] / len(out.events) == pytest.approx(0.25, abs=0.04)
    assert recording.stat().st_size < len(out.events) * 8192 / 10  # perf keeps 8 KiB for each


def test_samples_have_their_leaf_and_unwind_through_the_vdso(ctl, program):
    out = ctl.json("trace", "-F", 999, "--", program, "work-ms", 200)
    leaves = collections.Counter(event["stack"][-1].get("function") for event in out.events)
    assert leaves["spin"] > len(out.events) / 2
    assert all(frame["inlined"] for event in out.events for frame in event["stack"][:-1])

    out = ctl.json("trace", "-F", 999, "--stack", "--", program, "clock-ms", 200)
    inside = [event for event in out.events if "clock_reader" in functions(event)
              and any(frame.get("module") == "[vdso]" for frame in event["stack"])]
    assert len(inside) > len(out.events) / 4
    assert all(up_to_main(event).startswith("main;clock_reader;") for event in inside)


def test_a_fault_tells_the_file_and_offset_that_it_touched(host, ctl, program):
    data = host.folder / "data"
    data.write_bytes(bytes(16384))
    out = ctl.json("trace", "--stack", "--filter", f'mapped_file == "{data}"', "page-faults", "--",
                   program, "touch", data)
    [event] = out.events
    assert event["fields"]["mapped_offset"] == 8192 + 100 and up_to_main(event) == "main;toucher"


def test_a_local_user_gets_no_kernel_frames(host, program):
    secured = Secured(host, "[access]\nown_processes = true")
    try:
        nobody = secured.ctl()
        [event] = nobody.json("trace", "--stack", "leaf", "--", program, "inlined", 1).events
        assert up_to_main(event) == INLINED
        out = nobody.json("trace", "--stack", "page-faults", "cpu-clock", "--", program, "seek",
                          300000)
        frames = [frame for event in out.events for frame in event["stack"]]
        assert frames and all(int(frame["address"], 16) < 2**63 for frame in frames)
        assert not any(frame.get("kernel") for frame in frames)

        # The daemon could read this library, but the user no longer can.
        plugin = host.build("stacks/plugin.c", "-O2", "-shared", "-fPIC", "-DNAME=secret")
        process = host.spawn(*as_user(NOBODY), program, "wait", 1, "plugin", plugin,
                             env={"LD_PRELOAD": str(plugin)})
        process.read_line()
        plugin.chmod(0o600)
        stream = nobody.open("trace", "--stack", "-x", program, "-p", process.pid, "leaf")
        process.close_stdin()
        [event] = stream.wait().events
        assert (functions(event), event["stack_cut"]) == (["leaf", ""], "no_file")
    finally:
        secured.close()
