"""Which file a probe goes into: by a short name, by a search of the target, or in a container."""

import pytest

from harness.paths import PROGRAMS
from harness.process import wait_until


@pytest.fixture
def caller(host):
    """A program that finds its own libgreet in lib/."""
    source = PROGRAMS / "versions.c"
    host.shell(f"""
        mkdir lib; echo 'V1 {{ greet; everywhere; }}; V2 {{ greet; }} V1;' >map
        gcc -g -DLIBRARY -shared -fPIC -Wl,--version-script=map,-soname,libgreet.so.1 \
            {source} -o lib/libgreet.so.1
        gcc -g {source} lib/libgreet.so.1 -Wl,--enable-new-dtags,-rpath,'$ORIGIN/lib' -o caller""")
    return host.folder / "caller"


def test_all_versions_of_a_symbol_or_one(ctl, caller):
    out = ctl.json("trace", "-x", "libgreet", "greet n", "old=greet@V1 n", "new=greet@@V2 n",
                   "--", caller)
    assert [out.values("n", probe) for probe in ("greet", "old", "new")] == [[1, 2], [1], [2]]


def test_the_library_path_of_the_command_counts(host, ctl, caller):
    host.shell("cp -r lib other")
    result = host.run(*ctl.argv, "trace", "-x", "libgreet", "greet n", "--", caller,
                      env={"LD_LIBRARY_PATH": str(host.folder / "other")})
    assert "n=1" in result.stdout and "n=2" in result.stdout


def test_a_search_says_what_it_chose_and_refuses_to_guess(host, ctl, caller):
    result = ctl.text("trace", "greet n", "--", caller)
    assert "n=2" in result.stdout and str(host.folder / "lib/libgreet.so.1") in result.stderr
    error = ctl.refused("trace", "everywhere", "--", caller)
    assert "ambiguous" in error and str(caller) in error and "libgreet.so.1" in error
    error = ctl.refused("trace", "gerte", "--", caller)
    assert "its libraries or the kernel" in error
    assert "did you mean 'greet'" in ctl.refused("trace", "gret", "--", caller)
    assert "did you mean 'libgreet'" in ctl.refused("trace", "-x", "libgret", "greet", "--", caller)


def test_the_files_of_a_running_process(ctl, puppet):
    for spec, file in {"hit": puppet.path.name, "getppid": "libc.so.6"}.items():
        [probe] = ctl.json("add-probe", "--dry-run", "-p", puppet.pid, spec).of_type("probe")
        assert probe["file"].endswith("/" + file) and file in probe["notes"][0]


def test_a_process_whose_file_was_deleted(host, ctl, puppet):
    host.run("rm", puppet.path)
    stream = ctl.open("trace", "-p", puppet.pid, "hit n")
    puppet.do("hit", 1, 2)
    assert stream.stop().values("n") == [1, 2]


def test_a_program_and_its_debug_file_in_another_mount_namespace(host, ctl):
    host.shell("mkdir box")
    inside = host.folder / "box/puppet"
    enter = """mount -t tmpfs -o mode=700 box box; cp "$0" box/puppet; cd box
        objcopy --only-keep-debug puppet puppet.debug
        objcopy --strip-all --add-gnu-debuglink=puppet.debug puppet; exec ./puppet"""
    puppet = host.start_puppet(["unshare", "--mount", "sh", "-ec", enter])
    wait_until(lambda: host.shell(f"readlink /proc/{puppet.pid}/exe").strip() == str(inside),
               "the puppet runs")
    assert not inside.exists()
    for where in ([], ["-x", inside]):
        stream = ctl.open("trace", "-p", puppet.pid, *where, "hit n")
        puppet.do("hit", 5, 2)
        assert stream.stop().values("n") == [5, 6]


def test_an_ifunc_of_libc_is_probed_in_its_implementations(host, ctl):
    (host.folder / "length.c").write_text(
        '#include <string.h>\nint main(int n, char **v) { return strlen(v[1]) != 9; }\n')
    host.shell("gcc -O0 -fno-builtin length.c -o length")
    out = ctl.json("trace", "-x", "libc", "strlen text=+0(%di):string",
                   "--", "./length", "ninechars")
    assert [event["fields"].get("text") for event in out.events].count("ninechars") == 1
