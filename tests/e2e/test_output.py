"""The two forms of a stream's output, and where each part goes."""

import base64
import datetime
import json
import re
import shlex
import signal

import pytest

from harness.default_socket import NO_DEFAULT_DAEMON
from harness.paths import TRACECTL
from harness.process import wait_until

HOSTILE = b"\xff\x1b[2J\n\"\\"


@pytest.fixture
def trace(host):
    return ["trace", "-x", host.puppet_path, "in=hit n parity:string square=item->square"]


def test_text_has_one_line_for_each_event_and_nothing_else(host, ctl, trace):
    result = ctl.text(*trace, "--", host.puppet_path, "hit", 4, 1, "thread", "hit", 5, 1)
    first, second = result.stdout.splitlines()
    when = r"\[\d{3}\] +\d+\.\d{6}"
    assert re.fullmatch(rf' +puppet +\d+ {when}: in: n=4 parity="even" square=16', first)
    assert re.fullmatch(
        rf' +puppet +\d+/\d+ {when}: in: n=5 parity="odd" square=<missing:null_pointer>', second)
    assert result.stderr == "tracectl: 2 events delivered, 0 lost\n"


def test_json_has_the_documented_keys(ctl, trace, puppet):
    stream = ctl.open(*trace, "-p", puppet.pid)
    before = datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=1)
    puppet.do("hit", 5, 1)
    ready, event, summary = stream.stop().records

    assert (ready["type"], ready["events"]) == ("ready", ["in"])
    assert list(event) == ["type", "probe", "time", "mono_ns", "cpu", "pid", "tid", "comm",
                           "fields", "missing"]
    assert re.fullmatch(r"[-\d]{10}T[:\d]{8}\.\d{9}Z", event["time"])
    assert before < datetime.datetime.fromisoformat(event["time"])
    assert event.items() >= {"pid": puppet.pid, "tid": puppet.pid, "comm": "puppet",
                             "fields": {"n": 5, "parity": "odd"},
                             "missing": {"square": "null_pointer"}}.items()
    assert summary == {"type": "summary", "delivered": 1, "filtered": 0, "undecided": 0, "lost": 0,
                       "complete": True, "end_reason": "cancelled"}


def test_int64_as_strings(host, ctl, trace):
    n = 2**53 + 1
    [event] = ctl.json(*trace, "--int64", "string", "--", host.puppet_path, "hit", n, 1).events
    assert event["fields"]["n"] == str(n)
    assert (type(event["mono_ns"]), type(event["pid"])) == (str, int)


def test_hostile_text_stays_text(host, ctl):
    text = "x" + HOSTILE.hex()
    words = ["-x", host.puppet_path, "say text:string",
             "--", host.puppet_path, "name", text, "say", text]
    [event] = ctl.json("trace", *words).events
    assert event["comm"] == event["fields"]["text"] == HOSTILE.decode(errors="replace")
    assert event["raw"] == dict.fromkeys(["text", "comm"], base64.b64encode(HOSTILE).decode())

    line = ctl.text("trace", *words).stdout
    assert line.endswith(r' text="\xff\x1b[2J\n\"\\"' + "\n")
    assert line[:-1].isascii() and line[:-1].isprintable()


def test_details_in_text(host, ctl, trace):
    result = ctl.text(*trace, "--with", "uid,exe", "--", host.puppet_path, "hit", 1, 1)
    assert result.stdout.endswith(f' square=1 (uid=0 exe="{host.puppet_path}")\n')


@pytest.mark.parametrize("options, to_stderr", [
    (["-o", "json"], True),
    (["-o", "json", "--output", "-"], True),
    (["-o", "json", "--output", "events"], False),
    ([], False),
])
def test_the_commands_output_keeps_out_of_json(ctl, trace, options, to_stderr):
    result = ctl.text(*trace, *options, "--", "echo", "hello")
    assert ("hello" in result.stderr, "hello" in result.stdout) == (to_stderr, not to_stderr)


def test_an_output_file_is_replaced_and_written_as_events_come(host, ctl, trace, puppet):
    file = host.folder / "events"
    file.write_text("old\n" * 1000)
    process = ctl.spawn(*trace, "-o", "json", "--output", file, "-p", puppet.pid)
    wait_until(lambda: "ready" in file.read_text(), "the stream is ready")
    puppet.do("hit", 1, 1)
    wait_until(lambda: '"n":1' in file.read_text(), "the event is written")
    process.send_signal(signal.SIGINT)
    assert process.wait().stdout == ""
    assert [json.loads(line)["type"] for line in file.open()] == ["ready", "event", "summary"]


def test_closed_standard_descriptors(host, ctl, trace):
    host.run("sh", "-c", '"$@" <&- >&- 2>&-', "sh", *ctl.argv, *trace, "--output", "events",
             "--", host.puppet_path, "hit", 1, 2)
    assert len((host.folder / "events").read_text().splitlines()) == 2


def on_a_terminal(host, *argv):
    command = "exec " + shlex.join(str(word) for word in argv)
    return host.spawn("script", "--quiet", "--return", "--command", command, "/dev/null")


def test_ctrl_c_on_a_terminal_reaches_the_command_and_brings_the_summary(host, trace):
    terminal = on_a_terminal(host, *NO_DEFAULT_DAEMON, TRACECTL, *trace, "--", host.puppet_path)
    assert terminal.read_line() == b"tracectl: tracing in; Ctrl-C ends it\r"
    terminal.write(b"hit 1 1\n")
    while b"n=1" not in terminal.read_line():
        pass
    terminal.write(b"\x03")
    result = terminal.wait()
    assert result.status == 128 + signal.SIGINT and "1 event delivered" in result.stdout


def test_a_terminal_shows_what_is_being_waited_for(host, daemon):
    host.freeze(daemon.process)
    terminal = on_a_terminal(host, *daemon.ctl.argv, "functions", "-x", host.puppet_path, "hit")
    wait_until(lambda: "waiting for tracerd" in terminal.so_far().stdout, "progress is shown")
    daemon.process.send_signal(signal.SIGCONT)
    assert terminal.wait().stdout.endswith("\r\x1b[Khit\r\n")
