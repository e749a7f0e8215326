"""What any local user may do with own_processes, and what they must not learn."""

import contextlib
import os

import pytest

from harness.puppet import HIT
from harness.secured import NOBODY, Secured, as_user


@pytest.fixture
def secured(host):
    with contextlib.closing(Secured(host, "[access]\nown_processes = true")) as secured:
        yield secured


@pytest.fixture
def nobody(secured):
    return secured.ctl()


@pytest.fixture
def own(host):
    return host.start_puppet(as_user(NOBODY))


def test_nobody_traces_a_command(host, nobody):
    path = host.puppet_path
    out = nobody.json("trace", "-x", path, "--with", "uid,exe", HIT, "--", path, "hit", 1, 50,
                      "exec", "hit", 51, 50)
    assert out.values("n") == list(range(1, 101)) and out.summary["complete"]
    assert out.values("parity")[:2] == ["odd", "even"]
    assert [event["fields"].get("square") for event in out.events[3:6]] == [16, None, 36]
    assert {(event["uid"], event["exe"]) for event in out.events} == {(NOBODY, str(path))}


def test_what_is_refused(host, nobody, puppet, own):
    private = host.install(puppet.path, "private")
    private.chmod(0o700)
    (host.folder / "closed").mkdir(mode=0o700)
    within = host.install(puppet.path, "closed/program")
    (host.folder / "link").symlink_to(within)
    hit = ["-x", puppet.path, "hit"]
    for words, cause in (
            ([*hit, "-p", puppet.pid], "could ptrace"), ([*hit, "-t", puppet.pid], "could ptrace"),
            (["hit", "-p", puppet.pid], "could ptrace"), ([*hit, "-p", 4_000_000], "could ptrace"),
            ([*hit, "-a"], "only your own"), ([*hit, "--cgroup", "/"], "only your own"),
            ([*hit, "-p", own.pid, "--with", "ancestors"], "other users"),
            ([*hit, "-p", own.pid, "--filter", 'ancestors ~ "a*"'], "other users"),
            (["kmem:kmalloc", "-p", own.pid], "no event that you may"),
            (["vfs_read", "-p", own.pid], "may not probe the kernel"),
            (["-m", "ext4", "ext4_sync_fs", "-p", own.pid], "may not probe the kernel"),
            *((["-x", path, "hit", "-p", own.pid], "Permission denied")
              for path in (private, within, host.folder / "link", host.folder / "closed/absent"))):
        assert cause in nobody.refused("trace", *words), words
    assert "may not probe the kernel" in nobody.refused("functions", "vfs_*")


def test_the_daemon_s_own_files_are_out_of_reach(host, secured, own):
    private = host.install(own.path, "private")
    secured.daemon.ctl.text("add-probe", "-x", private, "hit")
    pid = secured.daemon.process.pid
    [fd] = [name for name in os.listdir(f"/proc/{pid}/fd")
            if os.path.realpath(f"/proc/{pid}/fd/{name}") == str(private)]
    for path in f"/proc/self/fd/{fd}", "/proc/self/exe", "/proc/self/maps":
        with pytest.raises(Exception, match="cannot open"):
            secured.local(NOBODY).call("ListFunctions", scope={"file": path})


def test_source_that_only_root_can_read_is_not_shown(host, secured, nobody):
    (host.folder / "a.c").write_text("int main(void) {\n  return 0; /* password */\n}\n")
    host.shell("gcc -g -o a a.c && chmod 600 a.c")
    assert "password" in secured.daemon.ctl.text("lines", "-x", "./a", "main").stdout
    for words in ["lines", "main"], ["add-probe", "a.c:2"], ["add-probe", "main;*pass*"]:
        result = nobody.text(words[0], "-x", "./a", *words[1:], status=None)
        assert "password" not in result.stdout + result.stderr


def test_each_user_has_names_of_their_own(secured, nobody, puppet, own):
    root, other = secured.daemon.ctl, secured.ctl(2001)
    root.text("add-probe", "-x", own.path, "hit=say", "roots=say")
    theirs = root.open("stream", "-p", puppet.pid, "*")
    nobody.text("add-probe", "-x", own.path, HIT)

    def names(ctl, verb="list-probes"):
        return [record["name"] for record in ctl.json(verb).records if "probe" in record["kind"]]

    assert [names(nobody), names(nobody, "events"), names(other), names(root)] == [
        ["hit"], ["hit"], [], ["hit", "roots", "user:nobody/hit"]]
    assert nobody.json("list-streams").records == [] and theirs.ready["events"] == ["hit", "roots"]
    assert "roots" not in nobody.refused("remove-probe", "root")
    stream = nobody.open("stream", "-p", own.pid, "hit")
    own.do("hit", 4, 1)
    puppet.do("hit", 5, 1)
    assert stream.stop().values("n", "hit") == [4]
    assert [record["name"] for record in nobody.json("remove-probe", "*").records] == ["hit"]


def test_tracing_ends_where_privilege_begins(host, nobody):
    raised = host.install(host.puppet_path, "raised")
    raised.chmod(0o4755)
    shell = host.spawn(*as_user(NOBODY), "sh", "-c",
                       f"echo; read go; {raised} hit 1 1; exec {raised} hit 2 1 id nap 600000")
    shell.read_line()
    stream = nobody.open("trace", "-x", raised, "-p", shell.pid, HIT)
    shell.write(b"\n")
    out = stream.wait(status=None)
    assert out.account == (0, 0, 0) and out.summary["end_reason"] == "access_withdrawn"


def test_a_descendant_with_privilege_is_left_out(host, nobody):
    raised = host.install(host.puppet_path, "raised")
    raised.chmod(0o4755)
    shell = host.spawn(*as_user(NOBODY), "sh", "-c", f"{raised}; true")
    shell.write(b"\n")
    shell.read_line()
    stream = nobody.open("trace", "-x", raised, "-p", shell.pid, HIT)
    shell.write(b"hit 1 3\n")
    shell.read_line()
    assert stream.stop().account == (0, 0, 0)


def test_a_broken_chain_shows_nothing_of_another_probe(secured, nobody, puppet, own):
    secret = 0x5EC2E75EC2E7
    words = " ".join(f"w{i}=%di:u64" for i in range(40))
    theirs = secured.daemon.ctl.open("trace", "-x", puppet.path, "-p", puppet.pid, f"hit {words}")
    stream = nobody.open("trace", "-x", own.path, "-p", own.pid,
                         "hit a=+0(+0(%di)):u64 b=+8(+0(+0(%di))):u64[4] c=+0(+0(%di)):string "
                         "k=@0xffffffff81000000:u64")
    for n in 0, 4096, 1 << 40, -4096:
        puppet.do("cpu", 0, "hit", secret, 1)
        own.do("cpu", 0, "hit", n, 1)
    assert theirs.stop().values("w39") == [secret] * 4
    events = stream.stop().events
    assert len(events) == 4
    for event in events:
        assert {"a", "b", "c"} <= event["missing"].keys() and event["fields"].get("k", 0) == 0
