"""The TLS listener, resumable streams, and clients that vanish, all with a stock gRPC client."""

import contextlib
import os
import re
import shutil
import socket
import time

import grpc
import pytest

from harness.api import Api
from harness.process import wait_until
from harness.puppet import HIT
from harness.secured import Relay, Secured

CONFIG = '[[access.grant]]\nrole = "admin"\ncertificates = ["*"]\n'


@pytest.fixture
def secure(host):
    with contextlib.ExitStack() as stack:
        def start(settings="", wrapper=()):
            secured = Secured(host, settings + CONFIG, ["a", "b"], wrapper)
            stack.callback(secured.close)
            secured.daemon.ctl.text("add-probe", "-x", host.puppet_path, HIT)
            return secured
        yield start


def answers(api):
    with contextlib.suppress(grpc.RpcError):
        return api.call("GetStatus").identity


def test_only_a_valid_certificate_of_our_ca_gets_in(host, secure):
    secured = secure()
    secured.make_certificates(host.folder / "other", "a")
    host.shell("""cd tls; cp a.key old.key; openssl req -new -key a.key -subj /CN=old |
                  openssl x509 -req -CA ca.crt -CAkey ca.key -days -1 -out old.crt""")
    assert answers(secured.remote("a")) == "certificate:a"
    with contextlib.closing(Api(secured.address)) as plain:
        for api in (plain, secured.remote(None), secured.remote("old"),
                    secured.remote("a", host.folder / "other")):
            with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
                api.call("GetStatus")


def test_there_is_no_tcp_listener_by_default_and_none_without_certificates(host, daemon):
    assert f"pid={daemon.process.pid}," not in host.shell("ss -Htlnp")
    with pytest.raises(AssertionError, match="(?s)ca.crt.*make-certs"):
        host.start_daemon("--listen", "127.0.0.1:0", "--tls-dir", "none", name="other")


def test_a_port_in_use_and_a_key_of_another_certificate_are_named(host, secure):
    secured = secure()
    with pytest.raises(AssertionError, match="cannot listen on"):
        host.start_daemon("--listen", secured.address, "--tls-dir", secured.tls, name="other")
    shutil.copy(secured.tls / "a.key", secured.tls / "server.key")
    with pytest.raises(AssertionError, match="is not the key of"):
        host.start_daemon("--listen", "127.0.0.1:0", "--tls-dir", secured.tls, name="other")


def test_new_certificates_are_taken_up_under_an_open_stream(host, secure, puppet):
    secured = secure()
    stream = secured.remote("a").subscribe(events=["hit"], target={"pids": [puppet.pid]}, count=1)
    secured.tls.rename(host.folder / "old")
    secured.make_certificates(secured.tls, "b")
    wait_until(lambda: answers(secured.remote("b")), "the new CA is in force")
    assert not answers(secured.remote("a", host.folder / "old"))
    puppet.do("hit", 1, 1)
    assert list(stream)[-1].summary.delivered == 1


def numbers(messages):
    return [row.fields["n"].int_value for message in messages for row in message.batch.rows]


def read_until(stream, n):
    messages = []
    while n not in numbers(messages[-1:]):
        messages.append(next(stream))
    return messages


def test_a_stream_resumes_after_any_cursor_with_no_repeat(secure, puppet):
    secured = secure()
    api = secured.remote("a")
    first = api.subscribe(events=["hit"], target={"pids": [puppet.pid]}, linger="600s",
                          compress=True)
    puppet.do("hit", 1, 3)
    early = read_until(first, 3)[-1].cursor
    puppet.do("hit", 4, 3)
    read_until(first, 6)
    first.cancel()
    wait_until(lambda: secured.root.call("ListStreams").streams[0].detached, "it is detached")
    puppet.do("hit", 7, 3)
    puppet.exit()
    for _ in range(2):
        rest = list(secured.remote("a").call("Subscribe", resume_after=early))
        assert numbers(rest) == [4, 5, 6, 7, 8, 9]
        assert (rest[-1].summary.delivered, rest[-1].summary.complete) == (9, True)
    for caller, cursor, error in ((secured.remote("b"), early, "NOT_FOUND"),
                                  (api, re.sub(r"\.\d+", ".99", early), "never had"),
                                  (api, "nonsense", "no cursor")):
        with pytest.raises(grpc.RpcError, match=error):
            next(caller.call("Subscribe", resume_after=cursor))
    api.call("CancelStream", id=int(early.split("-")[0]))
    with pytest.raises(grpc.RpcError, match="no longer kept"):
        next(api.call("Subscribe", resume_after=early))


def test_what_could_not_be_kept_is_counted_as_lost(secure, puppet):
    api = secure().remote("a")
    first = api.subscribe(events=["hit"], target={"pids": [puppet.pid]}, linger="600s",
                          queue_bytes=64 << 10)
    puppet.do("hit", 1, 1)
    early = read_until(first, 1)[-1].cursor
    for n in range(2, 1002, 100):
        puppet.do("hit", n, 100)
        read_until(first, n + 99)
    second = api.call("Subscribe", resume_after=early)
    assert next(second).HasField("heartbeat")
    puppet.exit()
    rest = list(second)
    [lost] = [message.lost for message in rest if message.HasField("lost")]
    assert lost.stage == 5 and numbers(rest) == list(range(2 + lost.count, 1002))  # NETWORK
    summary = rest[-1].summary
    assert (summary.delivered, summary.lost, summary.complete) == (1001 - lost.count, lost.count,
                                                                   False)


def holdings(pid):
    with open(f"/proc/{pid}/status") as status:
        kib = int(re.search(r"RssAnon:\s+(\d+)", status.read())[1])
    return len(os.listdir(f"/proc/{pid}/fd")), kib


def stall_and_vanish(secured, puppet, first):
    """Returns the most KiB that the daemon was seen to hold meanwhile."""
    with contextlib.closing(Relay(secured.address)) as relay, contextlib.ExitStack() as stack:
        stalled = [secured.remote("a", address=relay.address).taught_by(secured.root).subscribe(
            events=["hit"], target={"pids": [puppet.pid]}, budget={"unlimited": True},
            encoding="ENCODING_COLUMNS", linger=f"{i % 2}s") for i in range(190)]
        for _ in range(10):  # these never finish a handshake
            stack.enter_context(socket.create_connection(tuple(secured.address.split(":"))))
        puppet.do("hit", first, 10_000)
        relay.freeze()
        puppet.do("hit", first + 10_000, 10_000)
        pid = secured.daemon.process.pid
        seen = [holdings(pid)]
        assert seen[0][0] > len(stalled)

        def have_ended():
            seen.append(holdings(pid))
            return len(secured.root.call("ListStreams").streams) == 1
        wait_until(have_ended, "they have ended")
        wait_until(lambda: holdings(pid)[0] < 50, "their connections are closed")
        return max(kib for _, kib in seen)


def after_one_crowd(secured, puppet):
    """Returns a well-behaved stream, and the descriptors that the daemon held before the crowd."""
    pid = secured.daemon.process.pid
    good = secured.daemon.ctl.open("stream", "--budget", "off", "-p", puppet.pid, "hit")
    assert answers(secured.remote("a"))
    fds, kib = holdings(pid)
    peak_kib = stall_and_vanish(secured, puppet, 1)
    # The rest is in the caches of gRPC, OpenSSL and libc, such as that of thread stacks.
    wait_until(lambda: holdings(pid)[0] <= fds and holdings(pid)[1] < kib + (peak_kib - kib) / 3,
               "the descriptors and most of the memory are given back")
    print("KiB:", kib, peak_kib, holdings(pid)[1])
    return good, fds


def settled_kib(pid):
    """The daemon gives memory back in steps, of which those that matter are at most 16 s apart."""
    first_seen = {}

    def has_settled():
        first_seen.setdefault(holdings(pid)[1] // 128, time.monotonic())
        return time.monotonic() - first_seen[min(first_seen)] > 17
    wait_until(has_settled, "the memory has stopped falling")
    return holdings(pid)[1]


def test_two_hundred_clients_that_stall_and_vanish_cost_another_nothing(secure, puppet):
    good, _ = after_one_crowd(secure('keepalive = "3s"\n'), puppet)
    out = good.stop()
    assert out.values("n") == list(range(1, 20_001)) and out.summary["complete"]


def test_two_hundred_more_leave_descriptors_and_memory_where_they_began(secure, puppet):
    # Over the first few crowds, the freed blocks in glibc's per-thread caches pin about 1 MiB more
    # each time, which cannot be told from a leak.
    secured = secure('keepalive = "3s"\n', ["env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"])
    pid = secured.daemon.process.pid
    good, fds = after_one_crowd(secured, puppet)
    kib = settled_kib(pid)
    stall_and_vanish(secured, puppet, 20_001)
    wait_until(lambda: holdings(pid)[0] <= fds and holdings(pid)[1] <= kib + 1024,
               "descriptors and memory are where they began")
    print("KiB:", kib, holdings(pid)[1])
    out = good.stop()
    assert out.values("n") == list(range(1, 40_001)) and out.summary["complete"]
