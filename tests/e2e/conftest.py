"""The fixtures of the end-to-end tests. docs/testing.md shows how they are used."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from harness.bench import Bench
from harness.daemon import Daemon
from harness.puppet import Puppet
from harness.tracectl import Tracectl


def pytest_sessionstart() -> None:
    if os.geteuid() != 0:
        raise pytest.UsageError("the end-to-end tests trace real programs; run them as root")
    os.environ.pop("TRACECTL_SOCKET", None)


@pytest.fixture
def host() -> Iterator[Bench]:
    """This machine. Trace only what the test starts, or a file that only it runs."""
    # Unlike tmp_path, this is short enough for a socket, and other users can enter it.
    with tempfile.TemporaryDirectory(prefix="tracerd-test-") as folder:
        os.chmod(folder, 0o755)
        with contextlib.closing(Bench(Path(folder).resolve())) as bench:
            yield bench


@pytest.fixture
def build(host: Bench) -> Callable[..., Path]:
    return host.build


@pytest.fixture
def daemon(host: Bench) -> Daemon:
    return host.start_daemon()


@pytest.fixture
def ctl(daemon: Daemon) -> Tracectl:
    return daemon.ctl


@pytest.fixture
def puppet(host: Bench) -> Puppet:
    return host.start_puppet()
