"""tracectl's help, its bad arguments, and how it finds a daemon."""

import re
import shlex
import shutil

import pytest

from harness.default_socket import NO_DEFAULT_DAEMON
from harness.paths import TRACECTL, TRACERD
from harness.tracectl import Tracectl

VERBS = """trace add-probe list-probes remove-probe stream events functions lines vars agg latency
    add-metric list-metrics show-metrics remove-metric stat top report calls syscalls sched kmem
    lock record script add-recorder list-recorders remove-recorder snapshot list-snapshots
    fetch-snapshot remove-snapshot serve list-streams cancel-stream status reload
    make-certs""".split()


@pytest.fixture
def unconnected(host):
    return Tracectl(host, host.folder / "none.sock")


def test_the_overview_lists_every_verb(unconnected):
    text = unconnected.text("--help").stdout
    assert re.findall(r"^  ([a-z-]+)  ", text, re.M) == VERBS


@pytest.mark.parametrize("verb", VERBS)
def test_each_verb_has_help_whose_examples_it_accepts(host, unconnected, verb):
    text = unconnected.text(verb, "--help").stdout
    assert text == unconnected.text("help", verb).stdout
    assert max(map(len, text.splitlines())) <= 100
    examples = re.findall(r"^  tracectl (.*)", text.partition("Examples:")[2], re.M)
    assert examples
    for example in examples:
        words = shlex.split(example.partition(" -- ")[0])
        if verb == "make-certs":
            assert "wrote" in unconnected.text(*words).stdout, example
            continue
        if verb == "serve":  # it would listen, and wait for its daemon
            host.shell("echo 127.0.0.1:1 >fleet; echo 0123456789abcdef >token")
            unconnected.text(*words, "--help")
            continue
        lacking = "cannot open" if {"-i", "--hosts-file"} & set(words) else "none.sock"
        host.shell("rm -f *.rec")
        assert lacking in unconnected.refused(*words), example


@pytest.mark.parametrize("words, expected", [
    ([], "name a verb"),
    (["statsu"], "did you mean 'status' or 'stat'?"),
    (["stream", "--fliter", "n", "in"], "did you mean '--filter'?"),
    (["stream"], "stream needs EVENT..."),
    (["status", "now"], "unexpected argument 'now'"),
    (["stream", "in", "--"], "no command follows"),
    (["stream", "in", "-p"], "--pid: it needs a value"),
    (["stream", "in", "-p", "0"], "'0' is not a process"),
    (["stream", "in", "-p", "12x"], "'12x' is not a process"),
    (["stream", "in", "-p", "4294967297"], "'4294967297' is not a process"),
    (["stream", "in", "-p", ""], "its value is empty"),
    (["stream", "in", "-u", ","], "its value is empty"),
    (["stream", "--unit=", "in", "out"], "its value is empty"),
    (["stream", "in", "-a", "-p", "1"], "-a means the whole machine"),
    (["stream", "in", "-C", "3-1"], "not a list of CPUs"),
    (["stream", "in", "--count", "0"], "'0' is not a count"),
    (["calls", "f", "--depth", "0"], "--depth: '0' is not a count"),
    (["calls", "f", "--with", "uid"], "unknown option '--with'"),
    (["calls", "f", "--stack"], "unknown option '--stack'"),
    (["latency", "f", "--period", "9"], "unknown option '--period'"),
    (["agg", "in", "--sort", "size"], "'size' is none of count, key"),
    (["agg", "-i", "a.rec", "--budget", "off"], "--budget is for live events"),
    (["syscalls", "-i", "a.rec", "--queue-size", "1MiB"], "--queue-size is for live events"),
    (["top", "-i", "a.rec", "-F", "99"], "sampling is for live events"),
    (["syscalls", "opnat"], "clock, %stat"),
    (["stream", "in", "--count", "1", "--count", "2"], "only once"),
    (["stream", "in", "--duration", "soon"], "not a duration"),
    (["stream", "in", "--duration", "0s"], "above zero"),
    (["stream", "in", "--with", "pid"], "none of ppid, uid"),
    (["stream", "in", "--int64", "text"], "neither number nor string"),
    (["stream", "in", "-o", "out.json"], "use --output"),
    (["stream", "in", "--output", "no/such/file"], "cannot write to 'no/such/file'"),
    (["stream", "in", "--budget", "10"], "such as 25%"),
    (["stream", "in", "--budget", "nan%"], "such as 25%"),
    (["stream", "in", "--wait"], "--wait needs --cgroup, --unit, --container or --pod"),
    (["stream", "in", "--since", "5m"], "--since needs --recorder"),
    (["record", "in"], "record needs --output FILE"),
    (["record", "in", "--output", "-", "-o", "json"], "a recording is binary"),
    (["script"], "script needs -i FILE"),
    (["add-recorder", "r"], "needs NAME SPEC-or-EVENT..."),
    (["add-recorder", "r", "in", "--keep", "600"], "neither a time"),
    (["add-recorder", "r", "in", "--keep", "long-term"], "neither a time"),
    (["add-recorder", "r", "in", "--keep", "1m", "--keep", "2m"], "one time and one size"),
    (["add-recorder", "r", "in", "--after", "1s"], "need --trigger"),
    (["add-recorder", "r", "in", "--rotate", "1MiB"], "--rotate needs --continuous"),
    (["cancel-stream", "first"], "not a stream's id"),
    (["\x1b[2J"], r"unknown verb '\x1b[2J'"),
])
def test_bad_arguments(unconnected, words, expected):
    assert expected in unconnected.refused(*words)


def test_a_named_socket_is_never_replaced_by_a_private_daemon(host, unconnected):
    assert "no tracerd is listening" in unconnected.refused("functions", "-x", host.puppet_path)
    result = host.run(TRACECTL, "functions", "-x", host.puppet_path, status=125,
                      env={"TRACECTL_SOCKET": "none.sock"})
    assert "no tracerd is listening at 'none.sock'" in result.stderr


def test_the_option_wins_over_the_environment_on_either_side_of_the_verb(host, daemon):
    host.run(TRACECTL, "status", env={"TRACECTL_SOCKET": str(daemon.socket)})
    for words in (["--socket", daemon.socket, "status"], ["status", "--socket", daemon.socket]):
        host.run(TRACECTL, *words, env={"TRACECTL_SOCKET": "none.sock"})


def test_a_socket_may_have_any_path(host, daemon):
    link = host.folder / ("a b?c#%41" + "x" * 200)
    link.symlink_to(daemon.socket)
    assert Tracectl(host, link).json("status").records[0]["pid"] == daemon.process.pid


def test_proxy_settings_do_not_apply(host, ctl):
    proxies = dict.fromkeys(["grpc_proxy", "http_proxy", "https_proxy"], "http://127.0.0.1:1")
    assert "tracefs group" in host.run(*ctl.argv, "status", env=proxies).stdout


def test_a_socket_that_outlived_its_daemon(daemon):
    daemon.kill()
    assert "the connection was refused" in daemon.ctl.refused("status")


def test_a_user_who_may_not_connect_is_told_what_to_do(host, daemon):
    result = host.run("setpriv", "--reuid", 65534, host.install(TRACECTL), "--socket",
                      daemon.socket, "status", status=125)
    assert "Permission denied" in result.stderr and "sudo" in result.stderr


@pytest.mark.parametrize("words", [["status"], ["add-probe", "f"], ["stream", "in"],
                                   ["list-probes"], ["list-streams"]])
def test_verbs_with_lasting_state_start_no_private_daemon(host, words):
    error = Tracectl(host, wrapper=NO_DEFAULT_DAEMON).refused(*words)
    assert "no tracerd is listening at '/run/tracerd/" in error


def test_the_private_daemon_is_found_on_path(host):
    alone = [host.install(TRACECTL), "functions", "-x", host.puppet_path, "hit"]
    assert host.run(*NO_DEFAULT_DAEMON, "env", f"PATH={TRACERD.parent}", *alone).stdout == "hit\n"
    result = host.run(*NO_DEFAULT_DAEMON, "env", f"PATH={host.folder}", *alone, status=125)
    assert "cannot start 'tracerd'" in result.stderr


def test_the_error_of_a_private_daemon_that_gives_up_is_the_only_one(host):
    fake = host.folder / "tracerd"
    fake.write_text("#!/bin/sh\necho '[info] starting' >&2; echo 'tracerd: no room' >&2; exit 1\n")
    shutil.copymode(TRACERD, fake)
    result = host.run(*NO_DEFAULT_DAEMON, host.install(TRACECTL), "events", status=125)
    assert result.stderr == "tracectl: no room\n"
