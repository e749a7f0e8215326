"""How to reach a daemon, and its errors."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import grpc

from tracerd.internal.error_details_pb2 import ErrorInfo, RpcStatus

DEFAULT_SOCKET = "/run/tracerd/tracerd.sock"
SERVICE = "/tracerd.v1.Tracer/"

_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0),
            ("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 2000)]
# A stream sends something every second, so pings only have to notice a network that has gone.
_KEEPALIVE = [("grpc.keepalive_time_ms", 10_000), ("grpc.keepalive_timeout_ms", 10_000),
              ("grpc.http2.max_pings_without_data", 0)]


class Error(Exception):
    """`code` names a gRPC status. `reason` is the daemon's stable word, or else the code."""

    def __init__(self, message: str, code: str, reason: str = "") -> None:
        super().__init__(message, code, reason)
        self.code = code
        self.reason = reason or code

    def __str__(self) -> str:
        return str(self.args[0])


@dataclasses.dataclass(frozen=True)
class Tls:
    """PEM files: the CA of the daemon's certificate, and the client's certificate and key."""

    ca: str | Path
    cert: str | Path
    key: str | Path


class Endpoint:
    def __init__(self, address: str | Path | None, tls: Tls | None,
                 retry_for: float | None) -> None:
        self.address = str(address or os.environ.get("TRACECTL_SOCKET") or DEFAULT_SOCKET)
        self.tls = tls
        self.retry_for = (300.0 if tls else 0.0) if retry_for is None else retry_for
        if tls and not address:
            raise ValueError("`tls` needs an address, as HOST:PORT")
        if not tls and "/" not in self.address and self.address.rpartition(":")[2].isdigit():
            raise ValueError(f"{self.address!r} can be reached only with `tls`")

    def open(self, module: Any) -> Any:
        """Makes a channel of `module`, which is grpc or grpc.aio."""
        if not self.tls:
            return module.insecure_channel(f"unix:{self.address}", _OPTIONS)
        pem = [Path(file).read_bytes() for file in (self.tls.ca, self.tls.key, self.tls.cert)]
        return module.secure_channel(f"dns:///{self.address}", grpc.ssl_channel_credentials(*pem),
                                     _OPTIONS + _KEEPALIVE)

    def error_of(self, failure: Any) -> Error:
        """`failure` is a grpc.RpcError."""
        code, message = failure.code().name, failure.details() or ""
        for key, value in failure.trailing_metadata() or ():
            if key == "grpc-status-details-bin":
                for detail in RpcStatus.FromString(value).details:
                    return Error(message, code, ErrorInfo.FromString(detail.value).reason)
        return Error(f"tracerd at {self.address}: {message}", code)
