"""Files are read by a confined worker, whose troubles cost one error and nothing more."""

import os
import random
import re
import signal
from pathlib import Path

from harness.process import wait_until


def workers(daemon):
    tasks = Path(f"/proc/{daemon.process.pid}/task")
    return [int(pid) for task in tasks.iterdir() for pid in (task / "children").read_text().split()]


def sections(host, program):
    listing = host.run("readelf", "-SW", program).stdout
    found = re.findall(r"\] (\.\S+) +\S+ +\w{16} (\w+) (\w+)", listing)
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in found}


def test_the_worker_is_confined_keeps_no_file_and_ends_when_idle(daemon, build):
    assert workers(daemon) == []
    program = build("tst.c")
    daemon.ctl.text("add-probe", "-x", program, "func xxx")
    [pid] = workers(daemon)
    process = Path(f"/proc/{pid}")
    status = dict(line.split(":\t", 1) for line in (process / "status").read_text().splitlines())
    assert set(status["Uid"].split() + status["Gid"].split()) == {"65534"}
    assert (int(status["CapPrm"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
    assert re.search(r"Max address space +4294967296 ", (process / "limits").read_text())
    assert (process / "oom_score_adj").read_text() == "1000\n"
    assert str(program) not in (process / "maps").read_text()
    wait_until(lambda: len(os.listdir(process / "fd")) == 4, "only its socket is open")
    wait_until(lambda: workers(daemon) == [], "the worker has gone")
    daemon.ctl.text("add-probe", "-x", program, "main")


def test_a_worker_that_died_is_replaced(daemon, build):
    program = build("tst.c")
    daemon.ctl.text("add-probe", "-x", program, "func")
    os.kill(workers(daemon)[0], signal.SIGKILL)
    daemon.ctl.text("add-probe", "-x", program, "main")


def test_a_stuck_worker_does_not_keep_the_daemon_from_stopping(daemon, build):
    program = build("tst.c")
    daemon.ctl.text("functions", "-x", program)
    [pid] = workers(daemon)
    os.kill(pid, signal.SIGSTOP)
    waiting = daemon.ctl.spawn("functions", "-x", program)
    daemon.ctl.text("status")
    daemon.stop()
    assert waiting.wait().status == 125 and not Path(f"/proc/{pid}").exists()


def test_debug_data_cannot_name_a_private_file_as_its_source(host, ctl):
    host.shell("""umask 077; echo 'first private line' >private-notes
        printf '#line 1 "%s"\\nint main(void) { return 0; }\\n' $PWD/private-notes >prying.c
        gcc -g prying.c -o prying""")
    shown = ctl.text("lines", "-x", host.folder / "prying", "main").stdout
    assert "not at hand" in shown and "private line" not in shown


def test_an_enormous_file_names_the_limit(host, build, ctl):
    program = build("tst.c")
    os.truncate(program, 4 << 30)
    assert "limit for one file is 3 GiB" in ctl.refused("add-probe", "-x", program, "func")


def test_files_that_are_not_for_x(host, build, ctl):
    host.shell(f"objcopy --only-keep-debug {build('tst.c')} tst.debug; echo ret | as -o unlinked.o")
    for name, cause in {"tst.debug": "only debug data", "unlinked.o": "not a linked"}.items():
        assert cause in ctl.refused("add-probe", "-x", host.folder / name, "func")
    assert "not a kernel" in ctl.refused("functions", "-k", host.folder / "tst")


def test_damaged_files_cost_one_error_each(host, build, ctl, probed):
    stream = ctl.open("stream", "-p", probed.pid, "hit")
    program, damaged = build("names.cc", "-O2"), host.folder / "damaged"
    whole = program.read_bytes()
    parts = [(0, 1024), (len(whole) - 2048, 2048)] + [
        extent for name, extent in sections(host, program).items()
        if re.match(r"\.(debug_|eh_frame|symtab|strtab|text)", name)]
    chance, refused = random.Random(1), 0
    for n in range(150):
        data = bytearray(whole)
        offset, size = chance.choice(parts)
        for _ in range(chance.choice([1, 8, 64])):
            data[offset + chance.randrange(size)] = chance.choice([0, 255, chance.randrange(256)])
        damaged.write_bytes(data)
        result = ctl.text("add-probe", "--dry-run", "-x", damaged, "a=shop::Cart::add $vars",
                          "b=main:3", "c=unnamed%return n", status=None)
        assert result.status == 0 or result.stderr.count("tracectl: ") == 1, result
        refused += result.status != 0
        probed.do("hit", n, 1)
    assert 0 < refused < 150
    assert stream.stop().values("n") == [*range(150)]
