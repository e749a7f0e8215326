"""`lines --hits`, against gcov."""

import gzip
import json
import re
import signal

import pytest

from harness.compiler import compile_to
from harness.paths import PROGRAMS

SOURCE = PROGRAMS / "line_counts.c"
TEXT = dict(enumerate(SOURCE.read_text().splitlines(), 1))
SIMPLE = {number for number, text in TEXT.items() if text.endswith("/* simple */")}


def line_of(fragment):
    (number,) = [number for number, text in TEXT.items() if fragment in text]
    return number


def hits_of(out):
    return {line["line"]: line["hits"] for line in out.of_type("line") if "hits" in line}


@pytest.fixture
def gcov(host):
    """The count of each line, from a build of its own."""
    host.run(compile_to(host.folder / "covered", SOURCE, ["-O0", "--coverage", "-pthread"]))
    host.run("gcov", "--json-format", "covered-line_counts.gcda")
    (report,) = host.folder.glob("*.gcov.json.gz")
    (file,) = json.loads(gzip.decompress(report.read_bytes()))["files"]
    return {line["line_number"]: line["count"] for line in file["lines"]}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_simple_statements_count_as_in_gcov(ctl, build, gcov, compiler):
    program = build("line_counts.c", "-O0", "-pthread", compiler=compiler)
    out = ctl.json("lines", "--hits", f"line_counts.c:1-{len(TEXT)}", "--", program)
    hits = hits_of(out)
    assert {n: hits.get(n) for n in SIMPLE} == {n: gcov[n] for n in SIMPLE}
    assert out.records[-1]["complete"] and out.records[-1]["delivered"] == sum(hits.values())
    # A line counts its first statement, which here runs once for the whole loop.
    assert hits[line_of("for (int i")] == 20


@pytest.mark.parametrize("function", ["classify", "fibonacci", "note"])
def test_one_function_also_if_it_is_recursive_or_inlined(ctl, build, gcov, function):
    out = ctl.json("lines", function, "--hits", "--", build("line_counts.c", "-O0", "-pthread"))
    hits = hits_of(out)
    listed = SIMPLE.intersection(line["line"] for line in out.of_type("line"))
    assert len(listed) >= 3 and {n: hits[n] for n in listed} == {n: gcov[n] for n in listed}


def test_optimised_code_adds_up_its_copies(ctl, build, gcov):
    program = build("line_counts.c", "-O2", "-pthread")
    hits = hits_of(ctl.json("lines", "note", "--hits", "--", program))
    for number in map(line_of, ["sink += n;", "sink ^= n;"]):
        assert hits[number] == gcov[number]


def test_a_line_that_cannot_be_probed_does_not_cost_the_others(ctl, build):
    out = ctl.text("lines", "main", "--hits", "--", build("line_counts.c", "-O0", "-pthread"))
    trap = line_of("__builtin_trap")
    assert re.search(rf"^ +1 +{trap - 1} .*\n +\? +{trap} ", out.stdout, re.M)
    assert f"line {trap} is not counted: cannot probe" in out.stderr


def test_a_running_process_and_its_recording(host, ctl, build):
    program, recording = build("line_counts.c", "-O0", "-pthread"), host.folder / "hits.rec"
    process = host.spawn(program, "wait")
    process.read_line()
    stream = ctl.open("lines", "fibonacci", "--hits", "-p", process.pid, "--budget", "off",
                      "--record", recording)
    host.run(program)  # another process of the same file
    process.close_stdin()
    live = stream.wait()
    assert hits_of(live)[line_of("return n;")] == 233

    again = ["lines", "fibonacci", "--hits", "-x", program, "-i", recording]
    assert ctl.json(*again).of_type("line") == live.of_type("line")
    assert re.search(rf"^ +233 +{line_of('return n;')} +return n;", ctl.text(*again).stdout, re.M)
    assert "is not of the lines of 'classify'" in ctl.refused("lines", "classify", *again[2:])


def test_loss_marks_the_counts_as_short(host, build):
    daemon = host.start_daemon("--ring-size", "64KiB")
    process = host.spawn(build("line_counts.c", "-O0", "-pthread"), "wait")
    process.read_line()
    stream = daemon.ctl.open("lines", "line_counts.c:1-60", "--hits", "-p", process.pid,
                             "--budget", "off")
    host.freeze(daemon.process)
    process.close_stdin()
    process.wait()
    daemon.process.send_signal(signal.SIGCONT)
    out = stream.wait()
    assert out.records[-1]["lost"] > 0 and "these figures are incomplete" in out.stderr
    assert {line.get("partial") for line in out.of_type("line") if "hits" in line} == {True}


def test_refusals(ctl, build):
    program = build("line_counts.c", "-O0", "-pthread")
    assert "--duration needs --hits" in ctl.refused("lines", "-x", program, "note", "--duration", 1)
    assert "a command needs --hits" in ctl.refused("lines", "note", "--", program)
    assert "did you mean 'classify'" in ctl.refused("lines", "clasify", "--hits", "--", program)
    assert "none of those lines has code" in ctl.refused(
        "lines", "line_counts.c:1-4", "--hits", "--", program)
