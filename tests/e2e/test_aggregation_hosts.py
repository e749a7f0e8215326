"""Results and metrics of remote hosts."""

import contextlib
import signal

import pytest

from harness.aggregates import await_count, counts, metric_values, quantile, results
from harness.fleet import Fleet, Relay
from harness.puppet import HIT


@pytest.fixture
def fleet(host):
    return Fleet(host)


@pytest.fixture
def pair(host, fleet):
    """Two daemons, their addresses, and the program that each one probes."""
    hosts = []
    for name in "ab":
        daemon, address = fleet.start(name)
        program = host.install(host.puppet_path, f"puppet_{name}")
        daemon.ctl.text("add-probe", "-x", program, HIT)
        hosts.append((daemon, address, program))
    return list(zip(*hosts))


def test_hosts_are_summed(host, fleet, pair):
    _, addresses, programs = pair
    ctl, words = fleet.ctl(*addresses), ["hit", "--by", "parity", "--histogram", "n"]
    ctl.text("add-metric", "hits", *words)
    once = ctl.open("agg", *words)
    each = ctl.open("agg", *words, "--interval", "50ms")
    growing = ctl.open("agg", *words, "--interval", "50ms", "--cumulative")
    host.run(programs[0], "hit", 1, 1000)
    host.run(programs[1], "hit", 1001, 3000)
    await_count(each, 4000)
    assert sum(one["count"] for one in results(each.stop())) == 4000
    for result in (results(once.stop())[0], growing.next("aggregate", count=4000),
                   growing.stop().of_type("aggregate")[-1], metric_values(ctl, "hits")):
        assert counts(result) == {"odd": 2000, "even": 2000}
        assert sorted(result["hosts"]) == sorted(addresses)
        odd, numbers = result["series"][0]["values"]["n"], range(1, 4000, 2)
        assert (odd["sum"], odd["min"], odd["max"]) == (sum(numbers), 1, 3999)
        assert odd["quantiles"]["0.5"] == pytest.approx(quantile(numbers, 50), 0.01)
        assert sum(bucket["count"] for bucket in odd["buckets"]) == 2000
    assert "one count" in ctl.refused("agg", "hit", "--count", 1)


def test_a_sum_says_that_it_lacks_a_host(host, fleet, pair):
    daemons, addresses, programs = pair
    ctl = fleet.ctl(*addresses)
    stream = ctl.open("agg", "hit", "--interval", "50ms")
    host.freeze(daemons[1].process)
    for program in programs:
        host.run(program, "hit", 1, 10)
    stream.next("aggregate", complete=False, hosts=[addresses[0]])
    daemons[1].process.send_signal(signal.SIGCONT)
    assert sum(one["count"] for one in results(stream.stop())) == 20

    for daemon, buckets in zip(daemons, ("1,2", "1,3")):
        daemon.ctl.text("add-metric", "unlike", "hit", "--histogram", "n", "--buckets", buckets)
    assert "cannot be summed" in ctl.refused("show-metrics")


@pytest.mark.parametrize("words", [[], ["--interval", "50ms", "--cumulative"]])
def test_a_total_outlasts_a_cut_and_a_restart(fleet, puppet, words):
    daemon, address = fleet.start()
    with contextlib.closing(Relay(address)) as relay:
        stream = fleet.ctl(relay.address).open("agg", "-p", puppet.pid, HIT, "--value", "n", *words)
        puppet.do("hit", 1, 100)
        relay.cut()
        stream.next("notice", code="resumed")
        puppet.do("hit", 101, 100)
        relay.accepts = False
        daemon.stop()
        fleet.start(listen=address)
        relay.accepts = True
        for _ in range(2):
            stream.next("gap", reason="daemon_restarted")
        puppet.do("hit", 201, 100)
        out = stream.stop()
    last = out.of_type("aggregate")[-1]
    assert (last["count"], out.records[-1]["delivered"], last["last"]) == (300, 300, True)
    assert last["series"][0]["values"]["n"]["sum"] == sum(range(301))
    assert not last["complete"] and last["uncovered_ns"] > 0
