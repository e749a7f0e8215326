"""An OTLP receiver on loopback, which decodes with OpenTelemetry's own code. It can fail too."""

import base64
import hashlib
import http.server
import json
import shutil
import ssl
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.machine import Machine
from harness.paths import ROOT, cache_entry
from harness.tracectl import Record

SOURCES = ROOT / "tests/e2e/otlp"


def _install_packages() -> Path:
    digest = hashlib.sha256((SOURCES / "package-lock.json").read_bytes()).hexdigest()[:16]
    with cache_entry(f"otlp-{digest}") as folder:
        if not (folder / "done").exists():
            for name in ("package.json", "package-lock.json"):
                shutil.copy(SOURCES / name, folder)
            subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"],
                           cwd=folder, check=True)
            (folder / "done").touch()
    return folder / "node_modules"


def attributes(holder: Record) -> dict[str, Any]:
    """Those of a resource, a log record or a data point, as plain values."""
    return {each["key"]: int(value) if kind == "intValue" else value
            for each in holder["attributes"] for kind, value in each["value"].items()}


class Collector:
    def __init__(self, machine: Machine, tls: ssl.SSLContext | None = None) -> None:
        self.status: int | None = 200  # None hangs up without an answer
        self.rejects = 0  # so many items of the next request for logs
        self.refused = 0
        self.requests: list[tuple[str, dict[str, str]]] = []  # the path and headers of those taken
        self._resources: dict[str, list[Record]] = {"logs": [], "metrics": []}
        self._lock = threading.Lock()
        self._codec = machine.spawn("node", SOURCES / "codec.js",
                                    env={"NODE_PATH": str(_install_packages())})
        self._convert(signal="logs", request="")
        answer = self._answer

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self) -> None:
                answer(self)

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def logs(self, kind: str = "event") -> list[Record]:
        """The log records of one type. Each is given its `resource`, and its body as `json`."""
        return [each | {"json": json.loads(each["body"]["stringValue"])}
                for each in self._items("logs", "scopeLogs", "logRecords")
                if each["eventName"] == f"tracerd.{kind}"]

    def metrics(self, name: str) -> list[Record]:
        """Each push of one metric, oldest first, with its `resource`."""
        return [each for each in self._items("metrics", "scopeMetrics", "metrics")
                if each["name"] == name]

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
        assert self._codec.status is None, self._codec.so_far()

    def _items(self, signal: str, scopes: str, items: str) -> Iterator[Record]:
        for resource in list(self._resources[signal]):
            for scope in resource[scopes]:
                for item in scope[items]:
                    yield item | {"resource": attributes(resource["resource"])}

    def _convert(self, **order: Any) -> Any:
        with self._lock:
            self._codec.write(json.dumps(order).encode() + b"\n")
            return json.loads(self._codec.read_line())

    def _answer(self, handler: http.server.BaseHTTPRequestHandler) -> None:
        request = handler.rfile.read(int(handler.headers["Content-Length"]))
        signal, status, body = handler.path.rpartition("/v1/")[2], self.status, b""
        if status == 200:
            assert handler.headers["Content-Type"] == "application/x-protobuf"
            decoded = self._convert(signal=signal, request=base64.b64encode(request).decode())
            self._resources[signal] += decoded["resource" + signal.title()]
            self.requests.append((handler.path, dict(handler.headers)))
            if signal == "logs" and self.rejects:
                partial = {"rejectedLogRecords": self.rejects, "errorMessage": "too old"}
                body = base64.b64decode(
                    self._convert(signal=signal, response={"partialSuccess": partial}))
                self.rejects = 0
        else:
            self.refused += 1
        if status is None:
            handler.close_connection = True
            return
        handler.send_response_only(status)
        handler.send_header("Content-Length", str(len(body)))
        handler.end_headers()
        handler.wfile.write(body)
