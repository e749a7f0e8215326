"""The client whose calls block. _asyncio.py mirrors it."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message as Proto

from tracerd import _requests
from tracerd._aggregates import Aggregate, to_aggregate
from tracerd._connection import SERVICE, Endpoint, Error, Tls
from tracerd._ledger import CANCEL_TIMEOUT_S, Ledger, ended_early
from tracerd._messages import Event, Message, Summary
from tracerd.v1 import metric_pb2, probe_pb2, status_pb2, stream_pb2

_Response = TypeVar("_Response", bound=Proto)


class Client:
    """`address` is a Unix socket, or with `tls` it is HOST:PORT. Threads may share a client.

    A stream whose connection breaks tries again for `retry_for` seconds, by default for 300 with
    `tls` and otherwise not at all.
    """

    def __init__(self, address: str | Path | None = None, tls: Tls | None = None, *,
                 retry_for: float | None = None) -> None:
        self._endpoint = Endpoint(address, tls, retry_for)
        self.channel: grpc.Channel = self._endpoint.open(grpc)
        self._streams: set[Stream] = set()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes its streams too."""
        for stream in list(self._streams):
            stream.close()
        self.channel.close()

    def call(self, request: Proto, response: type[_Response],
             timeout: float | None = None) -> _Response:
        """Makes any call of the API that has one response."""
        method = SERVICE + request.DESCRIPTOR.name.removesuffix("Request")
        try:
            raw = self.channel.unary_unary(method)(request.SerializeToString(), timeout=timeout)
        except grpc.RpcError as failure:
            raise self._endpoint.error_of(failure) from None
        parsed: _Response = response.FromString(raw)
        return parsed

    @_requests.takes(_requests.add_probe)
    def add_probe(self, request: probe_pb2.AddProbesRequest) -> list[probe_pb2.Probe]:
        return [added.probe for added in self.call(request, probe_pb2.AddProbesResponse).probes]

    @_requests.takes(_requests.list_probes)
    def list_probes(self, request: probe_pb2.ListProbesRequest) -> list[probe_pb2.Probe]:
        return list(self.call(request, probe_pb2.ListProbesResponse).probes)

    @_requests.takes(_requests.remove_probe)
    def remove_probe(self, request: probe_pb2.RemoveProbesRequest) -> list[str]:
        return list(self.call(request, probe_pb2.RemoveProbesResponse).names)

    @_requests.takes(_requests.add_metric)
    def add_metric(self, request: metric_pb2.AddMetricRequest) -> metric_pb2.Metric:
        response = self.call(request, metric_pb2.AddMetricResponse)
        return response.metric

    @_requests.takes(_requests.read_metrics)
    def read_metrics(self, request: metric_pb2.ListMetricsRequest) -> dict[str, Aggregate]:
        response = self.call(request, metric_pb2.ListMetricsResponse)
        return {metric.spec.name: to_aggregate(metric.values) for metric in response.metrics}

    @_requests.takes(_requests.remove_metric)
    def remove_metric(self, request: metric_pb2.RemoveMetricsRequest) -> list[str]:
        response = self.call(request, metric_pb2.RemoveMetricsResponse)
        return list(response.names)

    @_requests.takes(_requests.subscribe)
    def subscribe(self, request: stream_pb2.SubscribeRequest) -> "Stream":
        return self.open(request)

    def open(self, request: stream_pb2.SubscribeRequest) -> "Stream":
        """Like subscribe(), with every field of the API. The encoding must be rows."""
        stream = Stream(self, Ledger(request, self._endpoint.retry_for))
        stream._step()
        return stream


class Stream:
    """Iterates over events. One thread may read it, and any may stop or close it."""

    def __init__(self, client: Client, ledger: Ledger) -> None:
        self._client = client
        self._ledger = ledger
        self._call: Any = None
        self._closed = threading.Event()
        self._lock = threading.Lock()  # lets one thread at a time cancel the daemon's stream
        client._streams.add(self)

    @property
    def events(self) -> list[str]:
        """The names of what it streams."""
        return self._ledger.events

    @property
    def summary(self) -> Summary | None:
        """The final account, once the stream has ended."""
        return self._ledger.summary

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Event]:
        return (message for message in self.messages() if isinstance(message, Event))

    def results(self) -> Iterator[Aggregate]:
        """Of a stream with an aggregation."""
        return (message for message in self.messages() if isinstance(message, Aggregate))

    def messages(self) -> Iterator[Message]:
        """The events, with losses, gaps and notices in their places, and the summary last."""
        while True:
            while self._ledger.pending:
                yield self._ledger.pending.popleft()
            if self._closed.is_set():
                return
            self._step()

    def stop(self) -> None:
        """Ends the stream. The events up to now and the summary still come."""
        self._ledger.stopped = True
        with self._lock:
            # Without a call, that would drop the last events. The reader sends it once it has one.
            if self._ledger.owes_cancel():
                self._ledger.cancelled = self._cancel()

    def close(self) -> None:
        """Abandons the stream, and frees it in the daemon."""
        with self._lock:
            if self._closed.is_set():
                return
            self._closed.set()
            self._client._streams.discard(self)
            if self._call:
                self._call.cancel()
            if self._ledger.retry_for:
                self._cancel()

    def _cancel(self) -> bool:
        if ready := self._ledger.ready:
            with contextlib.suppress(Error):
                # A daemon that has restarted gives the same ids to other streams.
                status = self._client.call(status_pb2.GetStatusRequest(),
                                           status_pb2.GetStatusResponse, CANCEL_TIMEOUT_S)
                if status.start_time == ready.daemon_start_time:
                    self._client.call(stream_pb2.CancelStreamRequest(id=ready.stream_id),
                                      stream_pb2.CancelStreamResponse, CANCEL_TIMEOUT_S)
                return True
        return False

    def _step(self) -> None:
        """Reads one message, or waits after a failure."""
        try:
            try:
                self._ledger.take(self._read())
            except Error as error:
                self._call = None
                if not self._closed.is_set():
                    self._closed.wait(self._ledger.pause_after(error))
        except BaseException:
            self.close()
            raise
        if self._ledger.summary:
            self.close()
        elif self._ledger.stopped:
            self.stop()

    def _read(self) -> Any:
        try:
            self._call = self._call or self._client.channel.unary_stream(SERVICE + "Subscribe")(
                self._ledger.next_request().SerializeToString())
            return stream_pb2.SubscribeResponse.FromString(next(self._call))
        except StopIteration:
            raise ended_early() from None
        except grpc.RpcError as failure:
            raise self._client._endpoint.error_of(failure) from None
