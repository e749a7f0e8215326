"""A stock gRPC client. Like grpcurl, it knows of tracerd only what reflection tells it."""

import functools
import subprocess
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from harness.process import DEADLINE_S

TRACER = "tracerd.v1.Tracer"
_REFLECTION = "grpc.reflection.v1alpha.ServerReflection"


@functools.cache
def _reflection_file() -> bytes:
    files = subprocess.check_output(["protoc", "-I/usr/share/grpc-proto", "-o/dev/stdout",
                                     "grpc/reflection/v1alpha/reflection.proto"])
    return bytes(descriptor_pb2.FileDescriptorSet.FromString(files).file[0].SerializeToString())


class Api:
    def __init__(self, where: Path | str, credentials: Any = None) -> None:
        """`where` is a Unix socket or a TCP address."""
        # A fixed window keeps gRPC from buffering much for a test that does not read.
        options = [("grpc.http2.bdp_probe", 0), ("grpc.use_local_subchannel_pool", 1),
                   ("grpc.enable_http_proxy", 0)]
        target = f"unix:{where}" if isinstance(where, Path) else where
        self._channel = (grpc.secure_channel(target, credentials, options) if credentials
                         else grpc.insecure_channel(target, options))
        self._pool = descriptor_pool.DescriptorPool()
        self._factory = message_factory.MessageFactory(self._pool)
        self._pool.AddSerializedFile(_reflection_file())
        self._known = {_REFLECTION}

    def call(self, method: str, service: str = TRACER, /, **request: Any) -> Any:
        """Takes the request's fields as in JSON. Returns a message, or an iterator of them."""
        if service not in self._known:
            self._load(file_containing_symbol=service)
            self._known.add(service)
        described = self._pool.FindServiceByName(service).methods_by_name[method]
        form = descriptor_pb2.MethodDescriptorProto()
        described.CopyToProto(form)
        message = json_format.ParseDict(request, self._factory.GetPrototype(described.input_type)())
        # On the wire, a stream of one request is the same as a single request.
        open_call = (self._channel.unary_stream if form.server_streaming
                     else self._channel.unary_unary)
        reply_type = self._factory.GetPrototype(described.output_type)
        return open_call(f"/{service}/{method}", response_deserializer=reply_type.FromString)(
            message.SerializeToString(), timeout=DEADLINE_S)

    def reflect(self, **request: Any) -> Any:
        [reply] = self.call("ServerReflectionInfo", _REFLECTION, **request)
        assert not reply.HasField("error_response"), reply
        return reply

    def subscribe(self, **request: Any) -> Any:
        """The messages of a stream after `ready`."""
        messages = self.call("Subscribe", **request)
        assert next(messages).HasField("ready")
        return messages

    def taught_by(self, other: "Api") -> "Api":
        """Spares it the reflection that the other has done."""
        self._pool, self._factory, self._known = other._pool, other._factory, other._known
        return self

    def methods(self) -> list[str]:
        self.call("GetStatus")
        return [method.name for method in self._pool.FindServiceByName(TRACER).methods]

    def close(self) -> None:
        self._channel.close()

    def _load(self, **request: str) -> None:
        encoded = self.reflect(**request).file_descriptor_response.file_descriptor_proto[0]
        for dependency in descriptor_pb2.FileDescriptorProto.FromString(encoded).dependency:
            if dependency not in self._known:
                self._load(file_by_filename=dependency)
                self._known.add(dependency)
        self._pool.AddSerializedFile(encoded)
