"""The configuration: checking it, starting with it, and reloading it."""

import re
import signal

import pytest

from harness.paths import ROOT, TRACERD
from harness.puppet import HIT


class Files:
    def __init__(self, host):
        self.host = host
        self.main = host.folder / "etc/tracerd.toml"
        (self.main.parent / "probes.d").mkdir(parents=True)
        self.main.write_text("")

    def drop(self, name, text):
        path = self.main.parent / "probes.d" / name
        path.write_bytes(text.replace("PUPPET", str(self.host.puppet_path)).encode())
        return path

    def check(self, status):
        return self.host.run(TRACERD, "--check-config", "--config", self.main, status=status)

    def start(self, *options):
        return self.host.start_daemon("--config", self.main, *options)


@pytest.fixture
def files(host):
    return Files(host)


def probe(spec):
    return f'[[probe]]\nfile = "PUPPET"\nspec = "{spec}"\n'


def recorder(more=""):
    return f'[[recorder]]\nname = "r"\nfile = "PUPPET"\nevents = ["own=hit n"]\n{more}\n'


def changes(daemon):
    [reply] = daemon.ctl.json("reload").records
    return {key: reply[key] for key in ("added", "changed", "removed") if reply[key]}


@pytest.mark.parametrize("text, line, words", [
    ('\nring_szie = "1MiB"', 2, "did you mean 'ring_size'"),
    ('[[probe]]\nspce = "hit"', 2, "did you mean 'spec'"),
    ('[[probes]]\nspec = "hit"', 1, "did you mean 'probe'"),
    ('[[probe]]\nfile = "PUPPET"', 1, "'spec' is missing"),
    ('[[probe]]\nspec = "hit\n', 2, "string"),
    ('ring_size = "lots"', 1, "'lots'"),
    ('ring_size = "1KiB"', 1, "16 KiB"),
    ('budget = 10', 1, "10%"),
    ('bounded_strings = "yes"', 1, "true or false"),
    ('version = 2\nnew_key = 1', 1, "reads version 1"),
    ('[[probe]]\nspec = "hit"\nfile = "bin/x"', 3, "not an absolute path"),
    (probe("hit n->"), 3, "^"),
    (probe("hitt"), 3, "did you mean 'hit'"),
    (probe("a=hit") + probe("a=say"), 6, "is taken"),
    (recorder('units = [""]'), 5, "empty"),
    (recorder('keep = "10 parsecs"'), 5, "parsecs"),
    (recorder('with = ["user"]'), 5, "ppid, uid"),
    (recorder('filter = "m > 1"'), 1, "'m'"),
    (recorder('[[recorder.trigger]]\nwhen = "n >"'), 6, "^"),
    (recorder() + recorder(), 7, "also given"),
])
def test_a_mistake_is_named_with_its_file_and_line(files, text, line, words):
    path = files.drop("mine.toml", text)
    error = files.check(1).stderr
    assert f"{path}:{line}: " in error and words in error


def test_a_bad_configuration_stops_the_start(files):
    files.main.write_text("log_levle = 'debug'")
    with pytest.raises(AssertionError, match="tracerd.toml:1: unknown key"):
        files.start()


def test_the_manual_s_example_is_good(files):
    for i, text in enumerate(re.findall(r"```toml\n(.*?)```",
                                        (ROOT / "docs/configuration.md").read_text(), re.S)):
        files.drop(f"{i}.toml", text.replace('"/usr/', '"/absent/usr/'))
    result = files.check(0)
    assert "recorders: 1" in result.stdout and "not checked" in result.stdout


def test_other_ways_of_writing_it_change_nothing(files):
    files.main.write_text('ring_size = "1MiB"\nbudget = "20%"')
    files.drop("a.toml", probe("hit=hit n") + recorder('keep = "10m"\nkeep_size = "1MiB"'))
    daemon = files.start()
    files.main.write_text('ring_size = 1048576\nbudget = "20.0 %"')
    other = probe(" hit=hit   n") + recorder('keep = 600\nkeep_size = "1024 kb"')
    files.drop("a.toml", "\ufeff" + other.replace("\n", "\r\n"))
    for leftover in ".#a.toml", "a.toml~", "a.toml.dpkg-old":
        files.drop(leftover, "nonsense")
    assert changes(daemon) == {}
    assert daemon.ctl.json("reload").records[0]["notes"] == []
    assert daemon.ctl.json("status").records[0]["ring_bytes"] == 1 << 20


def test_a_reload_leaves_alone_what_has_not_changed(files, puppet):
    files.drop("a.toml", probe(HIT) + probe("old=say") + probe("moved=say"))
    daemon = files.start()
    stream = daemon.ctl.open("stream", "-p", puppet.pid, "hit")
    puppet.do("hit", 1, 1)
    files.drop("a.toml", probe("new=say") + probe("moved=check"))
    files.drop("b.toml", probe(HIT) + recorder())
    assert changes(daemon) == {"added": ["probe new", "recorder r"], "changed": ["probe moved"],
                               "removed": ["probe old"]}
    puppet.do("hit", 2, 1)
    out = stream.stop()
    assert out.values("n") == [1, 2] and out.summary["complete"] and not out.of_type("notice")
    assert daemon.ctl.json("stream", "--recorder", "r", "--since", "1h", "--count", 1).values(
        "n") == [2]


@pytest.mark.parametrize("mistake", ["[[probe", probe("hitt"), recorder('filter = "m > 1"'),
                                     recorder().replace("own=hit n", "sched:no_such")])
def test_a_bad_reload_changes_nothing(files, mistake):
    files.drop("a.toml", probe(HIT))
    daemon = files.start()
    files.drop("a.toml", probe("other=say"))
    path = files.drop("b.toml", mistake)
    assert f"{path}:" in daemon.ctl.refused("reload")
    assert [record["name"] for record in daemon.ctl.json("list-probes").records] == ["hit"]


def test_a_hangup_reloads(files):
    daemon = files.start()
    files.drop("a.toml", probe(HIT))
    daemon.process.send_signal(signal.SIGHUP)
    daemon.process.wait_for_stderr("reloaded the configuration")
    assert daemon.ctl.json("list-probes").records[0]["name"] == "hit"


def test_what_is_declared_is_changed_only_in_its_file(files, host):
    path = files.drop("a.toml", probe(HIT) + recorder())
    ctl = files.start().ctl
    ctl.text("add-probe", "-x", host.puppet_path, HIT, "say")
    for words in (["remove-probe", "hit"], ["remove-recorder", "r"],
                  ["add-probe", "--replace", "-x", host.puppet_path, "hit=say"]):
        assert f"declared in {path}:" in ctl.refused(*words)
    assert "say" in ctl.text("remove-probe", "*").stdout
    assert [record["name"] for record in ctl.json("list-probes").records] == ["hit"]


def test_a_probe_that_no_longer_resolves_does_not_stop_the_start(files):
    files.drop("a.toml", probe("gone=hitt") + probe(HIT))
    daemon = files.start()
    listed = daemon.ctl.json("list-probes").records
    assert {one["name"]: one["state"] for one in listed} == {"gone": "waiting", "hit": "idle"}
    assert changes(daemon) == {}
