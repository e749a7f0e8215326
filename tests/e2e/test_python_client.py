"""The Python client, as pip installs it, and the examples of docs/python.md and docs/api.md."""

import asyncio
import contextlib
import importlib
import re
import shutil
import socket
import subprocess
import sys
import threading

import pytest

from harness.api import Api
from harness.paths import ROOT, TRACECTL
from harness.process import wait_until
from harness.puppet import HIT
from harness.stacks import build_callers

PIP = ["-m", "pip", "--quiet", "--no-cache-dir", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-build-isolation"]


def examples(page, language="python"):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())


def copy_sources(folder):
    for part in ("proto", "client/python"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("build"))


def install(folder, what):
    """Returns the Python of a new environment, in which Debian's packages meet the requirements."""
    subprocess.run([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip",
                    folder / "env"], check=True)
    subprocess.run([folder / "env/bin/python", *PIP, "install", *OFFLINE, what], check=True)
    return folder / "env/bin/python"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    copy_sources(folder)
    subprocess.run([sys.executable, *PIP, "wheel", *OFFLINE, "--no-deps", "./client/python"],
                   cwd=folder, check=True)
    [wheel] = folder.glob("tracerd-*-py3-none-any.whl")
    return install(folder, wheel)


@pytest.fixture(scope="module")
def tracerd(python):
    [packages] = python.parents[1].glob("lib/*/site-packages")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(packages)
        return importlib.import_module("tracerd")


class Awaited:
    """Shows an asyncio object as a blocking one, so that each test serves both clients."""

    def __init__(self, loop, inner):
        self._loop, self._inner = loop, inner

    def _wrap(self, result):
        if hasattr(result, "__await__"):
            result = self._loop.run_until_complete(result)
        return Awaited(self._loop, result) if hasattr(result, "__aiter__") else result

    def __getattr__(self, name):
        member = getattr(self._inner, name)
        return (lambda *a, **k: self._wrap(member(*a, **k))) if callable(member) else member

    def __iter__(self):
        return self if hasattr(self._inner, "__anext__") else self.__aiter__()

    def __next__(self):
        try:
            return self.__anext__()
        except StopAsyncIteration:
            raise StopIteration from None


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, tracerd):
    with asyncio.Runner() as runner, contextlib.ExitStack() as stack:
        def connect(*args, **kwargs):
            client = (tracerd.Client(*args, **kwargs) if request.param == "blocking"
                      else Awaited(runner.get_loop(), tracerd.AsyncClient(*args, **kwargs)))
            return stack.enter_context(contextlib.closing(client))
        runner.get_loop()
        yield connect


class Cable:
    """Passes TCP on to `port` of loopback, until it is cut."""

    def __init__(self):
        self._server = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._server.getsockname()[1]}"
        self.port = 0
        self.swallows = False
        self.swallowed = b""
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        cut, self._sockets = self._sockets, []
        for one in cut:
            with contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
        self.swallows = False

    def close(self):
        self._sockets.append(self._server)
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError), self._server:
            while near := self._server.accept()[0]:
                far = socket.socket()
                self._sockets += [near, far]
                far.connect_ex(("127.0.0.1", self.port))
                for ends in (near, far, False), (far, near, True):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink, to_client):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if to_client and self.swallows:
                    self.swallowed += data
                else:
                    sink.sendall(data)
        sink.close()


class Remote:
    """A daemon behind a cable, with a persistent HIT that the certificate `dashboard` may view."""

    def __init__(self, host, cable):
        self._host, self.cable = host, cable
        (host.folder / "tracerd.toml").write_text(
            f'[[probe]]\nspec = "{HIT}"\nfile = "{host.puppet_path}"\n'
            '[[access.grant]]\nrole = "viewer"\ncertificates = "dashboard"\nprobes = "hit"\n')
        host.run(TRACECTL, "make-certs", ".", "--server", "127.0.0.1", "--client", "dashboard")
        self.files = [host.folder / name for name in ("ca.crt", "dashboard.crt", "dashboard.key")]
        self.start()

    def start(self):
        self.daemon = self._host.start_daemon("--config", self._host.folder / "tracerd.toml",
                                              "--tls-dir", self._host.folder,
                                              "--listen", "127.0.0.1:0")
        with contextlib.closing(Api(self.daemon.socket)) as api:
            self.cable.port = int(api.call("GetStatus").listen_address.rpartition(":")[2])

    def streams(self):
        return self.daemon.ctl.json("list-streams").of_type("stream")


@pytest.fixture
def remote(host):
    with contextlib.closing(Cable()) as cable:
        yield Remote(host, cable)


def run_example(host, python, text):
    daemon, puppet = host.start_daemon(), host.start_puppet()
    text = text.replace('"env=getenv name=%di:string", file="libc"',
                        f'"env=hit name=n", file="{puppet.path}"')
    assert "libc" not in text
    example = host.spawn(python, "-c", text, env={"TRACECTL_SOCKET": str(daemon.socket)})
    wait_until(lambda: example.status is not None
               or daemon.ctl.json("list-streams").of_type("stream"), "the example subscribes")
    puppet.do("hit", 1, 12)
    result = example.wait()
    assert (result.status, result.stdout) == (0, "".join(f"puppet {n}\n" for n in range(1, 11)))


@pytest.mark.parametrize("index", [0, 1])
def test_the_examples_run_from_a_wheel(host, python, index):
    run_example(host, python, examples("python.md")[index])


def test_it_installs_from_a_git_url(host):
    copy_sources(host.folder / "repository")
    host.shell("cd repository; git init -qb main; git add .;"
               "git -c user.name=test -c user.email=test@localhost commit -qm test")
    python = install(host.folder, f"git+file://{host.folder}/repository#subdirectory=client/python")
    assert list(host.folder.glob("env/lib/*/site-packages/tracerd/py.typed"))
    run_example(host, python, examples("python.md")[0])


def test_events_have_their_stacks(host, connect, daemon):
    program = build_callers(host)
    stream = connect(daemon.socket).subscribe("leaf", file=program, stack=True, count=2)
    host.run(program, "alternate", 2)
    assert [([frame.function for frame in event.stack[:3]], event.stack[0].line, event.stack_cut)
            for event in stream] == [(["leaf", caller, "main"], 21, None)
                                     for caller in ("even", "odd")]


def test_events_are_python_values(tracerd, connect, daemon, puppet):
    client = connect(daemon.socket)
    assert [probe.name for probe in client.add_probe(HIT, file=puppet.path)] == ["hit"]
    stream = client.subscribe("hit", pids=puppet.pid, filter="n != 3", details=["uid", "exe"])
    puppet.do("name", b"\xffx", "hit", 3, 3)
    stream.stop()
    four, five = stream
    assert (four.probe, four.pid, four.comm, four.uid, four.exe, four.ppid) == (
        "hit", puppet.pid, "\udcffx", 0, str(puppet.path), None)
    assert (four.fields, four.missing) == ({"n": 4, "parity": "even", "square": 16}, {})
    assert (five["square"], five.missing) == (None, {"square": "null_pointer"})
    assert four.time.timestamp() == pytest.approx(four.time_ns / 1e9, abs=1e-5)
    assert stream.summary == tracerd.Summary(delivered=2, filtered=1, end_reason="cancelled")
    assert [probe.name for probe in client.list_probes()] == client.remove_probe("*") == ["hit"]


def test_structs_lists_and_enums(tracerd, daemon, build):
    program = build("values/data.c", "-O0")
    with tracerd.Client(daemon.socket) as client:
        stream = client.subscribe("draw s=*shape", "integers e f", file=program)
        subprocess.run([program], check=True)
        stream.stop()
        first = {event.probe: event for event in reversed(list(stream))}
    assert first["integers"].fields == {"e": True, "f": "LOW"}
    assert first["draw"]["s"].items() >= {
        "corners": [{"left": 1, "right": 2}, {"left": 3, "right": 4}], "sides": [5, -6, 7],
        "scale": 0.5}.items()


def test_what_a_slow_reader_misses_is_counted(tracerd, connect, daemon, probed):
    stream = connect(daemon.socket).subscribe("hit", queue_bytes=64 << 10, budget=10)
    probed.do("hit", 0, 30_000)
    stream.stop()
    messages = list(stream.messages())
    lost = sum(each.count for each in messages if isinstance(each, tracerd.Lost))
    events = sum(isinstance(each, tracerd.Event) for each in messages)
    assert 0 < lost == 30_000 - events
    assert (messages[-1].delivered, messages[-1].lost, messages[-1].complete) == (
        events, lost, False)


def test_errors_name_their_cause(tracerd, connect, host, remote):
    viewer = connect(remote.cable.address, tracerd.Tls(*remote.files))
    for call, code, reason, text in [
            (lambda: viewer.subscribe("hit", filter="m"), "INVALID_ARGUMENT", "UNKNOWN_FIELD",
             "'m'"),
            (lambda: viewer.remove_probe("hit"), "PERMISSION_DENIED", "DENIED", "operator"),
            (connect(host.folder / "absent").list_probes, "UNAVAILABLE", "UNAVAILABLE", "absent")]:
        with pytest.raises(tracerd.Error, match=text) as raised:
            call()
        assert (raised.value.code, raised.value.reason) == (code, reason)
    with pytest.raises(ValueError, match="only with `tls`"):
        connect(remote.cable.address)


def test_a_stream_resumes_with_no_repeat(tracerd, connect, remote, puppet):
    stream = connect(remote.cable.address, tracerd.Tls(*remote.files)).subscribe("hit", count=6)
    events = iter(stream)
    puppet.do("hit", 1, 2)
    assert [next(events)["n"] for _ in range(2)] == [1, 2]
    remote.cable.swallows = True
    puppet.do("hit", 3, 2)
    wait_until(lambda: remote.streams()[0]["delivered"] == 4 and remote.cable.swallowed,
               "the daemon has sent what never arrives")
    remote.cable.cut()
    puppet.do("hit", 5, 2)
    assert [event["n"] for event in events] == [3, 4, 5, 6]
    assert stream.summary == tracerd.Summary(delivered=6, end_reason="count")


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_restart_is_a_gap(tracerd, connect, remote, puppet, ending):
    stream = connect(remote.cable.address, tracerd.Tls(*remote.files)).subscribe("hit", count=2)
    messages = stream.messages()
    puppet.do("hit", 1, 1)
    first = next(messages)
    getattr(remote.daemon, ending)()
    remote.start()
    gap = next(messages)
    puppet.do("hit", 2, 2)
    second, summary = messages
    assert (first["n"], gap.probe, gap.reason, second["n"]) == (1, "hit", "daemon_restarted", 2)
    assert first.time_ns <= gap.from_ns < gap.to_ns < second.time_ns
    assert summary == tracerd.Summary(delivered=2, complete=False, end_reason="count")


def test_a_stream_is_freed_when_closed_and_gives_up_in_the_end(tracerd, connect, remote):
    client = connect(remote.cable.address, tracerd.Tls(*remote.files), retry_for=0.2)
    connect(remote.cable.address, tracerd.Tls(*remote.files)).subscribe("hit").close()
    wait_until(lambda: not remote.streams(), "the stream does not linger")
    stream = client.subscribe("hit")
    remote.cable.close()
    with pytest.raises(tracerd.Error, match=remote.cable.address):
        list(stream)


def test_the_api_page_reads_a_stream_with_generated_code_alone(host, remote, puppet):
    (host.folder / "proto").symlink_to(ROOT / "proto")
    host.shell(next(each for each in examples("api.md", "sh") if each.startswith("protoc")))
    (host.folder / "dashboard.py").write_text(examples("api.md")[0])
    dashboard = host.spawn(sys.executable, "dashboard.py", remote.cable.address, "hit")
    wait_until(lambda: dashboard.status is not None or remote.streams(), "it subscribes")
    puppet.do("hit", 4, 1)
    assert dashboard.read_line().decode() == (
        f"{puppet.pid} {{'n': 4, 'parity': 'even', 'square': 16}} missing: []")
    remote.cable.cut()
    puppet.do("hit", 5, 1)
    assert dashboard.read_line().decode() == (
        f"{puppet.pid} {{'n': 5, 'parity': 'odd'}} missing: ['square']")
    remote.daemon.stop()
    assert dashboard.wait().status == 0


def test_the_api_page_names_every_call():
    calls = re.findall(r"rpc (\w+)", (ROOT / "proto/tracerd/v1/tracer.proto").read_text())
    assert "Subscribe" in calls
    assert set(calls) <= set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text()))


def test_counting_and_sampling(tracerd, connect, daemon, probed):
    client = connect(daemon.socket)
    counted = client.subscribe("hit", "none/x/", pids=probed.pid, counting=tracerd.Counting())
    sampled = client.subscribe("page-faults", pids=probed.pid,
                               sampling=tracerd.Sampling(period=1, registers=True))
    probed.do("exec", "hit", 1, 7)
    probed.exit()
    counts, _ = counted.messages()
    assert [(each.total.value, bool(each.not_supported)) for each in counts.counts] == [
        (7, False), (None, True)]
    samples = list(sampled)
    assert samples and all(each["ip"] == each["regs"]["ip"] for each in samples)


def test_aggregates_and_metrics(tracerd, connect, daemon, probed):
    client = connect(daemon.socket)
    wanted = {"pids": probed.pid, "aggregation": tracerd.aggregation(
        by="parity", histograms="n", buckets=[2, 4], values="square")}
    client.add_metric("hits", tracerd.subscription("hit", **wanted))
    stream = client.subscribe("hit", count=5, **wanted)
    probed.do("hit", 1, 5)
    [result] = stream.results()
    odd, even = result.series
    assert (odd.key, odd.count, even.count) == ({"parity": "odd"}, 3, 2)
    assert odd.values["n"].buckets == {2: 1, 4: 1, float("inf"): 1}
    assert odd.values["square"] == tracerd.Statistics(False, 2, 1, 10, 1, 9,
                                                      {0.5: 1, 0.9: 9, 0.99: 9}, {})
    assert result.complete and result.last and stream.summary.delivered == 5
    assert client.read_metrics()["hits"].series == result.series
    assert client.remove_metric("*") == ["hits"]
