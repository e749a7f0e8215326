"""Running tracectl, and reading its JSON."""

import functools
import json
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.machine import Machine, Word
from harness.paths import TRACECTL
from harness.process import Process, Result

Record = dict[str, Any]

REFUSED = 125


def _reject_constant(name: str) -> None:
    raise AssertionError(f"{name} is not JSON")


def parse_record(line: bytes) -> Record:
    """Strict: the line must be UTF-8 and standard JSON."""
    record: Record = json.loads(line.decode(), parse_constant=_reject_constant)
    return record


class Output(Result):
    """The result of a verb that ran with `-o json`."""

    @functools.cached_property
    def records(self) -> list[Record]:
        return [parse_record(line) for line in self.raw_stdout.splitlines()]

    def of_type(self, kind: str) -> list[Record]:
        return [record for record in self.records if record.get("type") == kind]

    @property
    def events(self) -> list[Record]:
        return self.of_type("event")

    def values(self, field: str, probe: str | None = None) -> list[Any]:
        """One field of every event, or of one probe's events. It must be present in each."""
        events = [event for event in self.events if probe in (None, event["probe"])]
        for event in events:
            assert field in event["fields"], event
        return [event["fields"][field] for event in events]

    @property
    def summary(self) -> Record:
        """The last record, once it is checked against the records before it."""
        assert self.records and self.records[-1]["type"] == "summary", self
        summary = self.records[-1]
        assert summary["delivered"] == len(self.events), self
        assert summary["lost"] == sum(lost["count"] for lost in self.of_type("lost")), self
        return summary

    @property
    def account(self) -> tuple[int, int, int]:
        """Delivered, filtered and lost."""
        summary = self.summary
        return summary["delivered"], summary["filtered"], summary["lost"]


class Stream:
    """A `stream` or `trace` that is running and has said `ready`."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.ready = self.next("ready")

    def next(self, kind: str = "event", **wanted: Any) -> Record:
        """Skips to the next record that has this type and these values."""
        while True:
            record = parse_record(self.process.read_line())
            if record["type"] == kind and wanted.items() <= record.items():
                return record

    def count_hits(self, total: int) -> None:
        """Reads until `total` more hits have been delivered or reported lost."""
        while total > 0:
            record = parse_record(self.process.read_line())
            total -= record["count"] if record["type"] == "lost" else record["type"] == "event"

    def take(self, count: int) -> list[Record]:
        return [self.next() for _ in range(count)]

    def wait(self, status: int | None = 0) -> Output:
        """Waits for it to end by itself. The output includes what next() has returned."""
        output = Output(**vars(self.process.wait()))
        assert status in (None, output.status), output
        return output

    def stop(self) -> Output:
        """Ends it as Ctrl-C does. Every hit up to now is in the output."""
        self.process.send_signal(signal.SIGINT)
        return self.wait()


class Tracectl:
    """Talks to the daemon at `socket`. With none, tracectl starts a private daemon.

    `wrapper` is a command that runs tracectl, such as `setpriv --reuid 1`.
    """

    def __init__(self, machine: Machine, socket: Path | None = None,
                 wrapper: Sequence[Word] = ()) -> None:
        self._machine = machine
        self.argv: list[Word] = [*wrapper, TRACECTL]
        if socket:
            self.argv += ["--socket", socket]

    def text(self, *words: Word, status: int | None = 0) -> Result:
        """Runs tracectl with just these words."""
        return self._machine.run(*self.argv, *words, status=status)

    def json(self, verb: str, *words: Word, status: int | None = 0) -> Output:
        return Output(**vars(self.text(verb, "-o", "json", *words, status=status)))

    def refused(self, *words: Word) -> str:
        """Checks that tracectl fails with one error and no data, and returns the error."""
        result = self.text(*words, status=REFUSED)
        headlines = [line for line in result.stderr.splitlines() if line.startswith("tracectl: ")]
        assert len(headlines) == 1 and not result.stdout, result
        return result.stderr

    def spawn(self, *words: Word) -> Process:
        return self._machine.spawn(*self.argv, *words)

    def open(self, verb: str, *words: Word) -> Stream:
        return Stream(self.spawn(verb, "-o", "json", *words))
