"""Hits = delivered + filtered + lost, for each subscriber, whatever is slow."""

import signal

import pytest


@pytest.fixture
def daemon(host):
    return host.start_daemon("--ring-size", "64KiB")


def hit_while_stopped(host, daemon, puppet, *commands):
    host.freeze(daemon.process)
    puppet.do(*commands)
    daemon.process.send_signal(signal.SIGCONT)


def test_a_million_hits_while_the_daemon_is_stopped(host, daemon, puppet):
    stream = daemon.ctl.open("trace", "-x", puppet.path, "-p", puppet.pid, "hit n=%di:s64")
    hit_while_stopped(host, daemon, puppet, "hit", 1, 1_000_000)
    out = stream.stop()
    delivered, filtered, lost = out.account
    assert delivered > 0 and lost > 0 and (delivered + lost, filtered) == (1_000_000, 0)
    assert {record["stage"] for record in out.of_type("lost")} == {"ring"}
    assert out.values("n") == sorted(set(out.values("n")))
    assert not out.summary["complete"]


def test_loss_is_reported_although_no_event_follows_it(host, daemon, probed):
    stream = daemon.ctl.open("stream", "-p", probed.pid, "hit")
    hit_while_stopped(host, daemon, probed, "hit", 1, 10_000)
    stream.count_hits(10_000)
    probed.do("hit", 20_001, 5)
    out = stream.stop()
    assert out.values("n")[-5:] == list(range(20_001, 20_006))
    assert out.summary["lost"] > 0 and sum(out.account) == 10_005


def test_loss_by_children_that_have_exited(host, daemon, probed):
    stream = daemon.ctl.open("stream", "-p", probed.pid, "hit")
    hit_while_stopped(host, daemon, probed,
                      "fork", "hit", 1, 4000, "exec", "hit", 1, 4000, "thread", "hit", 1, 4000)
    probed.exit()
    out = stream.wait()
    assert out.summary["lost"] > 0 and sum(out.account) == 12_000


def test_each_subscriber_is_told_of_its_own_loss_only(host, daemon, probed):
    quiet = host.start_puppet()
    flooded, filtered_in_kernel, calm, everything = (
        daemon.ctl.open("stream", *words, "hit") for words in (
            ["-p", probed.pid], ["-p", probed.pid, "--filter", "n > 9000"], ["-p", quiet.pid], []))
    quiet.do("hit", 1, 7)
    calm.take(7)
    hit_while_stopped(host, daemon, probed, "hit", 1, 10_000)
    flooded.count_hits(10_000)
    late = daemon.ctl.open("stream", "-p", probed.pid, "hit")
    assert sum(flooded.stop().account) == 10_000
    assert sum(everything.stop().account) == 10_007
    delivered, filtered, lost = filtered_in_kernel.stop().account
    assert (delivered + lost, filtered) == (1000, 9000)
    assert calm.stop().account == (7, 0, 0)
    assert late.stop().account == (0, 0, 0)


def test_a_subscriber_that_does_not_read_loses_its_own_events(ctl, api, probed):
    slow = api.subscribe(events=["hit"], target={"pids": [probed.pid]}, queue_bytes=65536)
    fast = ctl.open("stream", "-p", probed.pid, "hit")
    total, burst = 20_000, 100  # A burst fits the ring.
    for first in range(0, total, burst):
        probed.do("hit", first, burst)
        fast.count_hits(burst)
    assert max(each.queued_bytes for each in api.call("ListStreams").streams) <= 2 * 65536
    probed.exit()
    assert fast.wait().values("n") == list(range(total))

    *messages, last = slow
    numbers = [row.fields["n"].int_value for message in messages for row in message.batch.rows]
    losses = [message.lost for message in messages if message.HasField("lost")]
    assert numbers == sorted(set(numbers)) and len(numbers) == last.summary.delivered
    assert sum(loss.count for loss in losses) == last.summary.lost == total - len(numbers) > 0
    stages = losses[0].DESCRIPTOR.fields_by_name["stage"].enum_type.values_by_number
    assert {stages[loss.stage].name for loss in losses} == {"LOSS_STAGE_QUEUE"}


def test_a_stuck_subscriber_does_not_keep_the_daemon_from_stopping(host, daemon, probed):
    stuck, reading = (daemon.ctl.open("stream", "-p", probed.pid, "hit") for _ in range(2))
    host.freeze(stuck.process)
    for first in range(0, 30_000, 500):
        probed.do("hit", first, 500)
        reading.count_hits(500)
    daemon.stop()
    assert sum(reading.wait(status=None).account) == 30_000
