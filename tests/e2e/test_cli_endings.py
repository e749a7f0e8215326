"""Every way in which a stream ends, with its exit status and what becomes of its command."""

import os
import signal
import subprocess

import pytest

from harness.daemon import no_definition_left
from harness.default_socket import NO_DEFAULT_DAEMON
from harness.process import DEADLINE_S, wait_until
from harness.tracectl import Tracectl


@pytest.fixture
def trace(host):
    """The words that trace hit() in this test's puppets."""
    return ["trace", "-x", host.puppet_path, "in=hit n"]


def test_count(ctl, trace, puppet):
    stream = ctl.open(*trace, "-p", puppet.pid, "--count", 3, "--duration", "1h")
    puppet.do("hit", 1, 10)
    output = stream.wait()
    assert output.values("n") == [1, 2, 3] and output.summary["end_reason"] == "count"


@pytest.mark.parametrize("words, status", [([], 0), (["--count", 1], 124)])
def test_duration(ctl, trace, puppet, words, status):
    output = ctl.json(*trace, "-p", puppet.pid, "--duration", "50ms", *words, status=status)
    assert output.summary["end_reason"] == "duration"


def test_the_target_exits_before_the_count(ctl, trace, puppet):
    stream = ctl.open(*trace, "-p", puppet.pid, "--count", 5)
    puppet.exit()
    assert stream.wait().summary["end_reason"] == "target_exited"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_brings_the_last_events_and_the_summary(host, trace, puppet, number):
    # A script's background job starts with SIGINT ignored.
    ctl = Tracectl(host, wrapper=[*NO_DEFAULT_DAEMON, "env", "--ignore-signal=INT"])
    with no_definition_left(host):
        stream = ctl.open(*trace, "-p", puppet.pid)
        puppet.do("hit", 1, 1000)
        stream.process.send_signal(number)
        output = stream.wait()
    assert output.summary["delivered"] == 1000 and output.stderr == ""


def test_repeated_signals_do_not_wait_for_a_stopped_daemon(host, daemon, trace, puppet):
    stream = daemon.ctl.open(*trace, "-p", puppet.pid)
    host.freeze(daemon.process)
    wait_until(lambda: stream.process.send_signal(signal.SIGINT) or stream.process.status,
               "tracectl leaves")
    assert stream.wait(-signal.SIGINT).of_type("summary") == []


def test_a_daemon_that_was_stopped_for_a_while_is_no_failure(host, daemon, trace, puppet):
    stream = daemon.ctl.open(*trace, "-p", puppet.pid)
    host.freeze(daemon.process)
    puppet.do("hit", 1, 3)
    stream.process.send_signal(signal.SIGINT)
    daemon.process.send_signal(signal.SIGCONT)
    assert stream.wait().values("n") == [1, 2, 3]


def test_a_daemon_that_dies(host, daemon, trace, puppet):
    stream = daemon.ctl.open(*trace, "-p", puppet.pid)
    daemon.kill()
    output = stream.wait(125)
    assert "lost the connection" in output.stderr and output.of_type("summary") == []
    host.start_daemon(name="sweeper")


def test_a_daemon_that_stops(daemon, trace, puppet):
    stream = daemon.ctl.open(*trace, "-p", puppet.pid)
    daemon.stop()
    output = stream.wait()
    assert output.summary["end_reason"] == "shutdown" and "tracerd is stopping" in output.stderr


@pytest.mark.parametrize("with_command", [False, True])
def test_closing_the_output_of_an_idle_stream(ctl, trace, puppet, with_command):
    target = ["--", puppet.path] if with_command else ["-p", puppet.pid]
    argv = [str(word) for word in (*ctl.argv, "-o", "json", *trace, *target)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(argv, **pipes) as process:
        try:
            assert b'"ready"' in process.stdout.readline()
            process.stdout.close()
            assert process.wait(DEADLINE_S) == 0
            assert process.stderr.read() == b""
        finally:
            process.kill()


def test_closing_the_output_of_a_busy_stream(host, ctl, trace):
    result = host.run("bash", "-o", "pipefail", "-c", '"$@" | head -n 1', "bash", *ctl.argv, *trace,
                      "--", host.puppet_path, "hit", 1, 10**12)
    assert result.stdout.endswith(" in: n=1\n")


def test_a_full_disk_is_a_failure(host, ctl, trace):
    error = ctl.refused(*trace, "--output", "/dev/full", "--", host.puppet_path, "hit", 1, 1)
    assert "cannot write to '/dev/full': No space left" in error


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", 128 + 11)])
def test_the_exit_status_is_the_commands(host, daemon, trace, script, status):
    # A caller that ignores SIGCHLD must not cost the status.
    ctl = Tracectl(host, daemon.socket, wrapper=["env", "--ignore-signal=CHLD"])
    assert ctl.json(*trace, "--", "sh", "-c", script, status=status).summary["complete"]


@pytest.mark.parametrize("limit", [["--count", 2], ["--count", 9, "--duration", "50ms"]])
def test_a_command_outlives_its_trace_unharmed(host, ctl, trace, limit):
    stream = ctl.open(*trace, *limit, "--", "sh", "-c", '"$0" hit 1 3; read s; exit $s',
                      host.puppet_path)
    stream.next("summary")
    stream.process.write(b"7\n")
    stream.wait(7)


def test_a_signal_is_passed_on_to_the_command(ctl, trace):
    stream = ctl.open(*trace, "--", "sh", "-c", "trap 'exit 9' TERM; echo waiting; read line")
    stream.process.wait_for_stderr("waiting")
    stream.process.send_signal(signal.SIGTERM)
    assert stream.wait(9).summary["delivered"] == 0


def test_a_command_beside_another_target_only_sets_the_time(ctl, trace, puppet):
    stream = ctl.open(*trace, "-p", puppet.pid, "--", "sh", "-c", '"$0" hit 50 1; read s; exit $s',
                      puppet.path)
    puppet.do("hit", 1, 2)
    stream.process.write(b"3\n")
    output = stream.wait(3)
    assert output.values("n") == [1, 2] and output.stderr == ""


def test_a_refusal_comes_before_the_command_and_spares_the_output_file(host, ctl):
    old = host.folder / "old"
    old.write_text("kept")
    assert "hti" in ctl.refused("trace", "-x", host.puppet_path, "hti", "--output", old,
                                "--", "touch", "started")
    assert not (host.folder / "started").exists() and old.read_text() == "kept"


@pytest.mark.parametrize("command, expected", [
    ("no-such-command", "command not found"),
    ("puppet", "did you mean './puppet'?"),
    ("./no-such-file", "No such file"),
    ("/etc/passwd", "Permission denied"),
    ("/etc", "Is a directory"),
    ("./script", "interpreter is missing"),
])
def test_a_command_that_cannot_run(host, ctl, trace, command, expected):
    (host.folder / "script").write_text("#!/no/such/shell\n")
    os.chmod(host.folder / "script", 0o755)
    assert expected in ctl.refused(*trace, "--", command)


@pytest.mark.parametrize("command", [["ls", "/proc/self/fd"],
                                     ["grep", "^Sig[BI]", "/proc/self/status"], ["env"]])
def test_the_command_starts_as_it_would_without_tracectl(host, trace, command):
    caller = [*NO_DEFAULT_DAEMON,
              "sh", "-c", 'exec env --ignore-signal=HUP,CHLD "$@" 7</dev/null', "sh"]
    traced = Tracectl(host, wrapper=caller).text(*trace, "--", *command)
    assert traced.stdout == host.run(*caller, *command).stdout
