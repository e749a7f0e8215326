"""Sampling and counting: what to ask for, and the counts that a stream gives."""

import dataclasses

from tracerd.v1 import counter_pb2


@dataclasses.dataclass(frozen=True)
class Sampling:
    """With neither rate, clocks are sampled 999 times a second, and faults at each occurrence."""

    frequency_hz: int | None = None
    period: int | None = None  # occurrences for each sample; nanoseconds for a clock
    registers: bool = False

    def to_wire(self) -> counter_pb2.Sampling:
        wire = counter_pb2.Sampling(registers=self.registers)
        if self.frequency_hz is not None and self.period is not None:
            raise ValueError("frequency_hz and period are two ways to say the rate; use one")
        if self.frequency_hz is not None:
            wire.frequency_hz = self.frequency_hz
        if self.period is not None:
            wire.period = self.period
        return wire


@dataclasses.dataclass(frozen=True)
class Counting:
    """Makes a stream give Counts instead of events: each `interval` seconds, and at its end."""

    interval: float | None = None
    per_cpu: bool = False

    def to_wire(self) -> counter_pb2.Counting:
        wire = counter_pb2.Counting(per_cpu=self.per_cpu)
        if self.interval is not None:
            wire.interval.FromNanoseconds(round(self.interval * 1e9))
        return wire


@dataclasses.dataclass(frozen=True)
class Reading:
    """`value` is `raw`, scaled up for the time that it waited. None if it was not counted."""

    value: int | None
    raw: int
    enabled_ns: int
    running_ns: int


@dataclasses.dataclass(frozen=True)
class Count:
    event: str
    cpu: int | None
    not_supported: str  # why this machine cannot count it, or empty
    total: Reading
    interval: Reading
    unit: str  # of a value times `scale`
    scale: float
    group: int


@dataclasses.dataclass(frozen=True)
class Counts:
    time_ns: int
    elapsed_ns: int
    interval_ns: int
    counts: list[Count]
    last: bool


def _reading(wire: counter_pb2.Reading) -> Reading:
    return Reading(wire.value if wire.HasField("value") else None, wire.raw, wire.enabled_ns,
                   wire.running_ns)


def to_counts(wire: counter_pb2.Counts) -> Counts:
    counts = [Count(each.event, each.cpu if each.HasField("cpu") else None, each.not_supported,
                    _reading(each.total), _reading(each.interval), each.unit, each.scale,
                    each.group) for each in wire.counts]
    return Counts(wire.time.ToNanoseconds(), wire.elapsed_ns, wire.interval_ns, counts, wire.last)
