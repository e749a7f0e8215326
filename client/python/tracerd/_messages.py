"""What a stream gives, as Python values."""

import dataclasses
import datetime
from typing import Any, TypeAlias

from google.protobuf.timestamp_pb2 import Timestamp

from tracerd._aggregates import Aggregate
from tracerd._counters import Counts
from tracerd.v1 import event_pb2, schema_pb2, stack_pb2, stream_pb2

Value: TypeAlias = "int | bool | float | str | bytes | list[Value] | dict[str, Value] | None"

_EPOCH = datetime.datetime.fromtimestamp(0, datetime.timezone.utc)


@dataclasses.dataclass(frozen=True, slots=True)
class Frame:
    """One function in a call stack. What is not known is empty or zero."""

    function: str
    file: str
    line: int
    module: str
    build_id: str
    address: int
    offset: int
    inlined: bool
    kernel: bool


@dataclasses.dataclass(frozen=True, slots=True)
class Event:
    """One hit. A field that could not be had is None, and `missing` says why."""

    probe: str
    time_ns: int  # since the Unix epoch
    mono_ns: int
    cpu: int
    pid: int
    tid: int
    comm: str
    fields: dict[str, Value]
    missing: dict[str, str]  # by name or path, such as "a.b[1]" or "task.exe"
    truncated: list[str]  # the names or paths of values that were cut
    # These are None unless the subscription's `details` names them.
    ppid: int | None = None
    uid: int | None = None
    exe: str | None = None
    cmdline: list[str] | None = None
    ancestors: list[tuple[int, str]] | None = None  # pid and name, the parent first
    unit: str | None = None  # these three are empty outside any
    container: str | None = None
    pod: str | None = None
    stack: list[Frame] | None = None  # the innermost first
    stack_cut: str | None = None  # why it lacks its outer frames, such as "size" or "dropped"

    @property
    def time(self) -> datetime.datetime:
        return _EPOCH + datetime.timedelta(microseconds=self.time_ns // 1000)

    def __getitem__(self, name: str) -> Any:
        """A field, whose type only the probe's author knows."""
        return self.fields[name]


@dataclasses.dataclass(frozen=True)
class Lost:
    """Hits that will not come."""

    time_ns: int
    count: int
    stage: str


@dataclasses.dataclass(frozen=True)
class Gap:
    """Time in which a probe saw nothing. It comes when it opens, without `to_ns`, and closes."""

    probe: str
    from_ns: int
    to_ns: int | None
    reason: str


@dataclasses.dataclass(frozen=True)
class Notice:
    time_ns: int
    code: str
    probe: str
    message: str


@dataclasses.dataclass(frozen=True)
class Summary:
    """Outside gaps, hits = delivered + filtered + lost."""

    delivered: int = 0
    filtered: int = 0
    undecided: int = 0
    lost: int = 0
    missed: int = 0
    late: int = 0
    complete: bool = True
    end_reason: str = "unspecified"
    throttled: int = 0  # times that the kernel paused sampling
    stacks_dropped: int = 0
    stacks_cut: int = 0


Message: TypeAlias = Event | Lost | Gap | Notice | Counts | Aggregate | Summary


def word_of(enum: Any, number: int) -> str:
    """"null_pointer" for MISSING_REASON_NULL_POINTER, and "unknown" for a later version's."""
    if number not in enum.values():
        return "unknown"
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    return str(enum.Name(number).removeprefix(prefix).lower())


def to_ns(time: Timestamp) -> int:
    return int(time.seconds * 1_000_000_000 + time.nanos)


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def _members(values: Any, fields: Any) -> dict[str, Value]:
    return {field.name: _value(values[field.name], field.type) if field.name in values else None
            for field in fields}


def _value(value: event_pb2.Value, of_type: schema_pb2.Type) -> Value:
    kind = value.WhichOneof("value")
    if kind == "struct_value":
        return _members(value.struct_value.members, of_type.members)
    if kind == "list_value":
        return [_value(each, of_type.members[index].type if of_type.members else of_type.element)
                for index, each in enumerate(value.list_value.values)]
    if kind == "bytes_value" and of_type.kind == schema_pb2.KIND_STRING:
        return _text(value.bytes_value)
    return getattr(value, kind) if kind else None


def _frame(frame: stack_pb2.Frame) -> Frame:
    return Frame(_text(frame.function), _text(frame.file), frame.line, _text(frame.module),
                 frame.build_id, frame.address, frame.offset, frame.inlined, frame.kernel)


def to_event(row: event_pb2.Event, schema: schema_pb2.Schema) -> Event:
    task = row.task
    missing = {**row.missing, **{f"task.{name}": why for name, why in task.missing.items()}}
    return Event(
        row.probe, to_ns(row.time), row.mono_ns, row.cpu, task.pid, task.tid, _text(task.comm),
        _members(row.fields, schema.fields),
        {name: word_of(schema_pb2.MissingReason, why) for name, why in missing.items()},
        [*row.truncated, *(f"task.{name}" for name in task.truncated)],
        ppid=task.ppid if task.HasField("ppid") else None,
        uid=task.uid if task.HasField("uid") else None,
        exe=_text(task.exe) if task.HasField("exe") else None,
        unit=_text(task.unit) if task.HasField("unit") else None,
        container=_text(task.container) if task.HasField("container") else None,
        pod=_text(task.pod) if task.HasField("pod") else None,
        stack=[_frame(each) for each in row.stack.frames] if row.HasField("stack") else None,
        stack_cut=word_of(stack_pb2.StackCut, row.stack.cut) if row.stack.cut else None,
        cmdline=[_text(word) for word in task.cmdline] or None,
        ancestors=[(each.pid, _text(each.comm)) for each in task.ancestors] or None)


def to_lost(lost: stream_pb2.Lost) -> Lost:
    return Lost(to_ns(lost.time), lost.count, word_of(stream_pb2.LossStage, lost.stage))


def to_gap(gap: stream_pb2.Gap) -> Gap:
    return Gap(gap.probe, to_ns(getattr(gap, "from")),
               to_ns(gap.to) if gap.HasField("to") else None, gap.reason)


def to_notice(notice: stream_pb2.Notice) -> Notice:
    return Notice(to_ns(notice.time), notice.code, notice.probe, notice.message)
