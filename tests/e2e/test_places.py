"""Every copy of the code is probed, and one call or one run of a line is one event."""

import re

import pytest

from harness.paths import PROGRAMS
from harness.truth import line_of, told

OTHER = str(PROGRAMS / "copies_other.c")
BUILDS = ["gcc -O0", "gcc -O2", "gcc -O3 -fcf-protection", "gcc -Os -no-pie", "gcc -O2 -flto",
          "clang -O0", "clang -O2"]
FUNCTIONS = ["inlined", "both", "cloned", "split", "chilly", "looping", "twin", "chosen"]


def copies(build, how="gcc -O2"):
    compiler, *flags = how.split()
    return build("copies.c", OTHER, *flags, compiler=compiler)


def dry_run(ctl, program, *words):
    return ctl.json("add-probe", "--dry-run", "-x", program, *words).of_type("probe")


@pytest.mark.parametrize("how", BUILDS)
def test_one_call_is_one_event(host, build, ctl, how):
    program = copies(build, how)
    out = ctl.json("trace", "-x", program, *(f"{name} n" for name in FUNCTIONS), "--", program)
    truth = told(host, program)
    for name in FUNCTIONS:
        events = [event for event in out.events if event["probe"] == name]
        assert len(events) == len(truth[name]), name
        # An optimiser may have dropped an inlined copy's parameter, but not a called one's.
        for event, n in zip(events, truth[name]):
            if "n" not in event.get("missing", {}) or name not in ("inlined", "both", "split"):
                assert event["fields"] == {"n": n}, name


def test_the_optimiser_made_the_copies_that_these_tests_are_about(host, build):
    symbols = host.run("nm", copies(build)).stdout
    for pattern in (r"cloned\.(constprop|isra)", r"split\.part", r"chilly\.cold", r" i chosen"):
        assert re.search(pattern, symbols), pattern


@pytest.mark.parametrize("how", BUILDS)
def test_one_run_of_a_line_is_one_event(host, build, ctl, how):
    program = copies(build, how)
    loop, branch = line_of("copies.c", "in the loop"), line_of("copies.c", "in the branch")
    out = ctl.json(
        "trace", "-x", program, f"by_file=copies.c:{loop} i",
        f"by_function=lines:{loop - line_of('copies.c', 'long lines(')} i",
        "by_text=lines;total+=* i", f"branch=copies.c:{branch} i",
        "by_file_text=copies.c;*inthebranch i",
        f"inlined=copies.c:{line_of('copies.c', 'in inlined')} n", "--", program)
    truth = told(host, program)
    for probe in ("by_file", "by_function", "by_text"):
        assert out.values("i", probe) == truth["turn"], probe
    for probe in ("branch", "by_file_text"):
        assert out.values("i", probe) == truth["branch"], probe
    assert out.values("n", "inlined") == truth["inlined"]


def test_copies_can_be_left_out_or_picked(host, build, ctl):
    program = copies(build)
    truth = told(host, program)
    out = ctl.json("trace", "--no-inlines", "-x", program, "both n", "first=twin@copies.c n",
                   "second=twin@copies_other.c n", "--", program)
    assert out.values("n", "both") == [n for n in truth["both"] if n > 100]
    assert out.values("n", "first") == [n for n in truth["twin"] if n < 100]
    assert out.values("n", "second") == [n for n in truth["twin"] if n > 100]
    assert "only as inlined" in ctl.refused("add-probe", "--no-inlines", "-x", program, "inlined")


def test_the_reply_lists_sites_and_what_is_not_covered(build, ctl):
    program = copies(build)
    [entry], [leaving] = dry_run(ctl, program, "both"), dry_run(ctl, program, "both%return")
    assert sorted(site["inlined"] for site in entry["sites"]) == [False, True]
    assert {site["source_text"] for site in entry["sites"]} == {"long both(long n) {"}
    [gap] = leaving["uncovered"]
    assert gap["location"].startswith("main+") and "inlined" in gap["reason"]
    [indirect] = dry_run(ctl, program, "chosen")
    assert {site["location"] for site in indirect["sites"]} == {"chosen_even", "chosen_odd"}


def test_default_names_groups_and_the_comma_form(build, ctl):
    program = build("tst.c")
    out = ctl.json("trace", "-x", program, "func xxx", "func:4 zzz", "func%return $retval",
                   "mine:entry=func xxx", "p:old,@tst.c:6,xxx,zzz", "r:old_return,func,$rv",
                   "--", program)
    assert {event["probe"]: event["fields"] for event in out.events} == {
        "func": {"xxx": 10}, "func_L4": {"zzz": 31}, "func__return": {"arg1": 131},
        "mine:entry": {"xxx": 10}, "old": {"xxx": 10, "zzz": 31}, "old_return": {"arg1": 131}}
    assert len(out.events) == 60


def test_a_glob_gives_a_probe_for_each_function_unless_it_is_named(host, build, ctl):
    program = copies(build)
    truth = told(host, program)
    out = ctl.json("trace", "-x", program, "c[hl][io][ln]* n", "all=c[hl][io][ln]* n",
                   "--", program)
    assert out.values("n", "chilly") == truth["chilly"]
    assert out.values("n", "cloned") == truth["cloned"]
    assert sorted(out.values("n", "all")) == sorted(truth["chilly"] + truth["cloned"])
    probes = dry_run(ctl, program, "l[io]* count")
    assert [probe["name"] for probe in probes] == ["lines"]
    assert "'looping'" in probes[0]["notes"][0]


def test_offsets_and_addresses(host, build, ctl):
    program = build("tst.c", "-fcf-protection=none")
    [probe] = dry_run(ctl, program, "func:4")
    [site] = probe["sites"]
    host.run("strip", "-o", "bare", program)
    out = ctl.json("trace", "-x", program, f"offset={site['location']} zzz",
                   f"address={site['address']} zzz", "--", program)
    assert out.values("zzz", "offset") == out.values("zzz", "address") == [*range(4, 32, 3)]
    bare = host.folder / "bare"
    out = ctl.json("trace", "-x", bare, f"{site['address']} n=-20(%bp):s32", "--", bare)
    assert out.values("n") == [*range(1, 11)]
    assert "0x10" in ctl.refused("add-probe", "-x", bare, "0x10")


def test_places_that_are_refused(build, ctl):
    program = copies(build)
    empty = line_of("copies.c", "// no code")
    for spec, wanted in {
            f"copies.c:{empty}": f"copies.c:{empty - 1} and copies.c:{empty + 1}",
            f"lines:{empty - 1}": "count from its declaration",
            "copeis.c:10": "did you mean 'copies.c'",
            "lines;nothing*": "no line of 'lines' matches",
            "lines;*nocode": "has no code",
            "twin+1": "one copy",
            "inlined%return": "inlined copy has no return",
            "lines@copies_other.c": "defined elsewhere",
            "fprintf": "-x libc",
            "%sdt_a:b": "no SDT markers"}.items():
        assert wanted in ctl.refused("add-probe", "-x", program, spec), spec


def test_a_glob_may_match_ten_thousand_functions(host, ctl):
    (host.folder / "many.s").write_text("".join(
        f".type f{i}, @function\nf{i}: ret\n.size f{i}, 1\n" for i in range(10_001)))
    host.run("gcc", "-shared", "-nostdlib", "many.s", "-o", "many.so")
    library = host.folder / "many.so"
    assert len(dry_run(ctl, library, "f[1-9]*")) == 10_000
    assert "the limit for one spec is 10000" in ctl.refused("add-probe", "-x", library, "f*")


@pytest.mark.parametrize("how", ["gcc -O0", "gcc -O2", "gcc -O2 -no-pie -fno-pie", "clang -O2",
                                 "gcc -O2 -fuse-ld=lld", "gcc -O2 -fuse-ld=lld -static"])
def test_markers(host, build, ctl, how):
    compiler, *flags = how.split()
    program = build("markers.c", *flags, compiler=compiler)
    assert told(host, program) == {}
    out = ctl.json("trace", "-x", program, "%sdt_shop:*", "--", program)
    assert out.values("arg1", "sdt_shop:guarded") == [1, 2, 3]
    forms = [event["fields"] for event in out.events if event["probe"] == "sdt_shop:forms"]
    assert [list(fields.values()) for fields in forms] == [
        [n, 42, -7, [10, -20, 30, -40][n % 4], -n, n + 200] for n in (1, 2, 3, 4)]
    assert "did you mean '%sdt_shop:forms'" in ctl.refused(
        "add-probe", "-x", program, "%sdt_shop:froms")


def test_a_semaphore_that_the_kernel_misses_in_a_library(host, ctl):
    host.shell(f"""gcc -O2 -fuse-ld=lld -shared -fPIC -Dmain=run {PROGRAMS}/markers.c -o libshop.so
        echo 'int run(void); int main(void) {{ return run(); }}' >main.c
        gcc main.c $PWD/libshop.so -o main""")
    added = ctl.text("add-probe", "-x", host.folder / "libshop.so", "guarded=%sdt_shop:guarded")
    assert "cannot find this marker's semaphore" in added.stdout
    assert ctl.json("stream", "guarded", "--", "./main").values("arg1") == [1, 2, 3]
    assert ctl.json("stream", "guarded", "--", "true").events == []
