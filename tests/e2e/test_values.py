"""C values of every kind, from gcc and clang, with and without the optimiser."""

import pytest

from harness.paths import PROGRAMS
from values.hits import C_BUILDS, NOT_IN_SCOPE, NULL, OUT_OF_RANGE, UNREADABLE, VECTOR, ZEROS
from values.hits import cut, hits, line_of

SOURCE = PROGRAMS / "values/data.c"


@pytest.fixture(params=C_BUILDS)
def seen(request, ctl, build):
    compiler, *flags = request.param.split()
    program = build(SOURCE, *flags, compiler=compiler)
    return lambda spec: hits(ctl, program, spec)


@pytest.fixture
def program(build):
    return build(SOURCE, "-O2")


def test_parameters(seen):
    assert seen("integers $params") == [
        dict(a=-1, b=65535, c=-70000, d=2**64 - 1, e=True, f="LOW", g="TOP", h=-8),
        dict(a=1, b=0, c=0, d=0, e=False, f=2, g=0x80000001, h=8)]
    assert seen("escapes n pair") == [{"n": 41, "pair": {"left": 42, "right": 43}}]
    [hit] = seen("by_value pair wide mixed.id mixed.weight ratio after")
    assert hit.pop("weight") in (6.5, VECTOR) and hit.pop("ratio") in (8.5, VECTOR)
    assert hit == dict(pair=dict(left=1, right=2), wide=dict(a=3, b=4, c=5), id=7, after=9)


def test_structs_and_bitfields(seen):
    assert seen("bits *flags *odd") == [{
        "flags": dict(ready=1, step=-8, stamp=0xfedcba9876, last=True, level="LOW"),
        "odd": dict(tag=ord("x"), number=-5, across=-6)}]
    assert seen("draw *shape shape->corners[1].right") == [{
        "shape": dict(corners=[dict(left=1, right=2), dict(left=3, right=4)], sides=[5, -6, 7],
                      whole=0x01020304, bytes=[4, 3, 2, 1], scale=0.5, precise=-2.25),
        "right": 4}]


def test_a_bad_pointer_costs_only_what_is_behind_it(seen):
    assert seen("walk own=link->number next=link->next->number total") == [
        dict(own=2, next=3, total=77), dict(own=3, next=NULL, total=77),
        dict(own=NULL, next=NULL, total=77), dict(own=4, next=UNREADABLE, total=77)]


def test_the_one_exception_is_a_scalar_behind_an_unmapped_pointer(ctl, program):
    """As docs/values.md states it. Nothing is mapped at that address."""
    wild = "((struct link*)\\0x2000)"
    assert hits(ctl, program, f"draw a={wild}->number b={wild}->next->number "
                              f"c={wild}:bytes(8)") == [dict(a=0, b=NULL, c=ZEROS)]


def test_indexes(seen):
    fixed = dict(far=99 * 99, some=[4, 9, 16, 25])
    assert seen("pick n=numbers[i] pairs[i].right far=numbers[99] some=squares[2..5]") == [
        dict(n=0, right=0, **fixed), dict(n=63 * 63, right=-63, **fixed),
        *[dict(n=OUT_OF_RANGE, right=OUT_OF_RANGE, **fixed)] * 2]


def test_statics_and_globals(seen):
    rest = dict(origin=dict(left=-1, right=-2), per_thread="<thread_local>")
    assert seen("count calls total origin per_thread") == [
        dict(calls=10, total=77, **rest), dict(calls=11, total=78, **rest)]


def test_locals_in_their_scope(seen):
    assert seen(f"{line_of(SOURCE, 'outer')} n outer") == [dict(n=5, outer=15)]
    assert seen(f"{line_of(SOURCE, 'inner')} n outer") == [dict(n=16, outer=15)]


def test_results(seen):
    assert seen("make_pair%return r=$retval") == [{"r": dict(left=11, right=-11)}]
    assert seen("make_wide%return n r=$retval") == [{"n": 12, "r": dict(a=12, b=13, c=14)}]
    assert seen("make_mixed%return r=$retval") == [{"r": {"id": 13}, "r.weight": VECTOR}]
    assert seen("attempt%return r=$retval:errno total") == [
        dict(r="ENOENT", total=78), dict(r=2, total=78)]


def test_a_return_has_its_own_entry(seen):
    calls = seen("factorial%return $params r=$retval $duration")
    assert [(call["n"], call["r"]) for call in calls] == [(1, 1), (2, 2), (3, 6)]
    assert 0 < calls[0]["duration"] < calls[1]["duration"] < calls[2]["duration"]


def test_a_stack_slot_is_not_read_before_it_is_filled(ctl, build):
    program = build(SOURCE, "-O0", "-fcf-protection=none")
    assert hits(ctl, program, "scopes+4 n") == [{"n": NOT_IN_SCOPE}]
    assert hits(ctl, program, "scopes n outer") == [{"n": 5, "outer": NOT_IN_SCOPE}]
    assert hits(ctl, program, f"{line_of(SOURCE, 'outer')} later") == [{"later": NOT_IN_SCOPE}]
    assert hits(ctl, program, f"{line_of(SOURCE, 'inner')} $vars") == [dict(n=16, outer=15)]


def test_a_lost_parameter_is_had_from_the_caller(ctl, program):
    assert hits(ctl, program, f"{line_of(SOURCE, 'forgotten')} given") == [
        {"given": 1234}, {"given": 51}]


def test_casts_addresses_and_conversions(ctl, program):
    [hit] = hits(ctl, program, "opaque data ((struct pair*)data)->right *(int*)data:x8 "
                               "at=&((struct pair*)data)->right some=data:s32[3] squares "
                               "past=squares[100] who=$comm")
    assert int(hit.pop("at"), 16) == int(hit.pop("data"), 16) + 8
    assert hit.pop("some")[::2] == [9, -9]
    assert hit == dict(right=-9, data_2=9, squares=cut([i * i for i in range(64)]),
                       past=OUT_OF_RANGE, who="data")


def test_raw_arguments_need_no_debug_data(ctl, build):
    program = build(SOURCE, "-O2", "-g0")
    assert hits(ctl, program, "integers %di:s8 b=%si:u16 $arg3:s32 h=$stack2:s64 $arg8:s64 "
                              "t=@total k=\\-3 top=%cx:b4@60/64")[0] == dict(
        arg1=-1, b=65535, arg3=-70000, h=-8, arg8=-8, t=77, k=-3, top=15)
    assert hits(ctl, program, "walk n=+0(+8(%di)):s64") == [
        {"n": 3}, {"n": NULL}, {"n": NULL}, {"n": UNREADABLE}]
    assert hits(ctl, program, "attempt%return $retval:errno") == [{"arg1": "ENOENT"}, {"arg1": 2}]
    assert "%di" in ctl.refused("add-probe", "-x", program, "walk link")


def test_vars_leaves_out_what_is_too_large_and_says_so(ctl, program):
    spec = f"{line_of(SOURCE, 'spacious')} $vars"
    assert hits(ctl, program, spec) == [{"n": 17}]
    result = ctl.text("add-probe", "-x", program, spec)
    assert "'huge' is left out" in result.stdout + result.stderr


def test_a_variable_that_the_program_took_over_from_a_library(ctl, build):
    library = build("values/shared.c", "-DLIBRARY", "-shared", "-fPIC", name="libshared.so")
    program = build("values/shared.c", str(library))
    out = ctl.json("trace", "-x", library, "consult setting", "--", program)
    assert out.values("setting") == [2]


def test_every_form_of_sdt_operand(ctl, build):
    program = build("values/operands.c", "-O2", "-g0")
    [hit] = hits(ctl, program, "%sdt_forms:all $params arg8=$arg8:string")
    assert [hit[f"arg{n}"] for n in range(1, 10)] == [
        -128, 0x12, -7, -11, 12, 13, -11, "marked", VECTOR]


def test_errors_name_the_cause(ctl, program):
    cases = {
        "walk lnik": "did you mean 'link'? Available here: link",
        "walk totl": "did you mean 'total'",
        "walk link->nxet": "did you mean 'next'",
        "walk ((struct lnk*)link)->next": "did you mean 'link'",
        "walk link->number->x": "cast it first",
        "opaque *data": "cast it",
        "bits &flags->step": "bitfield",
        "walk *link:string": "takes a pointer or an array",
        "walk link:bytes": "say how many bytes",
        "walk $arg2": "has 1 argument",
        "walk $retval": "FUNC%return",
        "walk $duration": "FUNC%return",
        "walk%return $retval": "returns nothing",
        "scopes%return outer": "is a local",
        "attempt%return x=squares[n]:string($retval)": "both the entry and the return",
        "opaque *huge": "limit of 2048 fields and members",
        "pick numbers[0..999]": "limit is 3000",
        "walk link" + "->next" * 14: "pointer depth",
    }
    for spec, cause in cases.items():
        assert cause in ctl.refused("add-probe", "-x", program, spec), spec


@pytest.mark.parametrize("options", C_BUILDS)
def test_a_changed_signature_gives_no_false_value(ctl, build, options):
    compiler, *flags = options.split()
    program = build("values/rewritten.c", *flags, compiler=compiler)
    dropped = 15 if "-O0" in flags else "<optimized_out>"
    assert hits(ctl, program, "ignored%return r=$retval", 1) == [{"r": dropped}]
    assert hits(ctl, program, "used%return r=$retval", 1) == [{"r": 16}]
    [hit] = hits(ctl, program, "shifted kept", 1)
    assert hit["kept"] == 20 or ("-O2" in flags and hit["kept"] == "<unsupported>")
    assert hits(ctl, program, "foreign first second", 1) == [dict(first=30, second=40)]
