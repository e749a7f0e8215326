"""The overhead guard. What it saves the traced program is measured by the benchmark."""

from harness.process import wait_until
from harness.puppet import HIT

FOREVER = 10**12


def take_turns(stream, probe, turns=2):
    for _ in range(turns):
        opened = stream.next("gap")
        assert (opened["probe"], opened["reason"], "to" in opened) == (probe, "over_budget", False)
        assert "to" in stream.next("gap")
        stream.next(probe=probe)


def breakpoint_is_in(puppet, site):
    with open(f"/proc/{puppet.pid}/maps") as maps:
        base = int(maps.readline().split("-")[0], 16)
    with open(f"/proc/{puppet.pid}/mem", "rb", buffering=0) as memory:
        memory.seek(base + site.address)
        return memory.read(1) == b"\xcc"


def test_a_hot_probe_is_really_disarmed_and_gets_turns(ctl, api, probed):
    [site] = api.call("ListProbes").probes[0].sites
    stream = ctl.open("stream", "-p", probed.pid, "--budget", "1%", "hit")
    assert breakpoint_is_in(probed, site)
    probed.begin("hit", 1, FOREVER)
    take_turns(stream, "hit")
    wait_until(lambda: not breakpoint_is_in(probed, site), "the breakpoint is out")
    [listed] = api.call("ListStreams").streams
    [probe] = ctl.json("list-probes").records
    assert listed.throttled == ["hit"] and listed.load.hits_per_second > 0 < listed.load.cpu_share
    assert probe["state"] == "throttled"

    out = stream.stop()
    assert not out.summary["complete"]
    armed, last = True, None
    for record in out.records:
        if record["type"] == "gap":
            armed, last = "to" in record, None
        elif record["type"] == "lost":
            last = None
        elif record["type"] == "event":
            assert armed and last in (None, record["fields"]["n"] - 1)
            last = record["fields"]["n"]


def test_only_the_costliest_of_a_glob_is_paused(host, ctl, puppet):
    quiet = host.start_puppet()
    stream = ctl.open("trace", "-x", puppet.path, "-p", puppet.pid, "-p", quiet.pid, "--budget",
                      "1%", "[hs][ia][ty]")
    puppet.begin("hit", 1, FOREVER)
    for _ in range(2):
        quiet.do("say", b"a")
        take_turns(stream, "hit", 1)
        quiet.do("say", b"b")
    assert sum(event["probe"] == "say" for event in stream.stop().events) == 4


def test_hits_that_the_kernel_filters_count(ctl, host):
    reader = host.spawn("dd", "if=/dev/zero", "of=/dev/null", "bs=7")
    stream = ctl.open("stream", "-p", reader.pid, "--filter", "count == 1",
                      "syscalls:sys_enter_read")
    assert ctl.json("list-streams").records[0]["filter_in_kernel"]
    assert stream.next("gap")["reason"] == "over_budget"


def test_all_streams_together_have_a_budget(host, puppet):
    (host.folder / "tracerd.toml").write_text('budget = "off"\ntotal_budget = "1%"')
    ctl = host.probed_daemon("--config", host.folder / "tracerd.toml").ctl
    stream = ctl.open("stream", "-p", puppet.pid, "hit")
    puppet.begin("hit", 1, FOREVER)
    take_turns(stream, "hit", 1)


def test_a_command_and_a_budget_of_off_are_not_limited(host, puppet):
    (host.folder / "tracerd.toml").write_text('budget = "0.01%"\ntotal_budget = "0.01%"')
    ctl = host.probed_daemon("--config", host.folder / "tracerd.toml").ctl
    only_last = ["--filter", "square == 1", "hit"]
    out = ctl.json("stream", *only_last, "--", puppet.path, "hit", 1, 200_000)
    assert sum(out.account) == 200_000 and not out.of_type("gap")
    stream = ctl.open("stream", "-p", puppet.pid, "--budget", "off", *only_last)
    puppet.do("hit", 1, 200_000)
    assert sum(stream.stop().account) == 200_000
    out = ctl.json("stream", "--budget", "0.01%", *only_last, "--", puppet.path, "hit", 1, 10**6)
    assert out.of_type("gap")


def test_a_turn_finds_a_descendant_that_init_has_adopted(host, ctl):
    script = f"read go; ({host.puppet_path} hit 1 {FOREVER} >/dev/null 2>&1 & echo $!); read end"
    shell = host.spawn("sh", "-c", script)
    stream = ctl.open("trace", "-x", host.puppet_path, "-p", shell.pid, "--budget", "1%", HIT)
    shell.write(b"\n")
    orphan = int(shell.read_line())
    try:
        take_turns(stream, "hit")
    finally:
        host.shell(f"kill {orphan}")
