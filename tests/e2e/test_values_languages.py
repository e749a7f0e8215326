"""The values of C++, Rust and Go."""

import pytest

from harness.paths import PROGRAMS
from values.hits import NOT_IN_SCOPE, OUT_OF_RANGE, hits, line_of


@pytest.fixture(params=["g++ -O0", "g++ -O2", "clang++ -O0", "clang++ -O2"])
def cpp(request, ctl, build):
    compiler, level = request.param.split()
    program = build("values/classes.cc", "-std=c++17", level, compiler=compiler)
    return lambda spec: hits(ctl, program, spec)


def test_cpp_library_types(cpp):
    assert cpp("Texts text view copy") == [
        dict(text="short", view="view", copy="a copy that is too long to be kept inline"),
        dict(text="a\0b", view="", copy="")]
    assert cpp("Numbers numbers i chosen=numbers[i]") == [
        dict(numbers=[10, 20, 30], i=1, chosen=20),
        dict(numbers=[10, 20, 30], i=3, chosen=OUT_OF_RANGE)]
    assert cpp("Greet%return n r=$retval") == [dict(n=3, r="hhh")]


def test_cpp_classes(cpp):
    assert cpp("shop::Item::Sell count id hidden=this->Named::id price root size sold opened") == [
        dict(count=5, id=4, hidden=2, price=3, root=1, size="kLarge", sold=9, opened=8)]
    assert cpp("shop::Item::Sell *this") == [
        {"this": {"Named::id": 2, "root": 1, "price": 3, "id": 4, "size": "kLarge"}}]
    assert cpp("Pass%return owner more r=$retval") == [
        dict(owner=dict(handle=6), more=7, r=dict(handle=13))]


def test_a_spilled_flag_is_not_computed_from_its_address(cpp):
    [hit] = cpp(f"{line_of(PROGRAMS / 'values/classes.cc', 'spilled')} flag")
    assert hit["flag"] in (True, "<optimized_out>")


def test_the_instances_of_a_template_share_a_type_that_holds_them_all(cpp):
    assert cpp("Either value") == [{"value": n} for n in (-1, 4000000000, -5000000000)]


@pytest.mark.parametrize("level", "03")
def test_rust(ctl, build, level):
    program = build("values/owned.rs", f"-Copt-level={level}")
    same = dict(name="tea", sizes=[1, 2], first=-3, label="fragile", weights=[5, -6], count=7)
    assert hits(ctl, program, "owned::ship order.name order.sizes first=order.place.0 label "
                              "weights count order.discount.Some.0") == [
        dict(_0=15, **same), dict(_0=NOT_IN_SCOPE, **same)]
    whole = hits(ctl, program, "owned::ship order.discount")
    assert [hit["discount"]["variant"] for hit in whole] == ["Some", "None"]
    assert hits(ctl, program, "owned::ship%return r=$retval") == [{"r": -7}] * 2
    assert hits(ctl, program, "owned::parcel count") == [dict(count=9)]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_parameters_after_an_int128_that_compilers_disagree_on(ctl, build, compiler):
    program = build("values/wide.c", "-O0", compiler=compiler)
    assert hits(ctl, program, "wide split last") == [dict(split="05" + "00" * 15, last=6)]


@pytest.mark.parametrize("flags", [[], ["-gcflags=-N -l"]], ids=["optimised", "plain"])
def test_go(ctl, build, flags):
    program = build("values/slices.go", *flags)
    assert hits(ctl, program, "main.store key e *t") == [
        dict(key="colour", e=dict(small=-1, large=2), t=dict(name="main", rows=[3, -4]))]
    assert hits(ctl, program, "main.store%return r=$retval main.kept") == [
        {"r": dict(r0=6, r1="olour"), "kept": 9}]
    held = line_of(PROGRAMS / "values/slices.go", "held")
    word = "loc" if flags else "<optimized_out>"
    assert hits(ctl, program, f"{held} n escaped word") == [dict(n=3, escaped=4, word=word)]
    assert hits(ctl, program, "main.store:1 key e") == [
        dict(key="colour", e=dict(small=-1, large=2))]
    # The stack moves several times on the way down.
    assert hits(ctl, program, "main.deep%return n r=$retval") == [
        dict(n=n, r=n) for n in range(201)]
