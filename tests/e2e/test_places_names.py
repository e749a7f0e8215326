"""Functions are named as people write them, and whatever is listed can be pasted back."""

import pytest

CXX = {
    "shop::Cart::Cart": [1],
    "shop::Cart::add": [2, 3, 4],
    "Cart::add(int)": [2],
    "shop::Cart::add(int, const std::string &)": [3],
    "add(unsigned long)": [4],
    "shop::Cart::add(size_t)": [4],
    "shop::Cart::peek(int)": [5],
    "shop::Cart::peek(int) const": [6],
    "shop::Cart::operator+=": [7],
    "shop::Cart::operator()(int)": [8],
    "shop::Cart::operator<": [9],
    "shop::weigh": [10, 11],
    "weigh<long>": [11],
    "unnamed": [12],
    "shop::versioned": [13],
    "shop::v2::versioned": [13],
    "shop::Cart::p*": [5, 6],
}
RUST = {"names::shop::Cart::add": [1], "Cart::add": [1], "shop::Cart::price": [2],
        "<names::shop::Cart as names::shop::Priced>::price": [2], "shop::weigh": [3, 4]}
GO = {"main.(*Cart).Add": [1], "main.Cart.Add": [1], "Cart.Price": [2], "main.plain": [3],
      "plain": [3]}
BUILDS = [("names.cc", "g++", "-O0", CXX), ("names.cc", "g++", "-O2", CXX),
          ("names.cc", "clang++", "-O2", CXX), ("names.rs", "rustc", "-Copt-level=0", RUST),
          ("names.rs", "rustc", "-Copt-level=2", RUST),
          ("names.rs", "rustc", "-Csymbol-mangling-version=v0", RUST),
          ("names.go", "go", "-trimpath", GO)]
each_build = pytest.mark.parametrize("source, compiler, flag, names", BUILDS,
                                     ids=[f"{each[1]} {each[2]}" for each in BUILDS])


@each_build
def test_names_as_people_write_them(build, ctl, source, compiler, flag, names):
    program = build(source, flag, compiler=compiler)
    specs = [f"p{i}={name} n" for i, name in enumerate(names)]
    out = ctl.json("trace", "-x", program, *specs, "--", program)
    assert {name: out.values("n", f"p{i}") for i, name in enumerate(names)} == names


@each_build
def test_whatever_is_listed_can_be_pasted_back(build, ctl, source, compiler, flag, names):
    program = build(source, flag, compiler=compiler)
    listed = ctl.json("functions", "-x", program).of_type("function")
    own = [each for each in listed if each.get("source_file", "").endswith(source)]
    assert len(own) >= 4
    sample = own + listed[::len(listed) // 40 + 1]
    for each in sample:
        result = ctl.json("add-probe", "--dry-run", "-x", program, f"p={each['name']}", status=None)
        # Some functions of a runtime begin with an instruction that takes no probe.
        assert result.status == 0 or (each not in own and "cannot probe" in result.stderr), result
        for probe in result.of_type("probe"):
            assert not any("covers" in note for note in probe["notes"]), probe


def test_a_destructor_that_deletes_is_one_call(build, ctl):
    program = build("names.cc")
    out = ctl.json("trace", "-x", program, "shop::Cart::~Cart total=this->total", "--", program)
    assert out.values("total") == [1]


def test_a_wrong_signature_lists_the_overloads(build, ctl):
    program = build("names.cc")
    assert "'shop::Cart::add(int)'" in ctl.refused("add-probe", "-x", program, "Cart::add(float)")
    assert "did you mean 'Cart::peek'" in ctl.refused("add-probe", "-x", program, "Cart::peak")


def test_a_stripped_go_program_still_has_its_names(build, ctl):
    program = build("names.go", "-ldflags=-s -w")
    out = ctl.json("trace", "-x", program, "main.plain n=%ax:s64", "--", program)
    assert out.values("n") == [3]
