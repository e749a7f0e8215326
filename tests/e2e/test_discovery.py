"""`functions`, `lines`, `vars` and `--dry-run` show what can be probed, and agree with it."""

import pytest

from guest.kernels import find_kernel
from harness.paths import PROGRAMS
from harness.tracectl import Tracectl
from harness.truth import line_of


@pytest.fixture
def program(build):
    return build("copies.c", str(PROGRAMS / "copies_other.c"), "-O2")


def test_functions(ctl, program):
    listed = {each["name"]: each for each in ctl.json("functions", "-x", program).records}
    assert listed["inlined"]["inlined_only"] and not listed["both"]["inlined_only"]
    assert listed["lines"]["line"] == line_of("copies.c", "long lines(")
    assert {"twin@copies.c", "twin@copies_other.c", "split", "cloned"} <= set(listed)
    assert not [name for name in listed if ".part" in name or ".cold" in name]
    assert ctl.text("functions", "-x", program, "ch*n").stdout.split() == ["chosen", "chosen_even"]


def test_markers_are_listed(build, ctl):
    listed = ctl.text("functions", "-x", build("markers.c"), "%*").stdout.split()
    assert listed == ["%sdt_shop:forms", "%sdt_shop:guarded"]


@pytest.mark.parametrize("how", ["gcc -O0", "gcc -O2", "clang -O2"])
def test_a_line_is_numbered_exactly_if_it_can_be_probed(build, ctl, how):
    compiler, flag = how.split()
    program = build("copies.c", str(PROGRAMS / "copies_other.c"), flag, compiler=compiler)
    source = (PROGRAMS / "copies.c").read_text().splitlines()
    first = line_of("copies.c", "long lines(")
    lines = ctl.json("lines", "-x", program, "lines").records
    assert [line["text"] for line in lines] == source[first - 1:source.index("}", first) + 1]
    assert {line["probeable"] for line in lines} == {True, False}
    specs = [(f"lines:{line['offset']}", line["probeable"]) for line in lines]
    specs += [(f"copies.c:{line['line']}", line["probeable"])
              for line in ctl.json("lines", "-x", program, "copies.c:10-50").records]
    for spec, probeable in specs:
        result = ctl.text("add-probe", "--dry-run", "-x", program, spec, status=None)
        assert (result.status == 0) == probeable, result


def test_vars(ctl, program):
    [site] = ctl.json("vars", "-x", program, "lines;total+=*").records
    assert site["site"]["line"] == line_of("copies.c", "in the loop")
    shown = {each["name"]: (each["parameter"], each["readable"]) for each in site["variables"]}
    assert shown == {"count": (True, True), "total": (False, True), "i": (False, True)}
    assert len(ctl.json("vars", "-x", program, "both").records) == 2
    assert len(ctl.json("vars", "--no-inlines", "-x", program, "both").records) == 1
    [site] = ctl.json("vars", "-x", program, "chilly%return").records
    assert [each["name"] for each in site["variables"]] == ["n"]


def test_no_daemon_is_needed_and_a_dry_run_changes_nothing(host, ctl, program):
    assert "lines" in Tracectl(host).text("functions", "-x", program).stdout.split()
    shown = ctl.text("add-probe", "--dry-run", "-x", program, "lines;total+=* i").stdout
    assert "total += hidden(i) * 2;" in shown
    assert ctl.json("list-probes").records == []


def test_any_kernel_file_can_be_looked_at(ctl):
    kernel = find_kernel("6.1")
    where = ["-k", kernel.vmlinux]
    assert ctl.text("functions", *where, "vfs_rea?").stdout.split() == ["vfs_read"]
    lines = ctl.json("lines", *where, "--source", kernel.source("fs/namei.c").parents[1],
                     "getname_flags").records
    assert lines[0]["text"].startswith("getname_flags(")
    [site] = ctl.json("vars", *where, "vfs_read").records
    assert [each["name"] for each in site["variables"]][:4] == ["file", "buf", "count", "pos"]
    [probe] = ctl.json("add-probe", "--dry-run", *where, "vfs_read count").records
    assert "another build" in probe["notes"][0]
    assert "start-up code" in ctl.refused("add-probe", "--dry-run", *where, "start_kernel")
    [probe] = ctl.json("add-probe", "--dry-run", "-m", kernel.module_debug_file,
                       "cpuid_read count").records
    assert probe["sites"][0]["source_file"].endswith("cpuid.c")


def test_a_kernel_index_outlives_the_daemon_and_is_made_again_if_damaged(host):
    def resolve():
        daemon = host.start_daemon()
        probes = daemon.ctl.json("add-probe", "--dry-run", "-k", find_kernel("6.1").vmlinux,
                                 "vfs_read count", "fsnotify_access").records
        daemon.stop()
        return [probe["sites"] for probe in probes]

    sites = resolve()
    assert len({site["location"].partition("+")[0] for site in sites[1]}) > 3
    [index] = (host.folder / "daemon.state/cache/indexes").iterdir()
    whole, written = index.read_bytes(), index.stat().st_mtime_ns
    assert resolve() == sites and index.stat().st_mtime_ns == written
    for damaged in (whole.replace(b"vfs_read\0", b"vfs_reap\0"), whole[:1000], b""):
        index.write_bytes(damaged)
        assert resolve() == sites and index.read_bytes() == whole
