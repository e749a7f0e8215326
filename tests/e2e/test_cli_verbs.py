"""What each verb that does not stream prints, as text and as JSON."""

import re
from pathlib import Path

import pytest

from harness.default_socket import NO_DEFAULT_DAEMON
from harness.tracectl import Tracectl

SOURCE = (Path(__file__).parent / "programs/puppet.c").read_text().splitlines()
BODY_LINE = SOURCE.index("  return 2 * n;") + 1


def test_add_probe_shows_fields_sites_and_source(ctl, puppet):
    text = ctl.text("add-probe", "-x", puppet.path, "in=hit:1 n").stdout
    assert re.fullmatch(
        rf"added in \(uprobe in {puppet.path}\)\n"
        r"  field n: long( int)?\n"
        rf"  site hit\+0x\w+ at \S*puppet.c:{BODY_LINE} \((cheap|single-stepped)\)\n"
        rf"    {BODY_LINE} \| return 2 \* n;\n", text), text


def test_add_probe_says_what_changed(ctl, puppet):
    def change(*words):
        [record] = ctl.json("add-probe", "-x", puppet.path, *words).records
        assert (record["type"], record["name"]) == ("probe", "in")
        return record["change"]

    assert change("--dry-run", "in=hit n") == "none"
    assert change("in=hit n") == "added"
    assert change("in=hit n") == "unchanged"
    assert "nothing changed" in ctl.text("add-probe", "-x", puppet.path, "in=hit n").stdout
    assert change("--replace", "in=hit parity") == "replaced"


def test_a_dry_run_needs_no_daemon(host):
    ctl = Tracectl(host, wrapper=NO_DEFAULT_DAEMON)
    text = ctl.text("add-probe", "--dry-run", "-x", host.puppet_path, "in=hit").stdout
    assert text.startswith("would add in (uprobe in ")


@pytest.mark.parametrize("name", ["./my prog", "my prog", "bin/../my prog", "tool"])
def test_a_file_is_found_as_the_caller_would_find_it(host, ctl, name):
    (host.folder / "bin").mkdir()
    program = host.install(host.puppet_path, "bin/tool" if name == "tool" else "my prog")
    listed = host.run(*ctl.argv, "functions", "-o", "json", "-x", name, "hit",
                      env={"PATH": "bin:/usr/bin"}).stdout
    assert (host.folder / re.search(r'"file":"(.*?)"', listed)[1]).samefile(program)


def test_list_probes(ctl, puppet):
    empty = ctl.text("list-probes")
    assert (empty.stdout, empty.stderr) == ("", "tracectl: no probes\n")
    assert ctl.json("list-probes").records == []

    ctl.text("add-probe", "-x", puppet.path, "a=hit n", "b=hit%return")
    stream = ctl.open("stream", "-p", puppet.pid, "a")
    rows = [line.split(None, 12) for line in ctl.text("list-probes").stdout.splitlines()]
    assert rows[0] == ["NAME", "KIND", "STATE", "LIFETIME", "EXPIRES", "STREAMS", "HITS/S", "COST",
                       "SITES", "CHEAP", "OWNER", "FILE", "SPEC"]
    assert rows[1] == ["a", "uprobe", "armed", "transient", "-", "1", "0", "0.0%", "1", "1",
                       "user:root", str(puppet.path), "a=hit n"]
    assert rows[2][:6] == ["b", "uretprobe", "idle", "transient", "-", "0"]
    assert "  site hit" in ctl.text("list-probes", "-v", "a").stdout
    [probe] = ctl.json("list-probes", "[a,c]").records
    assert (probe["name"], probe["state"], probe["streams"]) == ("a", "armed", 1)
    assert [(field["name"], field["kind"]) for field in probe["fields"]] == [("n", "int")]
    stream.stop()


def test_remove_probe(ctl, puppet):
    ctl.text("add-probe", "-x", puppet.path, "a=hit", "status=say")
    assert ctl.text("remove-probe", "status").stdout == "removed status\n"
    assert ctl.json("remove-probe", "*").records == [{"type": "removed", "name": "a"}]
    assert "'a'" in ctl.refused("remove-probe", "a")
    assert ctl.text("remove-probe", "--if-exists", "a").stdout == ""


def test_events(ctl, puppet):
    ctl.text("add-probe", "-x", puppet.path, "in=hit size=%di:u32")
    assert re.fullmatch(r"in +uprobe +size: u32\n", ctl.text("events", "i?").stdout)
    [event] = ctl.json("events", "sched:sched_switch").records
    assert event["kind"] == "tracepoint"
    assert "next_pid" in [field["name"] for field in event["fields"]]
    assert "only a glob with ':'" in ctl.text("events", "sched*").stderr


def test_status(daemon):
    [status] = daemon.ctl.json("status").records
    assert (status["pid"], status["probes"], status["streams"]) == (daemon.process.pid, 0, 0)
    assert status["features"]["uprobes"] is True
    text = daemon.ctl.text("status").stdout
    assert f"pid {daemon.process.pid}," in text and re.search(r"^  uprobes +yes", text, re.M)


def test_list_and_cancel_streams(ctl, puppet):
    stream = ctl.open("trace", "-p", puppet.pid, "in=hit n", "--filter", "n > 1")
    number = stream.ready["stream_id"]
    [listed] = ctl.json("list-streams").records
    assert listed.items() >= {"id": number, "client_pid": stream.process.pid, "events": ["in"],
                              "target": {"pids": [puppet.pid]}, "filter": "n > 1"}.items()
    assert re.search(rf"^{number} .* -p {puppet.pid} +in +n > 1$",
                     ctl.text("list-streams").stdout, re.M)

    assert ctl.text("cancel-stream", number).stdout == f"cancelled stream {number}\n"
    output = stream.wait()
    assert output.summary["end_reason"] == "cancelled" and "cancel-stream" in output.stderr
    assert str(number) in ctl.refused("cancel-stream", number)


def test_functions(ctl, puppet):
    assert ctl.text("functions", "-x", puppet.path, "h?t").stdout == "hit\n"
    assert f"puppet.c:{BODY_LINE - 1}" in ctl.text("functions", "-v", "-x", puppet.path).stdout
    [function] = ctl.json("functions", "-x", puppet.path, "hit").records
    assert (function["name"], function["line"]) == ("hit", BODY_LINE - 1)


def test_lines(ctl, puppet):
    text = ctl.text("lines", "-x", puppet.path, "hit").stdout
    assert f"\n{BODY_LINE:6}    +1    return 2 * n;\n" in text
    line = ctl.json("lines", "-x", puppet.path, "hit").records[1]
    assert line.items() >= {"line": BODY_LINE, "offset": 1, "text": "  return 2 * n;",
                            "probeable": True}.items()


def test_vars(ctl, puppet):
    text = ctl.text("vars", "-x", puppet.path, "hit").stdout
    assert re.search(r"^  parity +const char \* +parameter +readable$", text, re.M), text
    [site] = ctl.json("vars", "-x", puppet.path, "hit").records
    assert [(each["name"], each["readable"]) for each in site["variables"]] == [
        ("n", True), ("parity", True), ("item", True)]
