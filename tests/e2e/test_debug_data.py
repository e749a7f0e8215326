"""Debug data is found and read in every form in which it is shipped."""

import functools
import http.server
import threading

import pytest

from harness.paths import PROGRAMS
from harness.tracectl import Tracectl

SEPARATE = "objcopy --only-keep-debug tst tst.debug; "
LINKED = SEPARATE + "objcopy --strip-all --add-gnu-debuglink=tst.debug tst; "
DWZ = "gcc -g tst.c -o tst; cp tst twin; dwz -m common.debug "
FORMS = {
    "gcc DWARF 4": "gcc -gdwarf-4 tst.c -o tst",
    "gcc DWARF 5": "gcc -gdwarf-5 tst.c -o tst",
    "gcc 64-bit DWARF": "gcc -g -gdwarf64 tst.c -o tst",
    "clang DWARF 4": "clang -gdwarf-4 tst.c -o tst",
    "clang DWARF 5 and lld": "clang -gdwarf-5 -fuse-ld=lld tst.c -o tst",
    "static": "gcc -g -static tst.c -o tst",
    "link": "gcc -g tst.c -o tst; " + LINKED,
    "link to .debug": "gcc -g tst.c -o tst; " + LINKED + "mkdir .debug; mv tst.debug .debug",
    "link without build id": "gcc -g -Wl,--build-id=none tst.c -o tst; " + LINKED,
    "dwz": DWZ + "-r tst twin",
    "dwz and link": DWZ + "-M $PWD/common.debug tst twin; " + LINKED,
    "gcc split 4": "gcc -gdwarf-4 -gsplit-dwarf tst.c -o tst",
    "gcc split 5": "gcc -gdwarf-5 -gsplit-dwarf tst.c -o tst",
    "clang split 5": "clang -gdwarf-5 -gsplit-dwarf -c tst.c; clang tst.o -o tst",
    "split and moved": "mkdir b; cd b; gcc -g -gsplit-dwarf ../tst.c -o tst; mv * ..",
    "split with a relative folder": "gcc -g -gsplit-dwarf -fdebug-prefix-map=$PWD=. tst.c -o tst",
    "zlib": "gcc -g -gz=zlib tst.c -o tst",
    "zlib-gnu": "gcc -g tst.c -o tst; objcopy --compress-debug-sections=zlib-gnu tst",
    "zstd": "gcc -g tst.c -o tst; objcopy --compress-debug-sections=zstd tst",
}


def make(host, script):
    """Builds in a folder, and with files, that only root may read."""
    host.shell(f"umask 077; mkdir private; cd private; cp {PROGRAMS}/tst.c .; {script}")
    return host.folder / "private/tst"


def check_traced(ctl, program):
    out = ctl.json("trace", "-x", program, "in=func xxx", "mid=func:4 zzz", "file=tst.c:6 zzz",
                   "out=func%return r=$retval", "--", program)
    assert out.values("xxx", "in") == [*range(1, 11)]
    assert out.values("zzz", "mid") == out.values("zzz", "file") == [*range(4, 32, 3)]
    assert out.values("r", "out") == [*range(104, 132, 3)]


def build_id(host, program):
    return host.shell(f"readelf -n {program} | sed -n 's/.*Build ID: //p'").strip()


@pytest.mark.parametrize("form", FORMS)
def test_a_form(host, ctl, form):
    check_traced(ctl, make(host, FORMS[form]))


def test_a_build_id_tree(host):
    program = make(host, "gcc -g tst.c -o tst; " + SEPARATE + "strip tst")
    name = build_id(host, program)
    host.shell(f"mkdir -p tree/.build-id/{name[:2]}; "
               f"mv private/tst.debug tree/.build-id/{name[:2]}/{name[2:]}.debug")
    mount = ["unshare", "--mount", "sh", "-ec", 'mount --bind tree /usr/lib/debug; exec "$@"', "sh"]
    check_traced(Tracectl(host, wrapper=mount), program)


def test_mini_debug_info_names_functions(host, ctl):
    program = make(host, "gcc -g tst.c -o tst; " + SEPARATE + """strip -g tst.debug; xz tst.debug
        strip tst; objcopy --add-section .gnu_debugdata=tst.debug.xz tst""")
    out = ctl.json("trace", "-x", program, "func n=%di:s32", "--", program)
    assert out.values("n") == [*range(1, 11)]


@pytest.mark.parametrize("form, file", [("link", "tst.debug"), ("dwz", "common.debug"),
                                        ("gcc split 5", "tst.dwo")])
def test_a_missing_file_is_named_and_used_once_it_is_there(host, ctl, form, file):
    program = make(host, FORMS[form] + f"\nmv {file} aside")
    for spec in ("func xxx", "func:4", "tst.c:6"):
        assert f"private/{file}' is missing" in ctl.refused("add-probe", "-x", program, spec), spec
    host.shell(f"mv private/aside private/{file}")
    check_traced(ctl, program)


def test_the_debug_file_of_another_build_is_not_used(host, ctl):
    program = make(host, FORMS["link"] + "gcc -g -O1 tst.c -o tst.debug")
    assert "another build" in ctl.refused("add-probe", "-x", program, "func xxx")


def test_the_package_to_install_is_named(ctl):
    assert "tar-dbgsym" in ctl.refused("add-probe", "--dry-run", "-x", "tar", "tar.c:100")


def test_debuginfod_gives_debug_data_and_source(host):
    program = make(host, "gcc -g tst.c -o tst; " + SEPARATE + "strip tst")
    served = host.folder / "served/buildid" / build_id(host, program)
    host.shell(f"mkdir -p {served}/source{program.parent}; mv private/tst.debug {served}/debuginfo;"
               f"mv private/tst.c {served}/source{program.parent}")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler,
                                directory=host.folder / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            ctl = host.start_daemon(wrapper=[
                "env", f"DEBUGINFOD_URLS=http://127.0.0.1:{server.server_port}", "no_proxy=*"]).ctl
            check_traced(ctl, program)
            out = ctl.json("trace", "-x", program, "func;returnzzz* zzz", "--", program)
            assert out.values("zzz") == [*range(4, 32, 3)]
            error = ctl.refused("add-probe", "-x", host.build("tst.c", "-s", "-O1"), "tst.c:6")
            assert "debuginfod does not have it" in error
        finally:
            server.shutdown()


def test_a_pattern_needs_its_source(host, ctl):
    program = make(host, "gcc -g tst.c -o tst; mkdir ../moved; mv tst.c ../moved")
    assert "tst.c' is not at hand" in ctl.refused("add-probe", "-x", program, "func;return*")
    host.shell("touch -d tomorrow moved/tst.c")
    [probe] = ctl.json("add-probe", "--source", host.folder / "moved", "-x", program,
                       "func;return*").of_type("probe")
    assert [site["line"] for site in probe["sites"]] == [6]
    assert "is newer than" in probe["notes"][0]
    host.shell("sed -i '1i // three\\n// new\\n// lines' moved/tst.c")
    assert "not the text" in ctl.refused("add-probe", "--source", host.folder / "moved",
                                         "-x", program, "func;zzz+=*")
