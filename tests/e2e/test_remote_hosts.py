"""One verb on several hosts."""

import signal
import time

import pytest

from harness.fleet import Fleet, Namespace
from harness.puppet import HIT
from harness.tracectl import Tracectl


@pytest.fixture
def fleet(host):
    return Fleet(host)


def numbers_of(output, address):
    return [event["fields"]["n"] for event in output.events if event["host"] == address]


def test_three_namespaces_and_a_partition(host):
    fleet = Fleet(host, [f"10.0.{number}.2" for number in range(3)])
    near, far, puppets, addresses = Namespace(host), [], [], []
    for number in range(3):
        far.append(Namespace(host))
        near.join(far[-1], number)
        daemon, address = fleet.start(f"d{number}", f"10.0.{number}.2:7443", far[-1].enter)
        addresses.append(address)
        program = host.install(host.puppet_path, f"puppet{number}")
        daemon.ctl.text("add-probe", "-x", program, HIT)
        puppets.append(program)
    stream = fleet.ctl(*addresses, wrapper=near.enter).open(
        "stream", "hit", "--queue-size", "64KiB", "--budget", "off")
    for program in puppets:
        host.run(program, "hit", 1, 100)
    stream.take(300)

    far[2].ip("link set wire2 down")
    healed = time.monotonic() + 10
    # More than the daemon may keep for this stream.
    host.run(puppets[2], "hit", 101, 20000)
    for program in puppets[:2]:
        host.run(program, "hit", 101, 100)
    assert {event["host"] for event in stream.take(200)} == set(addresses[:2])
    stream.next("notice", code="connection_lost", host=addresses[2])
    time.sleep(max(0, healed - time.monotonic()))
    far[2].ip("link set wire2 up")
    stream.count_hits(20000)
    host.run(puppets[2], "hit", 20101, 100)

    output = stream.stop()
    assert [numbers_of(output, each) for each in addresses[:2]] == [list(range(1, 201))] * 2
    numbers, part = numbers_of(output, addresses[2]), output.summary["hosts"][2]
    assert numbers == sorted(set(numbers)) and numbers[-100:] == list(range(20101, 20201))
    assert part["delivered"] == len(numbers) and part["lost"] > 0
    assert part["delivered"] + part["lost"] == 20200
    assert output.of_type("gap") == []


def test_events_are_merged_by_time(host, fleet):
    puppets, addresses = [host.start_puppet() for _ in range(2)], []
    # Both daemons see both processes, under schemas that differ and have the same id.
    for name, spec in ("a", "hit=hit n"), ("b", "hit=hit parity:string n"):
        daemon, address = fleet.start(name)
        daemon.ctl.text("add-probe", "-x", host.puppet_path, spec)
        addresses.append(address)
    stream = fleet.ctl(*addresses).open("stream", "hit", "--budget", "off")
    assert stream.ready["hosts"] == addresses
    for n in range(0, 400, 20):
        puppets[n % 40 == 0].do("hit", n, 20)
    output = stream.stop()
    assert [numbers_of(output, each) for each in addresses] == [list(range(400))] * 2
    assert {(event["host"], *event["fields"]) for event in output.events} >= {
        (addresses[0], "n"), (addresses[1], "parity", "n")}
    times = [event["time"] for event in output.events]
    assert times == sorted(times) and output.summary["complete"]

    stream = fleet.ctl(*addresses).open("stream", "hit", "--count", 7)
    puppets[0].do("hit", 1, 20)
    summary = stream.wait().summary
    assert summary["delivered"] == sum(part["delivered"] for part in summary["hosts"]) == 7

    text = fleet.ctl(*addresses).text("stream", "hit", "--", host.puppet_path, "hit", 1, 1)
    assert sorted(line.split()[0] for line in text.stdout.splitlines()) == sorted(addresses)
    assert f"\n  {addresses[1]}: 1 event delivered, 0 lost\n" in text.stderr


def test_a_dead_host_does_not_stop_the_rest(fleet, puppet):
    (_, good), (dying, dies), (dead, gone) = (fleet.start(name) for name in "abc")
    dead.stop()
    ctl = fleet.ctl(gone, dies, good)
    answers = ctl.json("status", status=125).records
    assert [(each["type"], each["host"]) for each in answers] == [
        ("error", gone), ("status", dies), ("status", good)]

    stream = ctl.open("trace", "-p", puppet.pid, HIT, "--retry-for", "100ms")
    stream.next("notice", code="host_failed", host=gone)
    puppet.do("hit", 1, 3)
    stream.take(6)
    dying.stop()
    stream.next("notice", code="host_failed", host=dies)
    puppet.do("hit", 4, 3)
    puppet.exit()
    output = stream.wait(status=125)
    assert [(part["delivered"], part.get("error", {}).get("reason"))
            for part in output.summary["hosts"]] == [(0, "NO_DAEMON"), (3, "NO_DAEMON"), (6, None)]
    assert not output.summary["complete"] and f"{gone}: " in output.stderr
    assert "no host has begun" in fleet.ctl(gone, dies).refused("stream", "hit")


def test_a_stalled_host_does_not_hold_back_the_rest(host, fleet, puppet):
    (_, good), (daemon, stalled) = fleet.start("a"), fleet.start("b")
    stream = fleet.ctl(good, stalled).open("trace", "-p", puppet.pid, HIT)
    host.freeze(daemon.process)
    puppet.do("hit", 1, 3)
    assert [event["host"] for event in stream.take(3)] == [good] * 3
    daemon.process.send_signal(signal.SIGCONT)
    output = stream.stop()
    assert numbers_of(output, stalled) == [1, 2, 3] and output.summary["late"] >= 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_hosts_file_and_the_verbs_that_list(host, fleet, puppet, encoding):
    a, b = (fleet.start(name)[1] for name in "ab")
    (host.folder / "hosts").write_text(f"{a}\r\n# café\r\n\r\n {b}  # the second\r\n{a}", encoding)
    ctl = fleet.ctl()
    ctl.argv += ["--hosts-file", "hosts"]
    assert ctl.text("list-probes").stderr == f"tracectl: {a}: no probes\ntracectl: {b}: no probes\n"
    added = ctl.json("add-probe", "-x", puppet.path, HIT).records
    assert [each["host"] for each in added] == [a, b]
    assert [line.split() for line in ctl.text("remove-probe", "hit").stdout.splitlines()] == [
        [a, "removed", "hit"], [b, "removed", "hit"]]


def test_each_host_has_a_recording_that_names_it(host, fleet, puppet):
    addresses = {name: fleet.start(name, wrapper=[
        "unshare", "--uts", "sh", "-c", f'echo {name} > /proc/sys/kernel/hostname; exec "$@"', "sh"
    ])[1] for name in ("web1", "web2")}
    ctl = fleet.ctl(*addresses.values())
    ctl.text("add-recorder", "r", "--keep", "1m", "-p", puppet.pid, HIT)
    streams = [each.open("record", "--output", path, "-p", puppet.pid, HIT)
               for each, path in ((ctl, "live.rec"), (fleet.ctl(addresses["web2"]), "one.rec"))]
    puppet.do("hit", 1, 3)
    assert [stream.stop().records[-1]["delivered"] for stream in streams] == [6, 3]
    ctl.text("snapshot", "r", "--output", "kept.rec")
    files = {f"{stem}.{address.replace(':', '_')}.rec": name
             for stem in ("live", "kept") for name, address in addresses.items()}
    for path, name in (files | {"one.rec": "web2"}).items():
        played = Tracectl(host).json("script", "-i", path)
        assert played.records[0]["recording"]["host"] == name and played.values("n") == [1, 2, 3]
