"""Running `tracectl serve`, and calling it."""

import dataclasses
import http.client
import json
import re
import signal
import ssl
from collections.abc import Mapping
from email.message import Message
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from harness.daemon import Daemon
from harness.machine import Word
from harness.process import DEADLINE_S, Result
from harness.tracectl import Record, Tracectl, parse_record

Headers = Mapping[str, str]


@dataclasses.dataclass
class Answer:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self) -> Any:
        assert self.headers["Content-Type"] == "application/json", self
        return json.loads(self.body.decode())

    @property
    def error(self) -> tuple[int, str]:
        return self.status, self.json["reason"]


class Events:
    """A stream of server-sent events that has said `ready`."""

    def __init__(self, response: http.client.HTTPResponse) -> None:
        assert response.status == 200, response.read()
        assert response.headers["Content-Type"] == "text/event-stream"
        self._response = response
        self.records: list[Record] = []
        self.ready = self.next("ready")

    def next(self, kind: str = "event") -> Record:
        """Skips to the next record of this type."""
        while True:
            line = self._response.readline()
            assert line and self._response.readline() == b"\n", self.records[-3:]
            if line != b":\n":
                assert line.startswith(b"data: "), line
                self.records.append(parse_record(line.removeprefix(b"data: ")))
                if self.records[-1]["type"] == kind:
                    return self.records[-1]

    def finish(self, kind: str = "summary") -> Record:
        """The last record, after which the response must end properly."""
        record = self.next(kind)
        assert self._response.read() == b""
        return record

    def close(self) -> None:
        self._response.close()


class Samples:
    """What /metrics has said."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.all: list[tuple[str, dict[str, str], float]] = []
        for name, labels, value in re.findall(r"(?m)^(\w+)(?:\{(.*)\})? (\S+)$", text):
            pairs = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)
            self.all.append((name, {key: json.loads(each) for key, each in pairs}, float(value)))

    def by(self, name: str, label: str) -> dict[str, float]:
        return {labels[label]: value for each, labels, value in self.all if each == name}

    def one(self, name: str, **wanted: str) -> float:
        found = [value for each, labels, value in self.all
                 if each == name and wanted.items() <= labels.items()]
        assert len(found) == 1, f"{name} {wanted} in\n{self.text}"
        return found[0]


class Serve:
    """Is listening once constructed, on a free port unless the options name one."""

    def __init__(self, ctl: Tracectl, *options: Word) -> None:
        listen = [] if "--listen" in options else ["--listen", "127.0.0.1:0"]
        self.process = ctl.spawn("serve", "-o", "json", *listen, *options)
        ready = parse_record(self.process.read_line())
        self.url: str = ready["url"]
        self.link: str = ready["link"]
        self.token = parse_qs(urlsplit(self.link).query).get("token", [""])[0]
        self.address = urlsplit(self.url).netloc
        self.tls: ssl.SSLContext | None = None

    def request(self, path: str, method: str = "GET", headers: Headers | None = None,
                **parameters: Any) -> Answer:
        """Sends the token, unless there are `headers`. A '_' in a parameter's name is a '-'."""
        with self._send(path, method, headers, parameters) as response:
            return Answer(response.status, response.headers, response.read())

    def get(self, path: str, **parameters: Any) -> Any:
        answer = self.request(path, **parameters)
        assert answer.status == 200, answer
        return answer.json

    def open(self, path: str, **parameters: Any) -> Events:
        return Events(self._send(path, "GET", None, parameters))

    def scrape(self) -> Samples:
        answer = self.request("/metrics")
        assert answer.status == 200, answer
        return Samples(answer.body.decode())

    def stop(self) -> Result:
        self.process.send_signal(signal.SIGTERM)
        result = self.process.wait()
        assert result.status == 0, result
        return result

    def _send(self, path: str, method: str, headers: Headers | None,
              parameters: Mapping[str, Any]) -> http.client.HTTPResponse:
        connection = (
            http.client.HTTPSConnection(self.address, timeout=DEADLINE_S, context=self.tls)
            if self.tls else http.client.HTTPConnection(self.address, timeout=DEADLINE_S))
        query = urlencode({key.replace("_", "-"): value for key, value in parameters.items()}, True)
        sent = {"Authorization": f"Bearer {self.token}"} if headers is None else dict(headers)
        connection.request(method, f"{path}?{query}" if query else path, headers=sent)
        return connection.getresponse()


def start_serve(daemon: Daemon, *options: Word) -> Serve:
    return Serve(daemon.ctl, *options)
