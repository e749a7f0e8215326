"""`tracectl report` and `tracectl top`."""

import contextlib
import gzip
import re
from xml.etree import ElementTree

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from harness.bench import Bench
from harness.browser import Browser
from harness.fleet import Fleet
from harness.paths import CACHE, PROGRAMS, TRACECTL
from harness.stacks import build_callers
from harness.tracectl import Tracectl

SHARES = ("shares.c", "-O2", "-fomit-frame-pointer")
NESTING = ("nesting.c", "-O0", "-pthread", "-lm", "-fno-builtin", "-fcf-protection=none")
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """A recording of a program that is then deleted."""
    with contextlib.closing(Bench(tmp_path_factory.mktemp("samples"))) as bench:
        program, recording = bench.build(*SHARES), bench.folder / "cpu.rec"
        bench.start_daemon().ctl.text("record", "-F", 999, "--stack", "--output", recording,
                                      "--", program, 2)
        program.unlink()
    return recording


@pytest.fixture
def alone(host):
    """tracectl with no daemon."""
    return Tracectl(host, host.folder / "no.sock")


def folded(ctl, recording, *words):
    lines = ctl.text("report", "-i", recording, "-o", "folded", *words).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def profile_of(ctl, recording, *words):
    (profile,) = ctl.json("report", "-i", recording, *words).of_type("profile")
    return profile


def by_function(rows):
    return {row["function"]: row for row in rows}


def paths_of(profile):
    """The nodes of its tree, by the names that lead to them."""
    path, nodes = [], {}
    for node in profile["tree"]:
        path[node["depth"]:] = [node["function"]]
        nodes[";".join(path)] = node
    return nodes


def test_folded_shares_after_the_program_is_gone(alone, samples):
    stacks = folded(alone, samples)
    total = sum(stacks.values())
    for name, share in ("heavy", 0.75), ("light", 0.25):
        count = sum(n for stack, n in stacks.items() if f";main;{name};spin" in stack)
        assert count / total == pytest.approx(share, abs=0.04)
    assert all(stack.startswith("shares;") for stack in stacks)


def test_self_and_children_agree_with_the_events(alone, samples):
    stacks = [[frame.get("function") for frame in event["stack"]]
              for event in alone.json("script", "-i", samples).events]
    profile = profile_of(alone, samples)
    rows = by_function(profile["rows"])
    assert profile["count"] == len(stacks)
    for name in "main", "heavy", "light", "spin":
        assert rows[name]["children"] == sum(name in stack for stack in stacks)
        assert rows[name]["self"] == sum(stack[:1] == [name] for stack in stacks)
    assert profile["rows"][0]["function"] == "spin"
    assert sum(row["self_share"] for row in profile["rows"]) == pytest.approx(1, abs=1e-3)
    assert rows["heavy"]["children_share"] == pytest.approx(0.75, abs=0.04)
    shares = [row["children_share"] for row in profile_of(alone, samples, "--children")["rows"]]
    assert shares == sorted(shares, reverse=True)
    callers = paths_of(profile_of(alone, samples, "--tree", "callers"))
    assert callers["spin;heavy;main"]["children"] == sum(
        stack[:3] == ["spin", "heavy", "main"] for stack in stacks)


def test_sorting(alone, samples):
    def first(keys):
        (row,) = profile_of(alone, samples, "--sort", keys, "--limit", 1)["rows"]
        return {key: row[key] for key in row if not key.startswith(("self", "children"))}

    source, module = PROGRAMS / "shares.c", str(samples.parent / "shares")
    line = source.read_text().partition("while (turns")[0].count("\n") + 1
    pid = alone.json("script", "-i", samples, "--count", 1).events[0]["pid"]
    assert first("comm") == {"comm": "shares"}
    assert first("pid,module") == {"pid": pid, "module": module}
    assert first("tid") == {"pid": pid, "tid": pid}
    assert first("file") == {"file": str(source), "module": module}
    assert first("function") == {"function": "spin", "module": module}
    assert first("line") == {"file": str(source), "line": line, "module": module}


def test_text(alone, samples):
    table, tree = alone.text("report", "-i", samples, "--limit", 1).stdout.split("\n\n")
    assert re.fullmatch(r"\d+ samples of [\w-]+, standing for .*\n *SELF +CHILDREN +SAMPLES"
                        r" +FUNCTION +MODULE\n *\d+\.\d% +\d+\.\d% +\d+ +spin +shares", table)
    assert re.search(r" ( +)heavy\n.*% +\d+ \1  spin\n", tree)


def test_go_tool_pprof_reads_the_counts(host, alone, samples):
    alone.text("report", "-i", samples, "-o", "pprof", "--output", "cpu.pb.gz")
    gzip.decompress((host.folder / "cpu.pb.gz").read_bytes())
    result = host.run("go", "tool", "pprof", "-top", "-nodefraction=0", "-sample_index=samples",
                      "cpu.pb.gz", env={"GOCACHE": str(CACHE / "go"), "HOME": str(host.folder)})
    counts = {name: (int(flat), int(cumulative)) for flat, cumulative, name in re.findall(
        r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(\S+)", result.stdout, re.MULTILINE)}
    profile = profile_of(alone, samples)
    assert f"of {profile['count']} total" in result.stdout
    for name in "main", "heavy", "light", "spin":
        row = by_function(profile["rows"])[name]
        assert counts[name] == (row["self"], row["children"])


def test_the_flame_graph_zooms_and_searches(host, alone, samples):
    alone.text("report", "-i", samples, "-o", "svg", "--output", "cpu.svg")
    rows = by_function(profile_of(alone, samples)["rows"])
    with contextlib.closing(Browser()) as browser:
        browser.open((host.folder / "cpu.svg").as_uri())
        driver = browser.driver

        def box(name):
            return driver.find_element(
                By.XPATH, f"//*[name()='text' and text()='{name}']/../*[name()='rect']")

        def share(name):
            return box(name).rect["width"] / box("shares").rect["width"]

        assert share("heavy") == pytest.approx(rows["heavy"]["children_share"], abs=0.005)
        box("light").click()
        assert share("light") == pytest.approx(1) and share("heavy") == 0
        ActionChains(driver).send_keys(Keys.ESCAPE).perform()
        assert share("light") == pytest.approx(rows["light"]["children_share"], abs=0.005)
        ActionChains(driver).move_to_element(box("heavy")).perform()
        browser.wait_for("#detail", f"heavy ({rows['heavy']['children']} samples")
        driver.find_element(By.ID, "search").click()
        driver.switch_to.alert.send_keys("^(light|main)$")
        driver.switch_to.alert.accept()
        found = float(browser.wait_for("#matched", "%").split()[-1][:-1])
        assert found == pytest.approx(100 * rows["main"]["children_share"], abs=0.1)


@pytest.mark.parametrize("words", [["--stack", "greet", "leaf", "hop"],
                                   ["* $call", "*%return $call"]], ids=["stacks", "returns"])
def test_a_call_tree_of_probes_has_call_counts(host, ctl, build, words):
    recording = host.folder / "calls.rec"
    ctl.text("record", "--output", recording, *words, "--", build(*NESTING), "counts")
    profile = profile_of(ctl, recording)
    calls = {f";{path}".partition(";main;")[2]: node["self"]
             for path, node in paths_of(profile).items()}
    assert profile["event"] == "calls" and by_function(profile["rows"])["leaf"]["self"] == 8
    assert [calls[path] for path in ("greet", "greet;leaf", "skip;hop", "skip;hop;leaf")] == [
        7, 7, 1, 1]
    text = ctl.text("report", "-i", recording).stdout
    assert re.search(r"CALLS +CALL TREE\n", text)
    assert re.search(r" 7( +)greet\n.* 7\1  leaf\n", text)


def test_several_events_and_a_hostile_name(host, ctl, build):
    name = "a;<b>&\x1b[1m\n\uffff"
    program, recording = build(*NESTING, name=name), host.folder / "two.rec"
    ctl.text("record", "--output", recording, "leaf", "syscalls:sys_enter_exit_group",
             "--", program, "plain")
    comm = r"a:<b>&\x1b[1m\n" + "\uffff"
    assert folded(ctl, recording) == {
        f"leaf;{comm};leaf": 2,
        f"syscalls:sys_enter_exit_group;{comm};syscalls:sys_enter_exit_group": 1}
    assert folded(ctl, recording, "leaf") == {f"{comm};leaf": 2}
    assert "\x1b" not in ctl.text("report", "-i", recording, "--sort", "comm").stdout
    svg = ElementTree.fromstring(ctl.text("report", "-i", recording, "-o", "svg").raw_stdout)
    labels = [frame.find(SVG + "text").text for frame in svg.find(SVG + "svg")]
    assert labels.count(r"a;<b>&\x1b[1m\n" + "\ufffd") == 2


def test_a_cut_recording_is_marked_incomplete(host, alone, samples):
    cut = host.folder / "cut.rec"
    cut.write_bytes(samples.read_bytes()[:-20])
    result = alone.text("report", "-i", cut, "-o", "svg")
    assert "(incomplete" in result.stdout and "these figures are incomplete" in result.stderr
    assert not alone.json("report", "-i", cut).records[-1]["complete"]


def test_cut_stacks_are_told_with_a_next_step(host, ctl):
    recording = host.folder / "roomy.rec"
    ctl.text("record", "--stack", "--output", recording, "leaf",
             "--", build_callers(host), "roomy", 30000)
    result = ctl.text("report", "-i", recording, "-o", "folded")
    assert result.stdout.endswith(";[cut];roomy;leaf 1\n")
    assert "1 stack cut" in result.stderr and "larger --stack-size" in result.stderr
    assert "under load" not in result.stderr


def test_top_of_a_recording_tells_the_recording_s_span(alone, samples):
    times = [event["mono_ns"] for event in alone.json("script", "-i", samples).events]
    shown = re.match(r"All ([\d.]+) s\n", alone.text("top", "-i", samples).stdout)
    assert float(shown[1]) == pytest.approx((max(times) - min(times)) / 1e9, abs=0.1)


def test_what_report_refuses(alone, samples):
    assert "needs -i FILE" in alone.refused("report")
    for words, cause in ((["--sort", "size"], "is none of comm"), (["-o", "png"], "folded, svg"),
                         (["--min-share", "200%"], "from 0% to 100%"), (["nope"], "'nope'")):
        assert cause in alone.refused("report", "-i", samples, *words)


def test_top_is_live(host, build):
    fleet = Fleet(host)
    _, address = fleet.start()
    process = host.spawn(build(*SHARES), 600)
    stream = fleet.ctl(address).open("top", "-p", process.pid, "--interval", "100ms")
    while by_function(stream.next("profile", final=False)["rows"][:1]).keys() != {"spin"}:
        pass
    *views, whole = stream.stop().of_type("profile")
    assert whole["final"] and whole["count"] >= sum(view["count"] for view in views) > 0


def test_top_with_children(ctl, build):
    out = ctl.json("top", "--children", "--cumulative", "--interval", "100ms",
                   "--", build(*SHARES), 0.5)
    counts = [view["count"] for view in out.of_type("profile")]
    assert counts == sorted(counts) and counts[-1] == out.records[-1]["delivered"]
    rows = by_function(out.of_type("profile")[-1]["rows"])
    assert rows["main"]["children"] > rows["heavy"]["children"] > rows["light"]["children"] > 0


def test_top_of_probes_on_a_terminal(host, daemon, puppet):
    command = (f"stty rows 10 cols 60; exec {TRACECTL} --socket {daemon.socket} top -p {puppet.pid}"
               " --interval 10ms --cumulative hit")
    terminal = host.spawn("script", "-qec", command, "/dev/null")
    while b"no events" not in terminal.read_line():
        pass
    puppet.do("hit", 1, 42)
    while not re.search(rb"100.0% +42 +hit +puppet", terminal.read_line()):
        pass
    puppet.exit()
    *_, last_view = shown = re.split(r"\x1b\[\d*J", terminal.wait().stdout)
    assert len(shown) > 2 and re.match(r"All [\d.]+ s\r\n42 calls of hit\r\n", last_view)
