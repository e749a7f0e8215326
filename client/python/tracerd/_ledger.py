"""A stream's place and account across its calls. It does no I/O, so both clients share it."""

import collections
import dataclasses
import random
import time

from tracerd._aggregates import to_aggregate
from tracerd._connection import Error
from tracerd._counters import to_counts
from tracerd._messages import (Gap, Message, Summary, to_event, to_gap, to_lost, to_notice, to_ns,
                               word_of)
from tracerd._requests import duration_of
from tracerd.v1.aggregate_pb2 import Aggregate
from tracerd.v1.schema_pb2 import Schema
from tracerd.v1.stream_pb2 import (ENCODING_COLUMNS, EndReason, Ready, SubscribeRequest,
                                   SubscribeResponse)

CANCEL_TIMEOUT_S = 5.0

_PASSING = ("UNAVAILABLE", "CANCELLED", "RESOURCE_EXHAUSTED")
_MAX_LINGER_S = 60.0
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 2.0


def ended_early() -> Error:
    """A call ends without an error, and the stream goes on, when the daemon shuts down."""
    return Error("the daemon has ended the call", "UNAVAILABLE")


class Ledger:
    def __init__(self, request: SubscribeRequest, retry_for: float) -> None:
        if request.encoding == ENCODING_COLUMNS:
            raise ValueError("this client reads rows, not columns")
        self.pending: collections.deque[Message] = collections.deque()
        self.summary: Summary | None = None
        self.ready: Ready | None = None  # of the daemon's stream, while there is one
        self.events: list[str] = []
        self.stopped = False
        self.cancelled = False  # the daemon has been told so
        self._request = request
        self.retry_for = retry_for
        self._schemas: dict[int, Schema] = {}
        self._parts: list[Aggregate] = []  # of one result
        self._cursor = ""
        self._total = Summary()
        self._delivered = self._lost = 0
        self._ends_at: float | None = None
        self._broke_at: float | None = None
        self._pause_s = _FIRST_PAUSE_S
        self._heard_ns = 0  # by the daemon's clock
        self._daemon_start_ns = 0
        self._booted_by_ns: int | None = None
        self._in_gap = False

    def next_request(self) -> SubscribeRequest:
        if self._cursor:
            return SubscribeRequest(resume_after=self._cursor, compress=self._request.compress)
        request = SubscribeRequest()
        request.CopyFrom(self._request)
        request.MergeFrom(SubscribeRequest(linger=duration_of(min(self.retry_for, _MAX_LINGER_S))))
        if request.count:
            request.count -= self._delivered
        if self._ends_at is not None:
            request.duration.FromMilliseconds(max(1, int((self._ends_at - time.monotonic()) * 1e3)))
        if self._in_gap:
            request.ClearField("since")  # that would repeat a recorder's history
        return request

    def take(self, response: SubscribeResponse) -> None:
        self._broke_at, self._pause_s = None, _FIRST_PAUSE_S
        self._cursor = response.cursor or self._cursor
        match response.WhichOneof("message"):
            case "ready":
                self._begin(response.ready)
            case "schema":
                self._schemas[response.schema.id] = response.schema
            case "batch":
                self._take_batch(response)
            case "aggregate":
                self._take_part(response.aggregate)
            case "lost":
                self._lost += response.lost.count
                self.pending.append(to_lost(response.lost))
            case "gap":
                self.pending.append(to_gap(response.gap))
            case "notice":
                self.pending.append(to_notice(response.notice))
            case "counts":
                self.pending.append(to_counts(response.counts))
            case "heartbeat":
                self._heard_ns = to_ns(response.heartbeat.time)
            case "summary":
                self._settle(response)

    def owes_cancel(self) -> bool:
        return self.stopped and not (self.cancelled or self.summary) and self._broke_at is None

    def pause_after(self, error: Error) -> float:
        """The seconds to wait before the next call. Raises `error` if none is worth making."""
        if error.reason == "STREAM_GONE":
            self._open_gap()
        elif self._in_gap and error.reason == "NO_SUCH_PROCESS":
            self._finish("target_exited")
        elif not self.events or error.code not in _PASSING:
            raise error
        if self._in_gap and not self.summary and (reason := self._reason_to_end()):
            self._finish(reason)
        if self.summary:
            return 0
        self._broke_at = self._broke_at or time.monotonic()
        if time.monotonic() - self._broke_at >= self.retry_for:
            raise error
        pause_s, self._pause_s = self._pause_s, min(2 * self._pause_s, _LONGEST_PAUSE_S)
        return pause_s * random.uniform(0.5, 1)

    def _begin(self, ready: Ready) -> None:
        start_ns = to_ns(ready.daemon_start_time)
        if self._in_gap:
            # The daemon's clock is not known before its next message.
            reason = "stream_expired" if start_ns == self._daemon_start_ns else "daemon_restarted"
            end_ns = max(time.time_ns(), self._heard_ns, start_ns)
            self.pending += [Gap(name, self._heard_ns, end_ns, reason) for name in self.events]
            if reason == "daemon_restarted" and self._names_processes():
                self._booted_by_ns = self._booted_by_ns or self._daemon_start_ns
        elif self._request.HasField("duration"):
            self._ends_at = time.monotonic() + self._request.duration.ToNanoseconds() / 1e9
        self.ready, self.events, self._in_gap = ready, list(ready.events), False
        self._daemon_start_ns, self.cancelled = start_ns, False
        self._heard_ns = time.time_ns()

    def _names_processes(self) -> bool:
        return bool(self._request.target.pids or self._request.target.tids)

    def _take_batch(self, response: SubscribeResponse) -> None:
        events = [to_event(row, self._schemas[row.schema_id]) for row in response.batch.rows]
        if not events:
            return
        # After a reboot, the target's ids are other processes'.
        if self._booted_by_ns and events[0].time_ns - events[0].mono_ns > self._booted_by_ns:
            self._finish("target_exited")
            return
        self.pending += events
        self._delivered += len(events)
        self._heard_ns = events[-1].time_ns

    def _take_part(self, part: Aggregate) -> None:
        if self._parts and self._parts[0].to != part.to:
            self._join_parts()
        self._parts.append(part)
        self._delivered += part.delivered
        self._heard_ns = to_ns(part.to)
        if part.part + 1 >= part.part_count:
            self._join_parts()

    def _join_parts(self) -> None:
        if self._parts:
            self.pending.append(to_aggregate(*self._parts))
        self._parts = []

    def _settle(self, response: SubscribeResponse) -> None:
        part, total = response.summary, self._total
        self._total = Summary(
            filtered=total.filtered + part.filtered, undecided=total.undecided + part.undecided,
            missed=total.missed + part.missed, late=total.late + part.late,
            throttled=total.throttled + part.throttled,
            stacks_dropped=total.stacks_dropped + part.stacks_dropped,
            stacks_cut=total.stacks_cut + part.stacks_cut,
            complete=total.complete and part.complete)
        reason = word_of(EndReason, part.end_reason)
        if reason == "shutdown" and self.retry_for and not self._reason_to_end():
            self._open_gap()
        else:
            self._finish(reason)

    def _open_gap(self) -> None:
        self.ready, self._cursor, self._in_gap = None, "", True
        self._total = dataclasses.replace(self._total, complete=False)

    def _reason_to_end(self) -> str | None:
        """Why the stream would be over by now, had nothing broken."""
        if 0 < self._request.count <= self._delivered:
            return "count"
        if self._ends_at is not None and time.monotonic() >= self._ends_at:
            return "duration"
        return "cancelled" if self.stopped else None

    def _finish(self, reason: str) -> None:
        self._join_parts()
        if self._in_gap:
            self.pending += [Gap(name, self._heard_ns, None, "stream_gone") for name in self.events]
        self.summary = dataclasses.replace(self._total, delivered=self._delivered, lost=self._lost,
                                           end_reason=reason)
        self.pending.append(self.summary)
