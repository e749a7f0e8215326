"""A traced program's text breaks neither the stream, the JSON nor the terminal."""

import base64
import re

import pytest

NAME = b"\x1b[2J\xff\n\"x"
TEXTS = [b"caf\xe9 \xff\xfe", b"\x1b]0;title\x07\x1b[31m", b"two\nlines\r\"\\", "\x9b2J é".encode(),
         b"cut \xe2\x82", b"still here"]


@pytest.fixture
def command(host, ctl):
    ctl.text("add-probe", "-x", host.puppet_path, "say=say text:string")
    says = [word for text in TEXTS for word in ("say", "x" + text.hex())]
    return [host.puppet_path, "name", "x" + NAME.hex(), *says]


def exact_bytes(event, key, shown):
    raw = event.get("raw", {})
    return base64.b64decode(raw[key]) if key in raw else shown.encode()


def test_json_keeps_the_exact_bytes(ctl, command):
    out = ctl.json("stream", "say", "--", *command)
    assert [exact_bytes(event, "text", event["fields"]["text"]) for event in out.events] == TEXTS
    assert {exact_bytes(event, "comm", event["comm"]) for event in out.events} == {NAME}
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", out.stdout)


def test_text_has_one_harmless_line_for_each_event(ctl, command):
    result = ctl.text("stream", "--with", "cmdline,ancestors", "say", "--", *command)
    lines = result.raw_stdout.decode().removesuffix("\n").split("\n")
    assert len(lines) == len(TEXTS) and "still here" in lines[-1]
    assert all(line.isprintable() for line in lines), lines


def test_rows_carry_such_text_as_bytes(host, api, command):
    messages = api.subscribe(events=["say"], count=len(TEXTS))
    host.run(*command)
    rows = [row for message in messages for row in message.batch.rows]
    values = [row.fields["text"] for row in rows]
    assert [value.bytes_value or value.string_value.encode() for value in values] == TEXTS
    assert {row.task.comm for row in rows} == {NAME}


def test_a_file_whose_name_is_odd(host, daemon):
    program = host.install(host.puppet_path, "a b#c:d\n\x1b[2Jé")
    added = daemon.ctl.text("add-probe", "-x", program, "hit=hit n")
    assert daemon.ctl.json("stream", "hit", "--", program, "hit", 1, 2).values("n") == [1, 2]
    listed = daemon.ctl.text("list-probes")
    assert "\x1b" not in added.stdout + added.stderr + listed.stdout + daemon.stop().stderr
