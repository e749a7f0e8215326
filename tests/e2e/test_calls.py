"""`tracectl calls`: the tree, its filters and its summary."""

import collections
import contextlib
import re
import signal
from pathlib import Path

import pytest

from harness.fleet import Fleet
from harness.process import wait_until
from harness.secured import Secured

PLAIN = ("nesting.c", "-O0", "-pthread", "-lm", "-fno-builtin", "-fcf-protection=none")
OPTIMISED = ("nesting.c", "-O2", "-pthread", "-lm", "-fno-builtin")


def spell(call):
    arguments = ",".join(str(value) for value in call.get("arguments", {}).values())
    result = "".join(f"={value}" for value in call.get("results", {}).values())
    end = "" if call["end"] == "returned" else " " + call["end"]
    return f"{'.' * call['depth']}{call['function'].split('(')[0]}({arguments}){result}{end}"


def calls_of(out):
    """In the order in which they began."""
    assert out.records[-1]["type"] == "summary" and out.records[-1]["complete"], out
    return sorted(out.of_type("call"), key=lambda call: call["id"])


def tree_of(out):
    return [spell(call) for call in calls_of(out)]


def text_tree(result):
    return [line.partition(" | ")[2] for line in result.stdout.splitlines()]


def test_arguments_results_and_durations(ctl, build):
    program = build(*PLAIN)
    out = ctl.json("calls", "*", "--", program, "plain")
    main, greet, inner, leaf = calls_of(out)
    assert [spell(call) for call in (greet, inner, leaf)] == [
        ".greet(world,0x0)", "..leaf(3)=6", ".leaf(5)=10"]
    assert (main["function"], main["arguments"]["argc"], main["results"]) == (
        "main", 2, {"retval": 0})
    assert [call.get("parent_id") for call in (main, greet, inner, leaf)] == [
        None, main["id"], greet["id"], main["id"]]
    assert main["self_ns"] == main["duration_ns"] - greet["duration_ns"] - leaf["duration_ns"] > 0
    assert (greet["mono_ns"] < inner["mono_ns"] < inner["mono_ns"] + inner["duration_ns"]
            < greet["mono_ns"] + greet["duration_ns"] < leaf["mono_ns"])
    assert out.records[-1]["delivered"] == 8


def test_a_recording_gives_the_same_tree_and_its_text(host, ctl, build):
    program, saved = build(*PLAIN), host.folder / "calls.rec"
    live = ctl.json("calls", "--record", saved, "main argv[1]:string", "greet", "gree*", "leaf",
                    "--", program, "plain")
    program.unlink()
    assert calls_of(ctl.json("calls", "-i", saved)) == calls_of(live)
    result = ctl.text("calls", "-i", saved)
    assert re.fullmatch(r'main\(argc=2, argv=0x\w+, argv_2="plain"\) {', text_tree(result)[0])
    assert text_tree(result)[1:] == [
        '  greet(name="world", buffer=0x0) {', "    leaf(n=3) = 6", "  } greet", "  leaf(n=5) = 10",
        "} main = 0"]
    assert re.fullmatch(r" *nesting +\d+ +[\d.]+[num]?s \| } main = 0",
                        result.stdout.splitlines()[-1])
    assert tree_of(ctl.json("calls", "-i", saved, "le*")) == ["leaf(3)=6", "leaf(5)=10"]
    assert "that matches 'nope'" in ctl.text("calls", "-i", saved, "nope").stderr


def test_a_recording_of_plain_probes(host, ctl, build):
    saved = host.folder / "plain.rec"
    ctl.text("record", "--output", saved, "in=fib n", "out=fib%return r=$retval", "leaf n",
             "--", build(*PLAIN), "counts")
    tree = tree_of(ctl.json("calls", "-i", saved, "--depth", 2))
    assert tree == 7 * ["leaf(3) not_probed"] + ["fib(10)=55", ".fib(9)=34", ".fib(8)=21",
                                                 "leaf(3) not_probed"]


def test_counts_equal_gprofs(host, ctl, build):
    profiled = build(*PLAIN, "-pg", name="profiled")
    host.run(profiled, "counts")
    graph = host.run("gprof", "-b", "-q", profiled, "gmon.out").stdout
    # A primary line has "calls+calls from itself", or for a member of a cycle all its calls.
    expected = {name: int(calls) + int(own or 0) for calls, own, name in re.findall(
        r"^\[\d+\] +(?:[\d.]+ +){3}(\d+)(?:\+(\d+))? +(\w+) ", graph, re.MULTILINE)}
    assert expected == {"leaf": 8, "greet": 7, "fib": 177, "is_even": 5, "is_odd": 5, "hop": 1,
                        "skip": 1}

    out = ctl.json("calls", "*", "--summary", "--sort", "calls", "--", build(*PLAIN), "counts")
    rows = {row["function"]: row for row in out.of_type("function_calls")}
    assert {name: row["calls"] for name, row in rows.items()} == expected | {"main": 1}
    assert list(rows)[:3] == ["fib", "leaf", "greet"] and rows["fib"]["recursive_calls"] == 176
    assert rows["leaf"]["callers"] == [{"function": "greet", "calls": 7},
                                       {"function": "hop", "calls": 1}]
    assert sum(row["self_ns"] for row in rows.values()) == rows["main"]["total_ns"]
    assert rows["fib"]["total_ns"] == rows["fib"]["self_ns"] == rows["fib"]["max_ns"]


def test_the_summary_as_text(ctl, build):
    result = ctl.text("calls", "fib", "leaf", "--summary", "--sort", "calls", "--limit", 1,
                      "--", build(*PLAIN), "counts")
    heading, row = (line.split() for line in result.stdout.splitlines())
    assert heading == "SELF% SELF TOTAL MAX CALLS RECURSIVE UNTIMED FUNCTION CALLERS".split()
    assert row[4:] == ["177", "176", "-", "fib", "fib", "176"]


def test_tail_calls_and_inlined_copies(ctl, build):
    program = build(*OPTIMISED)
    assert tree_of(ctl.json("calls", "*", "--", program, "optimised"))[1:] == [
        ".skip(1)=6", "..hop(2)=6", "...leaf(3)=6", ".nothing()", ".nothing()",
        ".holder(4)=13", "..folded(4) inlined", "..leaf(4)=8",
        ".is_even(4) no_return", "..is_odd(3) no_return", ".is_even(2) no_return",
        "..is_odd(1) no_return", ".is_even(0)=1", ".leaf(9)=18"]
    assert tree_of(ctl.json("calls", "folded", "--", program, "optimised")) == ["folded(4) inlined"]
    assert tree_of(ctl.json("calls", "--no-inlines", "*olde*", "--", program, "optimised")) == [
        "holder(4)=13"]


@pytest.mark.parametrize("flags", [PLAIN, OPTIMISED], ids=["plain", "optimised"])
def test_longjmp_and_exit(ctl, build, flags):
    out = ctl.json("calls", "descend", "bail", "leaf", "quit", "--", build(*flags), "jump",
                   status=3)
    assert tree_of(out) == ["descend(1) no_return", ".descend(0) no_return", "..bail() no_return",
                            "leaf(1)=2", "quit(3) unfinished"]
    assert all(("duration_ns" in call) != ("at_least_ns" in call) for call in calls_of(out))


def test_an_exception_passes_unharmed(ctl, build):
    program = build("unwinding.cc", "-O0")
    out = ctl.json("calls", "shop::*", "*@plt", "--", program)
    assert "8\n" in out.stderr
    tree = tree_of(out)
    assert [line for line in tree if "shop::" in line] == [
        "shop::Try(5)=8", ".shop::Order(5) no_return", "..shop::Pick(5) no_return",
        ".shop::Order(0)=8", "..shop::Pick(0)=7"]
    assert any(re.fullmatch(r"\.\.\.std::__throw_out_of_range_fmt.* no_return", x) for x in tree)
    assert tree[-1] == "printf(%d\n)=2"


def test_depth_and_time_filters(host, ctl, build):
    saved = host.folder / "slow.rec"
    shallow = ctl.json("calls", "*", "--depth", 2, "--record", saved, "--", build(*PLAIN), "slow")
    assert tree_of(shallow)[1:] == [".slow()", ".leaf(3)=6"]
    every = calls_of(ctl.json("calls", "-i", saved))
    limit = next(call["duration_ns"] for call in every if call["function"] == "doze")
    assert limit >= 200_000_000
    slow = calls_of(ctl.json("calls", "-i", saved, "--slower-than", f"{limit}ns"))
    assert slow == [call for call in every if call["duration_ns"] >= limit] != every
    text = ctl.text("calls", "-i", saved, "--slower-than", f"{limit}ns", "slow", "doze")
    assert text_tree(text) == ["slow() {", "  doze()", "} slow"]


def test_a_call_that_blocks_is_shown_before_it_ends(ctl, build):
    process = ctl.spawn("calls", "block", "--", build(*PLAIN), "block")
    assert process.read_line().endswith(b"| block() {")
    process.close_stdin()
    assert text_tree(process.wait()) == ["block() {", "} block"]


def test_attaching_in_the_middle_of_a_call(host, build):
    fleet = Fleet(host)
    _, address = fleet.start()
    process = host.spawn(build(*PLAIN), "wait")
    process.read_line()
    wait_until(lambda: host.read(f"/proc/{process.pid}/syscall").startswith("0 "), "it reads")
    stream = fleet.ctl(address).open("calls", "*", "-p", process.pid)
    process.close_stdin()
    out = stream.wait()
    assert tree_of(out) == ["block() entry_not_seen", "leaf(1)=2", "main()=0 entry_not_seen"]
    assert {call["host"] for call in calls_of(out)} == {address}


def test_a_user_sees_the_calls_of_their_own_command(host, build):
    with contextlib.closing(Secured(host, "[access]\nown_processes = true")) as secured:
        out = secured.ctl().json("calls", "libraries", "str*@plt/libc", "--", build(*PLAIN), "l")
    assert tree_of(out) == ["libraries()", ".strdup(hello)=hello", ".strlen(hello)=5"]


def test_each_thread_and_child_has_its_own_tree(ctl, build):
    program = build(*PLAIN)
    by_thread = collections.defaultdict(list)
    for call in calls_of(ctl.json("calls", "greet", "leaf", "--", program, "threads")):
        by_thread[call["tid"]].append(spell(call))
    assert list(by_thread.values()) == 3 * [100 * ["greet(x,0x0)", ".leaf(3)=6"]]
    assert sorted(tree_of(ctl.json("calls", "split", "--", program, "fork"))) == [
        "split()=0", "split()=1 entry_not_seen"]


def test_each_goroutine_has_its_own_tree(ctl, build):
    by_goroutine = collections.defaultdict(list)
    for call in calls_of(ctl.json("calls", "main.climb", "--", build("goroutines.go"))):
        by_goroutine[call["goroutine"]].append(spell(call))
    expected = [f"{'.' * (20 - n)}main.climb({n})={n * (n + 1) // 2}" for n in range(20, -1, -1)]
    assert sum(by_goroutine.values(), []) == 4 * expected


def test_without_debug_data(ctl, build):
    assert tree_of(ctl.json("calls", "greet", "leaf n=%di:s32 $retval:s32",
                            "--", build(*PLAIN, "-g0"), "plain")) == [
        "greet()", ".leaf(3)=6", "leaf(5)=10"]


@pytest.mark.parametrize("flags", [PLAIN, (*OPTIMISED, "-fno-plt", "-s")], ids=["plt", "stripped"])
def test_calls_into_libraries(ctl, build, flags):
    program = build(*flags)
    calls = calls_of(ctl.json("calls", "--library", "--", program, "libraries"))
    assert [(call["function"], call["depth"]) for call in calls] == [
        (name, 0) for name in "strdup strlen rand rand getppid qsort cbrt free".split()]
    assert [spell(call) for call in calls[:4]] == [
        "strdup(hello)=hello", "strlen(hello)=5", "rand()=1804289383", "rand()=846930886"]
    assert {call["end"] for call in calls[:-1]} == {"returned"}
    for words, names in ((["--library", "libm"], ["cbrt"]), (["--library=libm.so.6"], ["cbrt"]),
                         (["--library", "libc", "str*"], ["strdup", "strlen"])):
        chosen = calls_of(ctl.json("calls", *words, "--", program, "libraries"))
        assert [call["function"] for call in chosen] == names


def test_many_calls_share_a_site_in_the_stub(ctl, build):
    program = build(*OPTIMISED, "-fno-inline")
    (probe,) = ctl.json("add-probe", "--dry-run", "-x", program, "atoi@plt").records
    assert len(probe["sites"]) == 3  # the stub, and two on the tail call
    assert tree_of(ctl.json("calls", "--library", "atoi", "--", program, "many")) == [
        "atoi(1)=1", "atoi(2)=2", "atoi(3) jumped", "atoi(4)=4", "atoi(5)=5"]


def test_a_callback_is_within_its_library_call(ctl, build):
    tree = tree_of(ctl.json("calls", "libraries", "compare", "qsort@plt", "--", build(*PLAIN), "l"))
    assert [line.split("(")[0] for line in tree] == ["libraries", ".qsort", "..compare"]


def test_library_counts_equal_ltraces(host, ctl):
    program = host.install(Path("/usr/bin/sort"), "own-sort")
    command = [program, "-o", "/dev/null", "--parallel=1", "/usr/include/linux/limits.h"]
    host.run("ltrace", "-c", "-o", "counts", *command)
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +\d+ +(\d+) (\w+)$", host.read("counts"), re.MULTILINE)
    expected = {name: int(calls) for calls, name in rows}
    out = ctl.json("calls", "--library", "--summary", "--", *command)
    counts = {row["function"]: row["calls"] for row in out.of_type("function_calls")}
    assert len(expected) > 15 and {name: counts.get(name) for name in expected} == expected


def test_loss_makes_the_result_incomplete(host, puppet):
    daemon = host.start_daemon("--ring-size", "64KiB")
    stream = daemon.ctl.open("calls", "hit", "--summary", "--budget", "off", "-p", puppet.pid)
    host.freeze(daemon.process)
    puppet.do("hit", 1, 5000)
    daemon.process.send_signal(signal.SIGCONT)
    out = stream.stop()
    (row,), summary = out.of_type("function_calls"), out.records[-1]
    assert summary["delivered"] + summary["lost"] == 10_000 and 0 < row["calls"] < 5000
    assert not summary["complete"] and "these figures are incomplete" in out.stderr


def test_what_is_refused(ctl, build):
    command = ["--", build(*PLAIN), "plain"]
    for words, cause in (([], "needs a GLOB or --library"),
                         (["nope*"], "no function 'nope*'"),
                         (["leaf%return"], "is not a function or a glob"),
                         (["leaf", "--sort", "self"], "need --summary"),
                         (["leaf", "--summary", "--sort", "size"], "is none of self, total"),
                         (["leaf", "--depth", "0"], "--depth"),
                         (["--library", "libz"], "does not load the library 'libz'"),
                         (["--library", "libm", "str*"], "has no call of 'str*' in 'libm'")):
        assert cause in ctl.refused("calls", *words, *command)
    assert "only known at an entry or a return" in ctl.refused("trace", "main:2 $call", *command)
    assert "calls no shared library" in ctl.refused(
        "calls", "--library", "--", build(*PLAIN, "-static", name="static"))


def test_kernel_functions(guest):
    ctl = guest.start_daemon().ctl
    out = ctl.json("calls", "ksys_read", "vfs_rea[d]", "rw_verify_area", "--",
                   "dd", "if=/dev/zero", "of=/dev/null", "bs=777", "count=5", "status=none")
    calls = [call for call in calls_of(out) if call["arguments"]["count"] == 777]
    reads = [(call["function"], call["depth"], call["results"]["retval"]) for call in calls
             if call["arguments"].get("read_write", 0) == 0]
    assert reads == 5 * [("ksys_read", 0, 777), ("vfs_read", 1, 777), ("rw_verify_area", 2, 0)]
