"""Both ways of capturing a string, in programs and in the kernel."""

import pytest

from values.hits import NULL, UNREADABLE, ZEROS, cut, flatten, hits

PAGE_END = "ends with the page"
OFF_PAGE = "runs off the page!!"
BOUNDED = ["plain", ZEROS, NULL, ZEROS, PAGE_END, cut(OFF_PAGE), cut("y" * 256)]
# A text without an end gets only the room that was set aside for "other" and the thread's name.
ROOM = len("other\0texts")
UNBOUNDED = ["plain", "", NULL, UNREADABLE, PAGE_END, cut(OFF_PAGE[:ROOM]), "y" * 300]

WAYS = pytest.mark.parametrize("options, expected", [(["--bounded-strings"], BOUNDED),
                                                     ([], UNBOUNDED)], ids=["bounded", "kernel"])


def check_strings(bench, options, expected):
    program = bench.build("values/texts.c", "-O2")
    seen = hits(bench.start_daemon(*options).ctl, program, "say text:string other:string")
    assert seen == [dict(text=text, other="other") for text in expected]


@WAYS
def test_strings(host, options, expected):
    check_strings(host, options, expected)


@WAYS
def test_strings_on_debians_kernels(guest, options, expected):
    check_strings(guest, options, expected)


@pytest.mark.parametrize("options, kept", [(["--bounded-strings"], 256), ([], ROOM)],
                         ids=["bounded", "kernel"])
def test_a_string_of_more_than_a_page_is_cut_and_costs_no_other(guest, options, kept):
    program = guest.build("values/texts.c", "-O2")
    ctl = guest.start_daemon(*options).ctl
    assert hits(ctl, program, "say text:string other:string", "long") == [
        dict(text=cut("z" * kept), other="other")]


def test_a_programs_strings_from_the_kernel(guest):
    program = guest.build("values/texts.c", "-O2")
    out = guest.start_daemon().ctl.json(
        "trace", "do_faccessat dfd first=filename:ustring second=filename:ustring",
        "--filter", "dfd == -77", "--", program)
    seen = [flatten(event) for event in out.events]
    first = [hit["first"] for hit in seen]
    assert first.pop(5) in [cut(OFF_PAGE[:n]) for n in range(1, len(OFF_PAGE) + 1)]
    assert first == ["plain", ZEROS, NULL, ZEROS, PAGE_END, "y" * 300]
    # A probe's second string is bounded, and is read in whole words.
    assert [hit["second"] for hit in seen] == [
        "plain", "", NULL, UNREADABLE, cut(PAGE_END[:16]), cut(OFF_PAGE[:16]), cut("y" * 256)]


def test_lengths_and_arrays_of_characters(ctl, build):
    program = build("values/texts.c", "-O2")
    assert hits(ctl, program, "counted a=s->data:string(s->len) b=s->data:string(s->len)[512]") == [
        dict(a="GET", b="GET"), dict(a="", b=""), dict(a=cut("y" * 256), b="y" * 300)]
    assert hits(ctl, program, "counted s->data:bytes(s->len)")[0] == {"data": b"GET".hex()}
    assert hits(ctl, program, "named n->name:string") == [
        {"name": "ab"}, {"name": "full"}, {"name": ""}]
    assert hits(ctl, program, "words all=list:string[3]") == [{"all": ["zero", "one", "two"]}]
    assert hits(ctl, program, "words list[i]:string") == [{"list": "two"}]
