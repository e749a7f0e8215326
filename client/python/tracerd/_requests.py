"""The arguments of the clients' methods. Both clients take them from the functions here."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

from google.protobuf.duration_pb2 import Duration

from tracerd._counters import Counting, Sampling
from tracerd.v1 import aggregate_pb2, metric_pb2, probe_pb2, stream_pb2

Detail = Literal["ppid", "uid", "exe", "cmdline", "ancestors", "unit", "container", "pod"]

_Arguments = ParamSpec("_Arguments")
_Self = TypeVar("_Self")
_Request = TypeVar("_Request")
_Result = TypeVar("_Result")


def takes(build: Callable[_Arguments, _Request]) -> Callable[
        [Callable[[_Self, _Request], _Result]], Callable[Concatenate[_Self, _Arguments], _Result]]:
    """Gives a method that takes a request the arguments of `build` instead."""
    def decorate(method: Callable[[_Self, _Request], _Result]
                 ) -> Callable[Concatenate[_Self, _Arguments], _Result]:
        def call(self: _Self, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
            return method(self, build(*args, **kwargs))
        call.__name__, call.__doc__ = method.__name__, build.__doc__
        return call
    return decorate


def duration_of(seconds: float | None) -> Duration | None:
    if seconds is None:
        return None
    duration = Duration()
    duration.FromNanoseconds(round(seconds * 1e9))
    return duration


def _listed(items: Iterable[Any] | str | int) -> list[Any]:
    return [items] if isinstance(items, (str, int)) else list(items)


def _path(file: str | Path) -> str:
    """A short name, such as "libc", is the daemon's to look up."""
    return os.path.abspath(file) if isinstance(file, Path) or "/" in file else file


def add_probe(*specs: str, file: str | Path = "", module: str = "", replace: bool = False,
              persist: bool = False, ttl: float | None = None) -> probe_pb2.AddProbesRequest:
    """Adds all the probes or none, and returns them. Without `file` they are in the kernel."""
    return probe_pb2.AddProbesRequest(
        specs=specs, scope=probe_pb2.Scope(file=_path(file), module=module), replace=replace,
        persist=persist, ttl=duration_of(ttl))


def list_probes(*globs: str) -> probe_pb2.ListProbesRequest:
    """Returns the probes whose names match, or all."""
    return probe_pb2.ListProbesRequest(globs=globs)


def remove_probe(*globs: str, force: bool = False,
                 if_exists: bool = False) -> probe_pb2.RemoveProbesRequest:
    """Removes the probes whose names match, and returns those names."""
    return probe_pb2.RemoveProbesRequest(globs=globs, force=force, if_exists=if_exists)


def subscribe(*events: str, file: str | Path = "", pids: Iterable[int] | int = (),
              tids: Iterable[int] | int = (), units: Iterable[str] | str = (),
              cgroups: Iterable[str] | str = (), users: Iterable[str] | str = (),
              containers: Iterable[str] | str = (), pods: Iterable[str] | str = (),
              cpus: Iterable[int] | int = (), children: bool = True, filter: str = "",
              details: Iterable[Detail] | Detail = (), count: int = 0,
              duration: float | None = None, queue_bytes: int = 0, budget: float | None = None,
              recorder: str = "", since: float | None = None,
              sampling: Sampling | None = None, counting: Counting | None = None,
              aggregation: aggregate_pb2.Aggregation | None = None,
              stack: bool = False, stack_bytes: int = 0,
              compress: bool = False) -> stream_pb2.SubscribeRequest:
    """Returns a stream once its events are armed.

    An event is a probe, a tracepoint or a glob. With `file`, it may also be the spec of a probe
    that lasts as long as the stream. Times are in seconds, and `budget` is a share of one CPU.
    """
    request = stream_pb2.SubscribeRequest(
        filter=filter, count=count, duration=duration_of(duration), queue_bytes=queue_bytes,
        details=[f"DETAIL_{each.upper()}" for each in _listed(details)], recorder=recorder,
        since=duration_of(since), compress=compress, aggregation=aggregation,
        stack="STACK_MODE_WHOLE" if stack else "STACK_MODE_UNSPECIFIED", stack_bytes=stack_bytes)
    (request.events_or_specs if file else request.events).extend(events)
    if file:
        request.scope.file = _path(file)
    target = stream_pb2.Target(
        pids=_listed(pids), tids=_listed(tids), units=_listed(units), cgroups=_listed(cgroups),
        containers=_listed(containers), pods=_listed(pods),
        users=_listed(users), cpus=_listed(cpus), no_children=not children)
    if target.ByteSize():
        request.target.CopyFrom(target)
    if sampling:
        request.sampling.CopyFrom(sampling.to_wire())
    if counting:
        request.counting.CopyFrom(counting.to_wire())
    if budget is not None:
        request.budget.cpu_share = budget
    return request


def aggregation(*, by: Iterable[str] | str = (), values: Iterable[str] | str = (),
                histograms: Iterable[str] | str = (), buckets: Iterable[float] = (),
                quantiles: Iterable[float] = (), interval: float | None = None,
                cumulative: bool = False, max_keys: int = 0) -> aggregate_pb2.Aggregation:
    """What subscribe() takes to give results instead of events.

    `buckets` are upper bounds, in nanoseconds for a duration. `interval` is in seconds.
    """
    bounds = list(buckets)
    measures = [aggregate_pb2.Measure(field=name, histogram=True, buckets=bounds)
                for name in _listed(histograms)]
    measures += [aggregate_pb2.Measure(field=name) for name in _listed(values)]
    return aggregate_pb2.Aggregation(
        by=_listed(by), measures=measures, quantiles=quantiles, interval=duration_of(interval),
        cumulative=cumulative, max_keys=max_keys)


def add_metric(name: str, subscription: stream_pb2.SubscribeRequest, *, description: str = "",
               replace: bool = False, persist: bool = False) -> metric_pb2.AddMetricRequest:
    """Adds a metric, and returns it. tracerd.subscription() takes what subscribe() does."""
    spec = metric_pb2.MetricSpec(name=name, subscription=subscription, description=description)
    return metric_pb2.AddMetricRequest(spec=spec, replace=replace, persist=persist)


def read_metrics(*globs: str) -> metric_pb2.ListMetricsRequest:
    """Returns the values of the metrics whose names match, or of all, by name."""
    return metric_pb2.ListMetricsRequest(globs=globs, values=True)


def remove_metric(*globs: str, if_exists: bool = False) -> metric_pb2.RemoveMetricsRequest:
    """Removes the metrics whose names match, and returns those names."""
    return metric_pb2.RemoveMetricsRequest(globs=globs, if_exists=if_exists)
