"""What was written against a release, or stored by one, works with this build.

Each folder of tests/released holds one release's interface and samples. None of them may change.
"""

import json
import sys

import pytest

from harness.paths import ROOT, TRACECTL
from harness.serve import start_serve
from harness.tools import tool

RELEASES = sorted(path.parent for path in (ROOT / "tests/released").glob("*/api.binpb"))

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def records_of(answer):
    return [json.loads(line) for line in answer.read_text().splitlines()]


def commands_of(release):
    """By the file of its answer."""
    return {path.with_suffix(".json"): path.read_text().split()
            for path in release.glob("answers/*.command")}


def is_offline(words):
    return "-i" in words and "-x" not in words


def leaves(value, path=""):
    """Each number, text and truth value, with the keys and indexes that lead to it."""
    if not isinstance(value, (dict, list)):
        return {(path, value)}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, member in members for leaf in leaves(member, f"{path}/{key}")}


def keys(records):
    """Each key that any record of a type has, with the kind of its value."""
    return {(record["type"], *(part for part in path.split("/") if not part.isdigit()),
             isinstance(value, str)) for record in records for path, value in leaves(record)}


def test_the_api_has_no_breaking_change(host, release):
    host.run("sh", "-c", 'cd "$0" && "$1" breaking --exclude-imports --against "$2"',
             ROOT, tool("buf"), release / "api.binpb")


def test_every_verb_has_its_options(host, release):
    options = [line.split() for line in (release / "options.txt").read_text().splitlines()]
    for verb in {verb for verb, _ in options}:
        present = host.run(TRACECTL, "__complete", verb, "-").stdout.split()
        assert {option for owner, option in options if owner == verb} <= set(present), verb


def test_the_libraries_declare_all_that_they_did(host, release):
    released = (release / "declarations.txt").read_text().splitlines()
    present = host.run(sys.executable, "-m", "harness.declarations",
                       env={"PYTHONPATH": str(ROOT / "tests/e2e")}).stdout.splitlines()
    assert len(released) > 500 and [line for line in released if line not in present] == []

    # Initialisers and calls rely on the order of members and parameters.
    def data(lines):
        members = {}
        for line in lines:
            kind, scope = line.split()[:2]
            if kind in ("member", "enumerator"):
                members.setdefault(scope, []).append(line)
        return members
    now = data(present)
    for scope, members in data(released).items():
        assert [line for line in now[scope] if line in members] == members


def test_serve_has_its_routes(daemon, release):
    serve = start_serve(daemon, "--allow-probes")
    for method, path in map(str.split, (release / "routes.txt").read_text().splitlines()):
        assert serve.request(path, method, unheard_of=1).status in (200, 400), path
    assert serve.request("/api/unheard-of", unheard_of=1).status == 404


def test_a_recording_gives_the_same_events(host, ctl, release):
    played = ctl.json("script", "-i", release / "values.rec").records
    assert leaves(records_of(release / "answers/script.json")) <= leaves(played)


def test_analyses_of_recordings_keep_their_keys(host, ctl, release):
    for recording in release.glob("*.rec"):
        host.install(recording)
    commands = {path: words for path, words in commands_of(release).items() if is_offline(words)}
    assert len(commands) >= 9
    for path, words in commands.items():
        assert keys(records_of(path)) <= keys(ctl.json(*words).records), words


def test_the_state_and_the_configuration_open_whole(guest_6_1, release):
    guest = guest_6_1
    guest.shell(f"mkdir -p /srv; cp -r {release}/state daemon.state; cp {release}/tracerd.toml .")
    guest.run("cp", guest.build("manual.c", "-O0", "-pthread"), "/srv/prog")
    ctl = guest.start_daemon("--config", guest.folder / "tracerd.toml").ctl

    def states(verb, kind):
        return {each["name"]: each["state"] for each in ctl.json(verb).of_type(kind)}
    guest.run("/srv/prog")
    assert states("list-probes", "probe").keys() == {"parsed", "declared"}
    assert states("list-recorders", "recorder") == {"requests": "recording",
                                                    "declared-recorder": "recording"}
    assert states("list-metrics", "metric") == dict.fromkeys(
        ["lengths", "declared_metric", "declared_counter"], "counting")
    (lengths,) = ctl.json("show-metrics", "lengths").of_type("metric")
    assert [bucket["count"] for bucket in
            lengths["values"]["series"][0]["values"]["length"]["buckets"]] == [1, 1, 0]
    (snapshot,) = ctl.json("list-snapshots", "requests").of_type("snapshot")
    ctl.text("fetch-snapshot", snapshot["id"], "--output", "old.rec")
    assert ctl.json("script", "-i", "old.rec").values("request") == [
        "GET / HTTP/1.1", "GET /cart HTTP/1.1"]
    guest.install(release / "lines.rec")
    for path, words in commands_of(release).items():
        if not is_offline(words):
            assert keys(records_of(path)) <= keys(ctl.json(*words).records), words
