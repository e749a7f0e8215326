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


def observe(host, ctl):
    root = unpacked("python3.11-minimal", "python3.11-dbg")
    python = host.install(root / "usr/bin/python3.11")
    debug_files = {python: host.install(debug_file_of(python, root)),
                   LIBC: debug_file_of(LIBC, Path("/"))}
    command = [str(python), "-S", "-B", str(PROGRAMS / "values/workload.py")]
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


def verdict(place, name):
    spellings, event = place["gdb"][name], place["event"]
    if event is None:
        return "refused" if spellings else "neither"
    if name not in event["fields"]:
        return event.get("missing", {}).get(name, "not listed") if spellings else "neither"
    if not spellings:
        return "only tracerd"
    return "same" if event["fields"][name] in spellings else "DIFFERENT"


def test_no_value_differs_and_nine_in_ten_are_captured(host, ctl):
    places = observe(host, ctl)
    kinds = collections.Counter(place["kind"] for place in places)
    verdicts = collections.defaultdict(list)
    for place in places:
        for name in place["gdb"]:
            verdicts[verdict(place, name)].append((name, place))
    counts = {key: len(found) for key, found in verdicts.items()}
    printed = sum(n for key, n in counts.items() if key not in ("neither", "only tracerd"))
    print(f"seed {SEED}: {dict(kinds)}; of {printed} scalars that gdb prints: {counts}")
    for key in verdicts.keys() - {"same", "neither"}:
        for name, place in verdicts[key]:
            ours = place["event"]["fields"].get(name) if place["event"] else place["stderr"]
            print(f"{key}: {name} at {Path(place['file']).name} {place['address']:#x}, "
                  f"gdb {place['gdb'][name]}, tracerd {ours}; {place['where']}")
    assert len(places) >= 200 and kinds["line"] >= 100 and kinds["inlined"] >= 30
    assert "DIFFERENT" not in counts
    assert counts["same"] >= 0.9 * printed > 400
