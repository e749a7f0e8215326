"""Aggregations and their results, as Python values."""

import dataclasses
import math
from typing import TypeAlias

from tracerd.v1 import aggregate_pb2, schema_pb2

Number: TypeAlias = int | float


@dataclasses.dataclass(frozen=True)
class Statistics:
    """One field's values in one series. The sum, min and max of integers are exact."""

    is_duration: bool  # then the figures are nanoseconds
    count: int
    missing: int
    sum: Number
    min: Number | None
    max: Number | None
    quantiles: dict[float, float]  # within 1%
    buckets: dict[float, int]  # by upper bound, up to math.inf; not cumulative


@dataclasses.dataclass(frozen=True)
class Series:
    """The events that have one key. A part that could not be had is None; `missing` says why."""

    key: dict[str, Number | bool | str | None]
    missing: dict[str, str]
    truncated: list[str]
    overflow: bool  # it sums the keys for which there was no room, and has no key
    count: int
    values: dict[str, Statistics]


@dataclasses.dataclass(frozen=True)
class Aggregate:
    """The result of an aggregation. Its series come with the largest count first."""

    from_ns: int
    to_ns: int
    count: int
    lost: int
    uncovered_ns: int
    complete: bool
    last: bool
    series: list[Series]


def _number(figure: aggregate_pb2.Figure) -> Number:
    return int(figure.exact) if figure.exact else figure.value


def _part(part: aggregate_pb2.KeyPart) -> Number | bool | str | None:
    kind = part.value.WhichOneof("value")
    value = getattr(part.value, kind) if kind else None
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


def _reason(number: int) -> str:
    reason = schema_pb2.DESCRIPTOR.enum_types_by_name["MissingReason"].values_by_number.get(number)
    return str(reason.name.removeprefix("MISSING_REASON_").lower()) if reason else "unknown"


def _statistics(wire: aggregate_pb2.Statistics, measure: aggregate_pb2.Measure,
                whole: aggregate_pb2.Aggregate) -> Statistics:
    return Statistics(
        measure.unit_ns != 0, wire.count, wire.missing, _number(wire.sum),
        _number(wire.min) if wire.count else None, _number(wire.max) if wire.count else None,
        dict(zip(whole.quantiles, wire.quantiles)),
        dict(zip([*measure.buckets, math.inf], wire.bucket_counts)))


def _series(wire: aggregate_pb2.Series, whole: aggregate_pb2.Aggregate) -> Series:
    parts = dict(zip(whole.by, wire.key))
    return Series(
        {name: _part(part) for name, part in parts.items()},
        {name: _reason(part.missing) for name, part in parts.items() if part.missing},
        [name for name, part in parts.items() if part.truncated], wire.overflow, wire.count,
        {measure.field: _statistics(one, measure, whole)
         for measure, one in zip(whole.measures, wire.statistics)})


def to_aggregate(*parts: aggregate_pb2.Aggregate) -> Aggregate:
    """Joins the parts of one result. If the network has lost some, their events count as lost."""
    first = parts[0]
    series = [_series(one, first) for part in parts for one in part.series]
    count = sum(one.count for one in series)
    return Aggregate(getattr(first, "from").ToNanoseconds(), first.to.ToNanoseconds(), count,
                     first.lost + first.count - count, first.uncovered_ns,
                     first.complete and len(parts) == first.part_count, first.last, series)
