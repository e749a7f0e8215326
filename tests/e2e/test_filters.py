"""`--filter`: the same events pass wherever it runs, and the rest are counted."""

import random

import pytest

NUMBERS = range(-20, 80)

# Each filter with its meaning in Python.
FILTERS = {
    "n > 70": lambda n: n > 70,
    "n < 0": lambda n: n < 0,
    "n >= -3 && n <= 0x3": lambda n: -3 <= n <= 3,
    "n == 1 || n == 2 && n == 3": lambda n: n == 1,
    "!(n != 7)": lambda n: n == 7,
    "n & 4": lambda n: n & 4,
    "n < 18446744073709551615": lambda n: True,
    "n > 50ns": lambda n: n > 50,
    'parity == "odd"': lambda n: n % 2,
    'parity ~ "e*n" && n > 0': lambda n: n % 2 == 0 and n > 0,
    'parity ~ "[a-d]*"': lambda n: False,
    'comm == "puppet"': lambda n: True,
    'comm ~ "x*" || n == 9': lambda n: n == 9,
    "missing(square)": lambda n: n % 5 == 0,
    "!missing(square) && square < 10": lambda n: n % 5 and n * n < 10,
}


def check_filters(ctl, puppet, meanings):
    streams = {text: ctl.open("stream", "-p", puppet.pid, "--filter", text, "hit")
               for text in meanings}
    puppet.do("hit", NUMBERS.start, len(NUMBERS))
    for text, stream in streams.items():
        out, expected = stream.stop(), list(filter(meanings[text], NUMBERS))
        assert out.values("n") == expected, text
        assert out.account == (len(expected), len(NUMBERS) - len(expected), 0), text


def test_filters_over_fields(ctl, probed):
    check_filters(ctl, probed, FILTERS)


def random_filter(rng, depth):
    """A filter, and the same in Python."""
    if depth == 0:
        text = rng.choice([
            f"n {rng.choice(['==', '!=', '<', '<=', '>', '>='])} {rng.choice(NUMBERS)}",
            f"n & {rng.randrange(1, 16)}", 'parity == "odd"', 'parity != "odd"'])
        return text, text
    (left, left_python), (right, right_python) = (random_filter(rng, depth - 1) for _ in "lr")
    operator, word = rng.choice([("&&", "and"), ("||", "or")])
    sign, sign_word = rng.choice([("", ""), ("!", "not")])
    return (f"{sign}(({left}) {operator} ({right}))",
            f"{sign_word} (({left_python}) {word} ({right_python}))")


def test_random_filters_mean_what_python_makes_of_them(ctl, probed):
    rng = random.Random(1)
    filters = dict(random_filter(rng, depth=1 + i % 3) for i in range(24))
    check_filters(ctl, probed, {
        text: eval(f"lambda n: (lambda parity: {python})('odd' if n % 2 else 'even')")
        for text, python in filters.items()})


@pytest.mark.parametrize("text, passes", [("square < 10", [1, 2, 3]), ("square == 0", []),
                                          ("!(square > 9)", [1, 2, 3])])
def test_a_missing_field_never_passes_as_zero(ctl, probed, text, passes):
    out = ctl.json("stream", "--filter", text, "hit", "--", probed.path, "hit", 1, 20)
    assert out.values("n") == passes
    assert out.account == (len(passes), 20 - len(passes), 0) and out.summary["undecided"] == 4


def test_pid_tid_comm_and_cpu(ctl, probed):
    thread = probed.do("cpu", 0, "new-thread", "helper", 0, "name", b"helper")
    expected = {f"pid == {probed.pid}": [1, 2], f"tid == {thread.tid}": [2],
                f"tid != {probed.pid}": [2, 3], 'comm ~ "help*"': [2], "cpu == 0": [1, 2, 3],
                "cpu > 0": []}
    streams = {text: ctl.open("stream", "-p", probed.pid, "--filter", text, "hit")
               for text in expected}
    probed.do("hit", 1, 1, "helper", 0, "hit", 2, 1)
    probed.do("fork", "hit", 3, 1)
    for text, stream in streams.items():
        out = stream.stop()
        assert (out.values("n"), sum(out.account)) == (expected[text], 3), text


def test_the_kernel_filters_only_where_the_result_is_the_same(ctl, api, probed):
    in_kernel = {"n > 90": True, "n > 90 || missing(square) && n == 1": False}
    streams = [ctl.open("stream", "-p", probed.pid, "--filter", text, "hit") for text in in_kernel]
    listed = api.call("ListStreams").streams
    assert {each.filter: each.filter_in_kernel for each in listed} == in_kernel
    probed.do("hit", 1, 50, "fork", "hit", 51, 30, "thread", "hit", 81, 20)
    for stream in streams:
        out = stream.stop()
        assert out.values("n") == list(range(91, 101)) and out.account == (10, 90, 0)


def test_a_filter_on_a_tracepoint(ctl, api, puppet):
    stream = ctl.open("stream", "-p", puppet.pid, "--filter", "count > 7000 && count < 7003",
                      "syscalls:sys_enter_read")
    assert api.call("ListStreams").streams[0].filter_in_kernel
    puppet.do(*[word for size in range(7000, 7005) for word in ("read", size)])
    assert stream.stop().values("count") == [7001, 7002]


def test_count_counts_what_passes(ctl, probed):
    stream = ctl.open("stream", "-p", probed.pid, "--filter", "n & 1", "--count", 3, "hit")
    probed.do("hit", 1, 100)
    assert stream.wait().values("n") == [1, 3, 5]
