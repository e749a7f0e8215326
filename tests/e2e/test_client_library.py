"""The client library's example program, which is built from the public headers alone."""

from harness.paths import TRACECTL

SUM_FIELD = TRACECTL.with_name("sum_field")


def test_the_example_adds_a_probe_and_reads_its_events(host, daemon, puppet):
    example = host.spawn(SUM_FIELD, puppet.path, puppet.pid, "in=hit s=item->square", "s",
                         env={"TRACECTL_SOCKET": str(daemon.socket)})
    assert example.read_line() == b"ready"
    puppet.do("hit", 1, 6)
    puppet.exit()
    # The fifth item is NULL.
    assert example.read_line() == b"events=6 lost=0 sum=%d" % (1 + 4 + 9 + 16 + 36)
    assert example.wait().status == 0
    assert daemon.ctl.json("list-probes").records == []


def test_an_error_carries_the_daemons_reason(host, daemon, puppet):
    result = host.run(SUM_FIELD, puppet.path, puppet.pid, "hti", "n", status=1,
                      env={"TRACECTL_SOCKET": str(daemon.socket)})
    assert result.stderr.startswith("UNKNOWN_FUNCTION: ")
