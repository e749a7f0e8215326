"""Reading the JSON of `agg`, `latency` and `show-metrics`."""

import math
from collections.abc import Sequence
from typing import Any

from harness.tracectl import Output, Record, Stream, Tracectl


def results(output: Output) -> list[Record]:
    """Those of a stream that is not cumulative, once they are checked against its summary."""
    found, summary = output.of_type("aggregate"), output.records[-1]
    assert summary["type"] == "summary" and not output.events, output
    for result in found:
        assert result["count"] == sum(series["count"] for series in result["series"]), output
    assert sum(result["count"] for result in found) == summary["delivered"], output
    assert sum(result["lost"] for result in found) == summary["lost"], output
    assert [result["last"] for result in found] == [False] * (len(found) - 1) + [True], output
    return found


def counts(result: Record) -> dict[Any, int]:
    """By key, which is a tuple if it has several parts. A missing part is None."""
    def key_of(series: Record) -> Any:
        parts = tuple(series["key"].get(name) for name in result["by"])
        return "overflow" if series.get("overflow") else parts[0] if len(parts) == 1 else parts
    return {key_of(series): series["count"] for series in result["series"]}


def await_count(stream: Stream, total: int) -> None:
    """Reads results that are not cumulative until they hold `total` more events."""
    while total > 0:
        total -= stream.next("aggregate")["count"]


def metric_values(ctl: Tracectl, name: str) -> Record:
    [metric] = ctl.json("show-metrics", name).records
    values: Record = metric["values"]
    return values


def quantile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[math.ceil(percent * len(values) / 100) - 1]
