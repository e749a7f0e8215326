"""Entries that are easily counted twice or missed."""

import pytest

from harness.truth import line_of, told


@pytest.mark.parametrize("flags", [[], ["-gcflags=-N -l"]], ids=["optimised", "plain"])
def test_go(host, build, ctl, flags):
    program = build("entries.go", *flags)
    out = ctl.json("trace", "-x", program, "indexing=main.indexing n", "escaping=main.escaping n",
                   "left=main.escaping%return n", "looping=main.looping", "going=main.going",
                   "--", program)
    truth = told(host, program)
    assert out.values("n", "indexing") == truth["indexing"]
    assert out.values("n", "escaping") == out.values("n", "left") == truth["escaping"]
    probes = [event["probe"] for event in out.events]
    assert probes.count("looping") == len(truth["looping"])
    assert probes.count("going") == 1 + 1 + 2 + 3


def test_go_calls_are_the_same_with_and_without_inlining(build, ctl):
    def calls(*flags):
        program = build("library.go", *flags)
        out = ctl.json("trace", "-x", program, "regexp*", "strconv.*", "--", program)
        probes = [event["probe"] for event in out.events]
        return {name: probes.count(name) for name in out.of_type("ready")[0]["events"]}

    plain, inlined = calls("-gcflags=all=-l"), calls()
    # A function that left no instruction at all gets no probe.
    both = plain.keys() & inlined.keys()
    assert sum(plain[name] > 0 for name in both) > 90
    assert {name: inlined[name] for name in both} == {name: plain[name] for name in both}


@pytest.mark.parametrize("how", ["g++ -O0", "g++ -O2", "clang++ -O0", "clang++ -O2"])
def test_resuming_a_coroutine_is_no_call(build, ctl, how):
    compiler, level = how.split()
    program = build("coroutine.cc", "-std=c++20", level, compiler=compiler)
    out = ctl.json("trace", "-x", program, "call=waiting n",
                   f"resumed=coroutine.cc:{line_of('coroutine.cc', '// resumed')}", "--", program)
    assert [(event["probe"], event["fields"]) for event in out.events] == [
        ("call", {"n": 4}), ("resumed", {})]


def test_each_turn_of_an_unrolled_loop_is_a_call(build, ctl):
    program = build("unrolled.c", "-O3")
    assert len(ctl.json("trace", "-x", program, "square", "--", program).events) == 4


def test_the_turns_of_an_inlined_loop_are_one_call(build, ctl):
    program = build("searching.cc", "-O2")
    out = ctl.json("trace", "-x", program, "std::_Rb_tree::_M_upper_bound", "--", program)
    assert len(out.events) == 20
