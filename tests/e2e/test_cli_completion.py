"""The hidden verbs behind shell completion and the manual page."""

import re

import pytest

from harness.tracectl import Tracectl


@pytest.fixture
def plain(host):
    return Tracectl(host)


def complete(ctl, *words):
    result = ctl.text("__complete", *words)
    assert result.stderr == ""
    return result.stdout.splitlines()


@pytest.mark.parametrize("words, expected", [
    (["list-s"], ["list-snapshots", "list-streams"]),
    (["help", "scr"], ["script"]),
    (["-o", "json", "rel"], ["reload"]),
    (["__"], []),
    (["nonsense", ""], []),
    (["add-probe", "--pe"], ["--persist"]),
    (["trace", "-o", ""], ["json", "text"]),
    (["trace", "--format=j"], ["--format=json"]),
    (["trace", "--budget", ""], ["100%", "off"]),
    (["trace", "--with", "uid,c"], ["uid,cmdline", "uid,container"]),
    (["trace", "--filter", ""], []),
    (["add-recorder", "--keep", ""], []),
    (["trace", "-x", "pu"], [":files"]),
    (["script", "-i", ""], [":files"]),
    (["trace", "f", "--", "-"], [":files"]),
    (["remove-probe", ""], []),
])
def test_what_needs_no_daemon(plain, words, expected):
    assert complete(plain, "--socket", "none.sock", *words) == expected


def test_names_come_from_the_daemon_on_the_line(plain, daemon, probed):
    daemon.ctl.text("add-recorder", "night", "hit", "-p", probed.pid)
    [snapshot] = daemon.ctl.json("snapshot", "night", "--output", "a.rec").records
    file = ["-x", probed.path]
    for words, expected in [
        (["remove-probe", ""], ["hit"]),
        (["stream", "hi"], ["hit"]),
        (["stream", "sched:sched_swit"], ["sched:sched_switch"]),
        (["stream", "--recorder", "n"], ["night"]),
        (["stream", "--recorder", "night", ""], ["hit"]),
        (["snapshot", "night", ""], []),
        (["fetch-snapshot", ""], [snapshot["id"]]),
        (["script", "-i", "a.rec", ""], ["hit"]),
        (["trace", *file, "say"], ["say"]),
        (["add-recorder", *file, "sa"], []),
        (["add-recorder", *file, "r", "in=sa"], ["in=say"]),
        (["vars", "-p", probed.pid, "hi"], ["hit"]),
        (["add-probe", f"--exec={probed.path}", "hit%r"], ["hit%return"]),
        (["add-probe", *file, "in=hit n p"], ["in=hit n parity"]),
        (["record", *file, "hit it=i"], ["hit it=item"]),
        (["trace", *file, "hit%return $r"], ["hit%return $retval"]),
    ]:
        assert complete(plain, "--socket", daemon.socket, *words) == expected, words


def test_the_manual_has_every_verb_with_its_options(plain):
    page = plain.text("__man").stdout
    sections = page.replace("\\-", "-").split("\n.SS \\&")[1:]
    verbs = re.findall(r"^  ([a-z-]+)  ", plain.text("--help").stdout, re.M)
    assert [section.split()[0] for section in sections] == verbs
    common = set(re.findall(r"--[\w-]+", page.replace("\\-", "-").split("\n.SH VERBS")[0]
                            .split("\n.SH OPTIONS")[1]))
    for verb, section in zip(verbs, sections):
        options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", plain.text(verb, "-h").stdout, re.M)
        assert {option for option in options if option not in section} <= common
    assert "'" not in "".join(sections[:-1]), "roff would curl the quotes of an example"
