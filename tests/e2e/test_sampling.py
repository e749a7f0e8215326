"""-F, --period and --regs, and counter events as the events of a stream."""

import contextlib
import signal

import pytest

from harness.counted import MARK, ON_PAGES, PAGES, extent, has_pmu
from harness.puppet import Puppet
from harness.secured import NOBODY, Secured, as_user

KERNEL = 1 << 63


@pytest.fixture
def program(build):
    return build("counted.c", "-no-pie")


@pytest.fixture
def worker(host, program):
    return Puppet(host, program)


def addresses(out, field, probe=None):
    return [int(value, 16) for value in out.values(field, probe)]


def test_the_default_event_needs_no_word(host, ctl, program):
    out = ctl.json("trace", "-F", 500, "--", program, "spin", 400)
    assert out.records[0]["events"] == ["cycles" if has_pmu() else "cpu-clock"]
    spin, ips = extent(host, program, "spin"), addresses(out, "ip")
    assert len(ips) > 50 and sum(ip in spin for ip in ips) > 0.8 * len(ips)
    assert has_pmu() or set(out.values("period")) == {2_000_000}
    assert out.account == (len(ips), 0, 0)


def test_registers(host, ctl, program):
    out = ctl.json("trace", "--period", 1_000_000, "--regs", "cpu-clock:u", "--", program,
                   "spin", 200)
    spin = extent(host, program, "spin")
    inside = [regs for regs in out.values("regs") if regs["ip"] in spin]
    assert len(inside) > 20 and sum(regs["r12"] == MARK for regs in inside) > 0.9 * len(inside)
    assert [regs["ip"] for regs in out.values("regs")] == addresses(out, "ip")
    assert max(addresses(out, "ip")) < KERNEL


def test_every_fault_with_its_address(host, ctl, program):
    out = ctl.json("trace", "page-faults", "--filter", ON_PAGES, "--", program, "fault", 300,
                   "exec", "fault", 2)
    assert addresses(out, "address") == [PAGES + 4096 * page for page in [*range(300), 0, 1]]
    assert set(addresses(out, "ip")) <= set(extent(host, program, "fault"))
    assert set(out.values("period")) == {1} and out.summary["filtered"] > 0


def test_a_period_takes_every_nth(host, ctl, program):
    worker = Puppet(host, program, ["taskset", "-c", "0"])
    worker.do("fault", 1)
    streams = {period: ctl.open("stream", "-p", worker.pid, "--period", period, "minor-faults")
               for period in (10, 100)}
    worker.do("fault", 1000)
    for period, stream in streams.items():
        assert stream.stop().values("period") == [period] * (1000 // period)


def test_the_ledger_is_exact(host, worker):
    daemon = host.start_daemon("--ring-size", "64KiB")
    worker.do("fault", 1)
    options = ["-p", worker.pid, "--budget", "off", "page-faults"]
    stream, counted = daemon.ctl.open("stream", *options), daemon.ctl.open("stat", *options)
    host.freeze(daemon.process)
    worker.do("fault", 10_000, "fork", "fault", 10_000)
    daemon.process.send_signal(signal.SIGCONT)
    delivered, filtered, lost = stream.stop().account
    [count] = counted.stop().of_type("count")
    assert delivered > 0 and lost > 0 and delivered + filtered + lost == count["value"] >= 20_000


def test_samples_go_beside_probes_and_into_recordings(host, ctl, program):
    file = host.folder / "samples.rec"
    ctl.json("record", "--output", file, "-F", 999, "w=writer count", "--", program, "spin", 100,
             "write", 7)
    out = ctl.json("script", "-i", file)
    assert out.values("count", "w") == [7] and len(out.events) > 10
    assert len(out.records[0]["events"]) == 2 and out.summary["complete"]


def test_functions_keep_their_names(host, ctl):
    source = host.folder / "names.c"
    names = ["red", "rc0", "mem", "LOUD"]
    source.write_text("".join(f"void {name}(void) {{}}\n" for name in names) + "int main() {" +
                      "".join(f"{name}();" for name in names) + "}")
    out = ctl.json("trace", "red", "rc0", "m=mem:0", "LOUD", "--", host.build(source))
    assert [event["probe"] for event in out.events] == ["red", "rc0", "m", "LOUD"]


def test_what_is_refused(ctl, worker):
    for words, cause in (
            (["-F", 10**9], "perf_event_max_sample_rate"), (["-F", 0], "frequency"),
            (["-F", 9, "--period", 9], "use one"), (["--period", 9, "cpu-clock"], "at least 10000"),
            (["--period", 2**63, "page-faults"], "2^63"), ([], "or -F HZ"),
            (["--period", 9, "syscalls:sys_enter_read"], "every hit"),
            (["cpu-clock:z"], "no modifier"), (["{cs,faults}"], "only counting"),
            (["page-fault"], "did you mean 'page-faults'"), (["none/event=1/"], "not supported"),
            (["tracepoint/config=1/"], "go by their names"),
            *([] if has_pmu() else [(["cycles"], "no hardware counters")])):
        assert cause in ctl.refused("stream", "-p", worker.pid, *words), words


def test_a_user_sees_nothing_of_the_kernel(host, program):
    with contextlib.closing(Secured(host, "[access]\nown_processes = true")) as secured:
        nobody, own = secured.ctl(), Puppet(host, program, as_user(NOBODY))
        stream = nobody.open("stream", "-p", own.pid, "-F", 2000, "--regs", "cpu-clock")
        own.do("getppid", 300_000, "spin", 50)
        out = stream.stop()
        assert stream.ready["events"] == ["cpu-clock:u"] and len(out.events) > 10
        assert max(addresses(out, "ip")) < KERNEL
        assert max(regs["ip"] for regs in out.values("regs")) < KERNEL
        for word, cause in (("cpu-clock:k", "in the kernel"), ("cs", "happens in the kernel"),
                            ("r003c", "other processes"), ("mem:jiffies", "no global variable"),
                            ("mem:0xffffffff81000000", "not supported")):
            assert cause in nobody.refused("stream", "-p", own.pid, word), word
        assert "could ptrace" in nobody.refused("stream", "-p", Puppet(host, program).pid, "-F", 9)


def test_a_viewer_needs_a_grant_and_loses_the_stream_with_it(host, worker):
    def config(*probes):
        return f'[[access.grant]]\nrole = "viewer"\nusers = ["nobody"]\nprobes = {list(probes)}'

    with contextlib.closing(Secured(host, config("*", "counter:*-faults"))) as secured:
        viewer, target = secured.ctl(), ["-p", worker.pid]
        assert "counter:*" in viewer.refused("stream", *target, "cpu-clock")
        assert "counter:*" in viewer.refused("stat", *target, "-e", "msr/tsc,name=page-faults/")
        assert "registers" in viewer.refused("stream", *target, "--regs", "page-faults")
        assert {each["name"][-7:] for each in viewer.json("events").records} == {"-faults"}
        streams = [viewer.open(verb, *target, "page-faults") for verb in ("stream", "stat")]
        secured.reload(config("*"))
        for stream in streams:
            assert stream.wait(125).summary["end_reason"] == "access_withdrawn"


def test_throttling_is_reported(guest):
    setting = "/proc/sys/kernel/perf_event_max_sample_rate"
    before = guest.read(setting).strip()
    guest.shell(f"echo 250 >{setting}")
    try:
        out = guest.start_daemon().ctl.json("trace", "--period", 500_000, "cpu-clock", "--",
                                            guest.build("counted.c"), "spin", 300)
    finally:
        guest.shell(f"echo {before} >{setting}")
    assert [notice["code"] for notice in out.of_type("notice")] == ["throttled"]
    assert out.summary["throttled"] > 1 and not out.summary["complete"]
