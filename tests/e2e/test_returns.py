"""A return probe sees each return once, with its own entry, and never harms the program."""

import pytest

from harness.truth import told

BUILDS = ["gcc -O0", "gcc -O2", "gcc -O2 -fcf-protection -no-pie", "clang -O2", "clang -Os"]
ARGUMENTS = {"maybe_tail": [1, 2, 3, 4, 5, 6], "switched": [1, 2, 3, 4, 5, 6],
             "tail_of_tail": [20], "jumping": [1, 2, 4, 5], "forking": [70, 70],
             "yielding": [1, 101, 2, 102, 3], "confined": [1]}


def returns(build, how):
    compiler, *flags = how.split()
    return build("returns.c", *flags, compiler=compiler)


@pytest.mark.parametrize("how", BUILDS)
@pytest.mark.parametrize("more", ["", "n took=$duration"])
def test_every_way_to_end(host, build, ctl, how, more):
    program = returns(build, how)
    truth = told(host, program)
    specs = [f"{name}={name}%return r=$retval {more}" for name in [*ARGUMENTS, "tail", "recursive"]]
    out = ctl.json("trace", "-x", program, *specs, "--", program)
    assert out.stderr.endswith(host.run(program).stdout)
    for name, arguments in ARGUMENTS.items():
        assert out.values("r", name) == truth[name], name
        assert not more or out.values("n", name) == arguments, name
    assert out.values("r", "tail") == truth["tail"] + truth["tail_of_tail"]
    # This is deeper than the 64 returns that the kernel can keep pending.
    assert out.values("r", "recursive") == [n * (n + 1) // 2 for n in range(101)]
    if more:
        assert out.values("n", "recursive") == [*range(101)]
        took = out.values("took", "recursive")
        assert took == sorted(took) and took[0] > 0


def test_a_tail_call_to_an_unknown_function_has_no_result(build, ctl):
    program = returns(build, "gcc -O2")
    out = ctl.json("trace", "-x", program, "tail_by_pointer%return r=$retval n", "--", program)
    assert out.values("n") == [1, 2, 3, 4, 5, 6]
    assert [event["missing"] for event in out.events] == [{"r": "tail_call"}] * 6


def test_entries_are_probed_only_when_they_are_needed(build, ctl):
    program = returns(build, "gcc -O2")
    for arguments, entries in {"$retval": 0, "$retval sink": 0, "n": 1, "$duration": 1}.items():
        [probe] = ctl.json("add-probe", "--dry-run", "-x", program,
                           f"leaf%return {arguments}").of_type("probe")
        assert [site["role"] for site in probe["sites"]].count("entry") == entries, arguments


@pytest.mark.parametrize("how", ["g++ -O0", "g++ -O2", "clang++ -O2"])
def test_an_exception_passes(host, build, ctl, how):
    compiler, flag = how.split()
    program = build("throwing.cc", flag, compiler=compiler)
    out = ctl.json("trace", "-x", program, "passing%return r=$retval n", "--", program)
    assert out.values("r") == told(host, program)["passing"]
    assert out.values("n") == [1, 2, 4, 5, 7]


def test_a_jump_that_is_never_made_does_not_bring_in_the_next_function(build, ctl):
    program = build("unreachable.S", "-g0")
    out = ctl.json("trace", "-x", program, "throwing%return r=$retval:s32", "--", program)
    assert out.values("r") == [2]


def test_a_go_stack_grows(build, ctl):
    program = build("names.go")
    out = ctl.json("trace", "-x", program, "in=main.deep n", "out=main.deep%return r=$retval n",
                   "--", program)
    assert out.values("n", "in") == [*range(200, -1, -1)]
    assert out.values("r", "out") == out.values("n", "out") == [*range(201)]


def test_a_stripped_program(host, build, ctl):
    program = returns(build, "gcc -O2 -g0 -rdynamic -s")
    truth = told(host, program)
    names = ["maybe_tail", "switched", "jumping"]
    specs = [f"{name}={name}%return r=$retval:s64" for name in names]
    out = ctl.json("trace", "-x", program, *specs, "--", program)
    assert {name: out.values("r", name) for name in names} == {name: truth[name] for name in names}


def test_a_seccomp_filter_on_other_kernels(guest):
    program = guest.build("returns.c", "-O0", "-fcf-protection=none")
    out = guest.start_daemon().ctl.json("trace", "-x", program, "confined%return r=$retval n",
                                        "--", program)
    assert [event["fields"] for event in out.events] == [{"r": 1001, "n": 1}]
