"""The client for asyncio. It mirrors _blocking.py."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, TypeVar

import grpc
import grpc.aio
from google.protobuf.message import Message as Proto

from tracerd import _requests
from tracerd._aggregates import Aggregate, to_aggregate
from tracerd._connection import SERVICE, Endpoint, Error, Tls
from tracerd._ledger import CANCEL_TIMEOUT_S, Ledger, ended_early
from tracerd._messages import Event, Message, Summary
from tracerd.v1 import metric_pb2, probe_pb2, status_pb2, stream_pb2

_Response = TypeVar("_Response", bound=Proto)


class AsyncClient:
    """Like Client. Make it in the event loop that will use it."""

    def __init__(self, address: str | Path | None = None, tls: Tls | None = None, *,
                 retry_for: float | None = None) -> None:
        self._endpoint = Endpoint(address, tls, retry_for)
        self.channel: grpc.aio.Channel = self._endpoint.open(grpc.aio)
        self._streams: set[AsyncStream] = set()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes its streams too."""
        for stream in list(self._streams):
            await stream.close()
        await self.channel.close()

    async def call(self, request: Proto, response: type[_Response],
                   timeout: float | None = None) -> _Response:
        """Makes any call of the API that has one response."""
        method = SERVICE + request.DESCRIPTOR.name.removesuffix("Request")
        try:
            raw = await self.channel.unary_unary(method)(request.SerializeToString(),
                                                         timeout=timeout)
        except grpc.RpcError as failure:
            raise self._endpoint.error_of(failure) from None
        parsed: _Response = response.FromString(raw)
        return parsed

    @_requests.takes(_requests.add_probe)
    async def add_probe(self, request: probe_pb2.AddProbesRequest) -> list[probe_pb2.Probe]:
        response = await self.call(request, probe_pb2.AddProbesResponse)
        return [added.probe for added in response.probes]

    @_requests.takes(_requests.list_probes)
    async def list_probes(self, request: probe_pb2.ListProbesRequest) -> list[probe_pb2.Probe]:
        return list((await self.call(request, probe_pb2.ListProbesResponse)).probes)

    @_requests.takes(_requests.remove_probe)
    async def remove_probe(self, request: probe_pb2.RemoveProbesRequest) -> list[str]:
        return list((await self.call(request, probe_pb2.RemoveProbesResponse)).names)

    @_requests.takes(_requests.add_metric)
    async def add_metric(self, request: metric_pb2.AddMetricRequest) -> metric_pb2.Metric:
        response = await self.call(request, metric_pb2.AddMetricResponse)
        return response.metric

    @_requests.takes(_requests.read_metrics)
    async def read_metrics(self, request: metric_pb2.ListMetricsRequest) -> dict[str, Aggregate]:
        response = await self.call(request, metric_pb2.ListMetricsResponse)
        return {metric.spec.name: to_aggregate(metric.values) for metric in response.metrics}

    @_requests.takes(_requests.remove_metric)
    async def remove_metric(self, request: metric_pb2.RemoveMetricsRequest) -> list[str]:
        response = await self.call(request, metric_pb2.RemoveMetricsResponse)
        return list(response.names)

    @_requests.takes(_requests.subscribe)
    async def subscribe(self, request: stream_pb2.SubscribeRequest) -> "AsyncStream":
        return await self.open(request)

    async def open(self, request: stream_pb2.SubscribeRequest) -> "AsyncStream":
        """Like subscribe(), with every field of the API. The encoding must be rows."""
        stream = AsyncStream(self, Ledger(request, self._endpoint.retry_for))
        await stream._step()
        return stream


class AsyncStream:
    """Iterates over events. One task may read it, and any may stop or close it."""

    def __init__(self, client: AsyncClient, ledger: Ledger) -> None:
        self._client = client
        self._ledger = ledger
        self._call: Any = None
        self._closed = asyncio.Event()
        self._lock = asyncio.Lock()  # lets one task at a time cancel the daemon's stream
        client._streams.add(self)

    @property
    def events(self) -> list[str]:
        """The names of what it streams."""
        return self._ledger.events

    @property
    def summary(self) -> Summary | None:
        """The final account, once the stream has ended."""
        return self._ledger.summary

    async def __aenter__(self) -> "AsyncStream":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __aiter__(self) -> AsyncIterator[Event]:
        return (message async for message in self.messages() if isinstance(message, Event))

    def results(self) -> AsyncIterator[Aggregate]:
        """Of a stream with an aggregation."""
        return (message async for message in self.messages() if isinstance(message, Aggregate))

    async def messages(self) -> AsyncIterator[Message]:
        """The events, with losses, gaps and notices in their places, and the summary last."""
        while True:
            while self._ledger.pending:
                yield self._ledger.pending.popleft()
            if self._closed.is_set():
                return
            await self._step()

    async def stop(self) -> None:
        """Ends the stream. The events up to now and the summary still come."""
        self._ledger.stopped = True
        async with self._lock:
            # Without a call, that would drop the last events. The reader sends it once it has one.
            if self._ledger.owes_cancel():
                self._ledger.cancelled = await self._cancel()

    async def close(self) -> None:
        """Abandons the stream, and frees it in the daemon."""
        async with self._lock:
            if self._closed.is_set():
                return
            self._closed.set()
            self._client._streams.discard(self)
            if self._call:
                self._call.cancel()
            if self._ledger.retry_for:
                await self._cancel()

    async def _cancel(self) -> bool:
        if ready := self._ledger.ready:
            with contextlib.suppress(Error):
                # A daemon that has restarted gives the same ids to other streams.
                status = await self._client.call(status_pb2.GetStatusRequest(),
                                                 status_pb2.GetStatusResponse, CANCEL_TIMEOUT_S)
                if status.start_time == ready.daemon_start_time:
                    await self._client.call(stream_pb2.CancelStreamRequest(id=ready.stream_id),
                                            stream_pb2.CancelStreamResponse, CANCEL_TIMEOUT_S)
                return True
        return False

    async def _step(self) -> None:
        """Reads one message, or waits after a failure."""
        try:
            try:
                self._ledger.take(await self._read())
            except Error as error:
                self._call = None
                if not self._closed.is_set():
                    await asyncio.sleep(self._ledger.pause_after(error))
        except BaseException:
            await self.close()
            raise
        if self._ledger.summary:
            await self.close()
        elif self._ledger.stopped:
            await self.stop()

    async def _read(self) -> Any:
        try:
            self._call = self._call or self._client.channel.unary_stream(SERVICE + "Subscribe")(
                self._ledger.next_request().SerializeToString())
            raw = await self._call.read()
        except asyncio.CancelledError:
            if self._closed.is_set():
                raise ended_early() from None  # gRPC's answer to close(), not this task's end
            raise
        except grpc.RpcError as failure:
            raise self._client._endpoint.error_of(failure) from None
        if raw is grpc.aio.EOF:
            raise ended_early()
        return stream_pb2.SubscribeResponse.FromString(raw)
