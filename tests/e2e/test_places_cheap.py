"""A site moves to an instruction that the kernel emulates only if it reports the same there."""

import pytest

from harness.paths import PROGRAMS

N = 0x500000007
BOTH = "n=%di:u64 pointed=+0(%si):u64"


@pytest.fixture
def program(build):
    return build("cheap.c", str(PROGRAMS / "cheap.S"), "-O2", "-fcf-protection=none")


def sites(ctl, program, spec):
    [probe] = ctl.json("add-probe", "--dry-run", "-x", program, spec).of_type("probe")
    return probe["sites"]


@pytest.mark.parametrize("spec, cheap, fields", [
    (f"shuffled {BOTH}", True, {"n": N, "pointed": 9}),
    ("narrowed n=%di:u32", True, {"n": 7}),
    ("narrowed n=%di:u64", False, {"n": N}),
    (f"storing {BOTH}", False, {"n": N, "pointed": 9}),
    (f"loading {BOTH}", False, {"n": N, "pointed": 9}),
    (f"looping {BOTH}", False, {"n": N, "pointed": 9}),
    (f"shared {BOTH}", False, {"n": N, "pointed": 9}),
    (f"shuffled+0 {BOTH}", False, {"n": N, "pointed": 9}),
    ("many on_stack pointed=*pointer global", True, {"on_stack": 7, "pointed": 8, "global": 77})])
def test_a_site_moves_only_if_nothing_changes(ctl, program, spec, cheap, fields):
    assert [site["cheap"] for site in sites(ctl, program, spec)] == [cheap]
    out = ctl.json("trace", "-x", program, spec, "--", program)
    assert [event["fields"] for event in out.events] == [fields]


def test_the_stack_and_instruction_pointers_are_those_of_the_plain_site(ctl, program):
    raw = "sp=%sp ip=%ip caller=$stack0"
    assert sites(ctl, program, f"shuffled {raw}")[0]["cheap"]
    out = ctl.json("trace", "-x", program, f"moved=shuffled {raw}", f"plain=shuffled+0 {raw}",
                   "--", program)
    first, second = out.events
    assert first["fields"] == second["fields"] and len(first["fields"]) == 3


def test_a_moved_entry_is_paired_with_its_return(ctl, program):
    spec = "many%return r=$retval on_stack took=$duration"
    entries = [site for site in sites(ctl, program, spec) if site["role"] == "entry"]
    assert [site["cheap"] for site in entries] == [True]
    out = ctl.json("trace", "-x", program, spec, "--", program)
    assert (out.values("r"), out.values("on_stack")) == ([0], [7]) and out.values("took")[0] > 0


def test_moved_and_plain_sites_agree_in_libc(host, ctl):
    """`+0` never moves, so it shows what each call of a moved entry has to report."""
    raw = "a=%di b=%si c=%dx sp=%sp caller=$stack0"
    probes = ctl.json("add-probe", "--dry-run", "--no-inlines", "-x", "libc",
                      f"[a-f]* {raw}").of_type("probe")
    moved = {probe["sites"][0]["location"].partition("+")[0] for probe in probes
             if len(probe["sites"]) == 1 and probe["sites"][0]["cheap"]
             and "+" in probe["sites"][0]["location"]}
    names = sorted(name for name in moved if name.isidentifier() and name[0] != "_")
    specs = [f"{kind}_{name}={name}{offset} {raw}" for name in names
             for kind, offset in (("moved", ""), ("plain", "+0"))]
    out = ctl.json("trace", "--no-inlines", "-x", "libc", *specs, "--",
                   "tar", "cf", host.folder / "headers.tar", "-C", "/usr/include", "arpa")
    seen = {}
    for event in out.events:
        kind, _, name = event["probe"].partition("_")
        seen.setdefault(name, {"moved": [], "plain": []})[kind].append(event["fields"])
    assert len(seen) >= 8 and out.summary["complete"]
    assert [name for name, both in seen.items() if both["moved"] != both["plain"]] == []
