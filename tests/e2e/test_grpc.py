"""The API, through a client that has only reflection to go by."""

import contextlib
import signal
import socket
import subprocess

import grpc
import pytest
from google.protobuf import descriptor_pb2

from harness.api import TRACER, Api
from harness.paths import ROOT
from harness.puppet import HIT


def test_reflection_lists_the_services_and_health_answers(api):
    services = {each.name for each in api.reflect(list_services="").list_services_response.service}
    assert {TRACER, "grpc.health.v1.Health"} <= services
    for service in ("", TRACER):
        reply = api.call("Check", "grpc.health.v1.Health", service=service)
        assert reply.status == reply.SERVING


def test_adding_a_probe_and_reading_rows(api, puppet):
    [added] = api.call("AddProbes", specs=[HIT], scope={"file": str(puppet.path)}).probes
    assert [field.name for field in added.probe.fields] == ["n", "parity", "square"]
    messages = api.subscribe(events=["hit"], target={"pids": [puppet.pid]}, count=5)
    puppet.do("hit", 1, 5)

    schemas, rows = set(), []
    for message in messages:
        if message.HasField("schema"):
            schemas.add(message.schema.id)
        assert {row.schema_id for row in message.batch.rows} <= schemas
        rows += message.batch.rows
    assert message.summary.delivered == 5 and message.summary.complete
    assert [(row.probe, row.task.pid, row.task.comm) for row in rows] == [
        ("hit", puppet.pid, b"puppet")] * 5
    assert [row.fields["n"].int_value for row in rows] == [1, 2, 3, 4, 5]
    assert [row.fields["parity"].string_value for row in rows[:2]] == ["odd", "even"]
    assert "square" in rows[4].missing and "square" not in rows[4].fields


def test_a_backlog_comes_in_batches_that_a_default_client_accepts(host, puppet):
    daemon = host.start_daemon("--ring-size", "32MiB")
    with contextlib.closing(Api(daemon.socket)) as api:
        messages = api.subscribe(events_or_specs=["say text:string"], count=30_000,
                                 scope={"file": str(puppet.path)}, target={"pids": [puppet.pid]})
        host.freeze(daemon.process)
        for _ in range(300):
            puppet.do(*["say", b"a" * 250] * 100)
        daemon.process.send_signal(signal.SIGCONT)
        assert sum(message.batch.count for message in messages) == 30_000


def test_a_quiet_stream_has_a_heartbeat(api, probed):
    messages = api.subscribe(events=["hit"], target={"pids": [probed.pid]})
    assert any(message.HasField("heartbeat") for message in messages)


@pytest.mark.parametrize("method, fields, code", [
    ("AddProbes", {}, "INVALID_ARGUMENT"),
    ("AddProbes", {"specs": ["f a->"], "scope": {"file": "/bin/true"}}, "INVALID_ARGUMENT"),
    ("AddProbes", {"specs": ["f"], "scope": {"file": "/no/such/file"}}, "NOT_FOUND"),
    ("RemoveProbes", {"globs": ["nothing"]}, "NOT_FOUND"),
    ("CancelStream", {"id": 12345}, "NOT_FOUND"),
    ("Subscribe", {}, "INVALID_ARGUMENT"),
    ("Subscribe", {"events": ["nothing"]}, "NOT_FOUND"),
    ("Subscribe", {"events": ["hit"], "queue_bytes": 1}, "INVALID_ARGUMENT"),
    ("Subscribe", {"events": ["hit"], "encoding": 99}, "INVALID_ARGUMENT"),
    ("Subscribe", {"events": ["hit"], "details": [99]}, "INVALID_ARGUMENT"),
    ("Subscribe", {"events": ["hit"], "duration": "-1s"}, "INVALID_ARGUMENT"),
    ("Subscribe", {"events": ["hit"], "target": {"pids": [0]}}, "NOT_FOUND INVALID_ARGUMENT"),
    ("Subscribe", {"events": ["hit"], "target": {"pids": [2**32 - 1]}},
     "NOT_FOUND INVALID_ARGUMENT"),
])
def test_an_error_has_a_canonical_code_and_a_reason(api, probed, method, fields, code):
    with pytest.raises(grpc.RpcError) as caught:
        next(api.call(method, **fields))
    assert caught.value.code().name in code.split() and caught.value.details()
    details = dict(caught.value.trailing_metadata())["grpc-status-details-bin"]
    assert b"type.googleapis.com/google.rpc.ErrorInfo" in details


def test_a_client_that_speaks_no_grpc_does_no_harm(daemon, probed):
    stream = daemon.ctl.open("stream", "-p", probed.pid, "hit")
    with socket.socket(socket.AF_UNIX) as silent, socket.socket(socket.AF_UNIX) as confused:
        silent.connect(str(daemon.socket))
        confused.connect(str(daemon.socket))
        confused.sendall(b"GET / HTTP/1.0\r\n\r\n")
        probed.do("hit", 1, 1)
        assert stream.stop().values("n") == [1]
        daemon.stop()


def test_everything_in_the_api_has_a_comment():
    names = [path.relative_to(ROOT / "proto") for path in ROOT.glob("proto/tracerd/v1/*.proto")]
    files = descriptor_pb2.FileDescriptorSet.FromString(subprocess.check_output(
        ["protoc", "--include_source_info", "-o/dev/stdout", *names], cwd=ROOT / "proto")).file
    assert files
    for file in files:
        assert file.options.go_package
        for place in file.source_code_info.location:
            # Paths 4, 5 and 6 are the messages, enums and services, and 2 in each its members.
            path = place.path
            if len(path) in (2, 4) and path[0] in (4, 5, 6) and path[2:3] in ([], [2]):
                assert place.leading_comments.strip(), f"{file.name}:{place.span[0] + 1}"
