"""mem:ADDRESS and mem:VARIABLE report who touches memory."""

import contextlib

import pytest

from harness.counted import extent, totals
from harness.puppet import Puppet
from harness.secured import Secured


@pytest.fixture
def program(build):
    return build("counted.c", "-pie", "-fPIE")


def test_an_address(host, ctl, build):
    program = build("counted.c", "-no-pie")
    address = hex(extent(host, program, "counter").start)
    both, writes = f"mem:{address}/8:u", f"mem:{address}:w:u"
    out = ctl.json("trace", both, writes, "--", program, "write", 3, "read", 2)
    functions = {name: extent(host, program, name) for name in ("writer", "reader")}

    def who(event):
        return [name for ip in out.values("ip", event) for name, code in functions.items()
                if int(ip, 16) in code]

    assert who(both) == ["writer"] * 3 + ["reader"] * 2 and who(writes) == ["writer"] * 3
    assert set(out.values("address")) == {address} and out.account == (8, 0, 0)


def test_variables_of_a_command(ctl, program):
    out = ctl.json("stat", "-e", "mem:counter,mem:table+4/4:w,mem:optind:w,mem:reader:x", "--",
                   program, "write", 5, "read", 7, "optind", 9, "fork", "write", 100, "exec",
                   "write", 1000)
    assert totals(out) == {"mem:counter": 112, "mem:table+4/4:w": 105, "mem:optind:w": 9,
                           "mem:reader:x": 1}


def test_each_process_has_its_own_address(host, ctl, program):
    one, other, stranger = Puppet(host, program), Puppet(host, program), host.start_puppet()
    stream = ctl.open("stream", "-p", f"{stranger.pid},{one.pid},{other.pid}", "mem:counter:w")
    one.do("write", 2, "read", 5)
    other.do("write", 3)
    assert [event["pid"] for event in stream.stop().events] == [one.pid] * 2 + [other.pid] * 3


def test_a_user_watches_their_own(host, program):
    with contextlib.closing(Secured(host, "[access]\nown_processes = true")) as secured:
        out = secured.ctl().json("trace", "mem:counter:w", "--", program, "write", 4)
    assert [event["probe"] for event in out.events] == ["mem:counter:w:u"] * 4


def test_a_refusal_comes_before_the_command_runs(ctl, program):
    for words, cause in (
            (["mem:countr"], "did you mean 'counter'"), (["mem:table"], "has 32 bytes"),
            (["mem:table+30/4"], "only 32 bytes"), (["mem:table+2/4"], "no multiple"),
            (["mem:counter/3"], "1, 2, 4 or 8"), (["mem:counter:r"], "without writes"),
            (["mem:0x"], "neither an address"), (["-x", "libc", "mem:counter"], "no global"),
            ([f"mem:table+{4 * i}/4" for i in range(5)], "4 breakpoints")):
        assert cause in ctl.refused("trace", *words, "--", program, "id"), words
    assert "No such file" in ctl.refused("trace", "mem:counter", "--", program.parent / "absent")


def test_a_variable_of_the_kernel(guest):
    ctl = guest.start_daemon().ctl
    puppet = guest.start_puppet()
    stream = ctl.open("stream", "-p", puppet.pid, "--budget", "off", "mem:total_forks:w")
    for _ in range(3):
        puppet.do("fork")
    out = stream.stop()
    assert [event["pid"] for event in out.events] == [puppet.pid] * 3
    assert all(ip.startswith("0xffffffff") for ip in out.values("ip"))
