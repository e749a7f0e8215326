"""Compares values with gdb's, in optimised code that others wrote. See docs/values.md."""

import collections
import json
import os
import re
import subprocess
from pathlib import Path

from harness.paths import PROGRAMS
from values import coverage
from values.packages import unpacked

SEED = int(os.environ.get("TRACERD_TEST_SEED", "1"))
# Of each file. A few to spare, since gdb's run may take another turn than those before it.
QUOTA = {"line": 55, "inlined": 30, "entry": 20}
LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6").resolve()
ENV = {"PYTHONHASHSEED": "0", "PYTHONHOME": "/usr", "LC_ALL": "C"}


def debug_file_of(program, root):
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    return root / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"


def observe(host, ctl, command, debug_files):
    running = {path: coverage.statements(debug) for path, debug in debug_files.items()}
    for padding in ("", "x" * 1000):
        running = coverage.that_run(command, ENV | {"PADDING": padding}, running)
    job, output = host.folder / "job.json", host.folder / "places.json"
    job.write_text(json.dumps({
        "seed": SEED, "quota": QUOTA, "env": ENV | {"PADDING": "x"}, "output": str(output),
        "tracectl": [str(word) for word in ctl.argv],
        "addresses": {str(path): sorted(addresses) for path, addresses in running.items()}}))
    script = f"python from values import in_gdb; in_gdb.main({str(job)!r})"
    gdb = host.spawn("gdb", "-nx", "-batch", "-iex", "set auto-load off", "-ex", script, "--args",
                     *command, env={"PYTHONPATH": str(Path(__file__).parent)})
    result = gdb.wait(deadline_s=500)
    assert output.exists(), result
    return [place for place in json.loads(output.read_text()) if "gdb" in place]


def leaves(fields, prefix=""):
    found = {}
    for name, value in fields.items():
        path = prefix + name
        found |= leaves(value, f"{path}.") if isinstance(value, dict) else {path: value}
    return found


def verdict(place, path):
    """How the two compare on one scalar, and tracerd's value."""
    spellings, event = place["gdb"][path], place["event"]
    if event is None:
        return "refused" if spellings else "neither", place["stderr"]
    ours, missing = leaves(event["fields"]).get(path), event.get("missing", {})
    if ours is None:
        reasons = [why for whole, why in missing.items() if f"{path}.".startswith(f"{whole}.")]
        return "neither" if not spellings else reasons[0] if reasons else "not listed", None
    return "only tracerd" if not spellings else "same" if ours in spellings else "DIFFERENT", ours


def tally(places, members):
    """Counts and prints the verdicts on variables, or on the members of structs."""
    counts = collections.Counter()
    for place in places:
        for path in (path for path in place["gdb"] if ("." in path) == members):
            outcome, ours = verdict(place, path)
            counts[outcome] += 1
            if outcome not in ("same", "neither"):
                print(f"{outcome}: {path} at {Path(place['file']).name} {place['address']:#x}, "
                      f"gdb {place['gdb'][path]}, tracerd {ours}; {place['where']}")
    counts["printed"] = counts.total() - counts["neither"] - counts["only tracerd"]
    print(f"seed {SEED}, {'members' if members else 'variables'}: {dict(counts)}")
    return counts


def test_no_value_differs_and_nine_in_ten_are_captured(host, ctl):
    root = unpacked("python3.11-minimal", "python3.11-dbg")
    python = host.install(root / "usr/bin/python3.11")
    places = observe(host, ctl, [str(python), "-S", "-B", str(PROGRAMS / "values/workload.py")],
                     {python: host.install(debug_file_of(python, root)),
                      LIBC: debug_file_of(LIBC, Path("/"))})
    kinds = collections.Counter(place["kind"] for place in places)
    print(f"seed {SEED}, places: {dict(kinds)}")
    variables, members = tally(places, members=False), tally(places, members=True)
    assert len(places) >= 200 and kinds["line"] >= 100 and kinds["inlined"] >= 30
    assert variables["DIFFERENT"] == members["DIFFERENT"] == 0
    assert variables["same"] >= 0.9 * variables["printed"] > 400
