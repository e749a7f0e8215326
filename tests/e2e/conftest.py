"""The fixtures of the end-to-end tests. docs/testing.md shows how they are used."""

import contextlib
import functools
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from guest.bench import GuestBench
from guest.kernels import META_PACKAGES, find_kernel
from guest.service import Server, ServiceBench
from guest.vm import Guest, boot
from harness.api import Api
from harness.bench import Bench
from harness.daemon import Daemon
from harness.package import build_package
from harness.paths import CACHE
from harness.puppet import HIT, Puppet
from harness.tracectl import Tracectl


def pytest_sessionstart() -> None:
    if os.geteuid() != 0:
        raise pytest.UsageError("the end-to-end tests trace real programs; run them as root")
    os.environ.pop("TRACECTL_SOCKET", None)
    # A shell's background job ignores Ctrl-C, and every program that a test starts would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_itemcollected(item: pytest.Function) -> None:
    if {"running_guest", "running_server"}.intersection(item.fixturenames):
        item.add_marker("guest")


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
def api(daemon: Daemon) -> Iterator[Api]:
    with contextlib.closing(Api(daemon.socket)) as client:
        yield client


@pytest.fixture
def puppet(host: Bench) -> Puppet:
    return host.start_puppet()


@pytest.fixture
def probed(ctl: Tracectl, puppet: Puppet) -> Puppet:
    """The puppet, once the daemon has the probe HIT in it."""
    ctl.text("add-probe", "-x", puppet.path, HIT)
    return puppet


@pytest.fixture(scope="session")
def running_guest() -> Iterator[Callable[[str], Guest]]:
    """Boots each series of kernel when a test first asks for it, and keeps it running."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda series: stack.enter_context(boot(find_kernel(series))))


@pytest.fixture(params=META_PACKAGES)
def guest(request: pytest.FixtureRequest,
          running_guest: Callable[[str], Guest]) -> Iterator[GuestBench]:
    """Like `host`, in each guest in turn."""
    with contextlib.closing(GuestBench(running_guest(request.param))) as bench:
        yield bench


@pytest.fixture
def guest_6_1(running_guest: Callable[[str], Guest]) -> Iterator[GuestBench]:
    """Only the 6.1 guest, whose DWARF the tests fetch."""
    with contextlib.closing(GuestBench(running_guest("6.1"))) as bench:
        yield bench


@pytest.fixture(scope="session")
def package() -> Iterator[Path]:
    """The build as a Debian package, where guests can read it. Never install it on this machine."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="package-", dir=CACHE) as folder:
        yield build_package(Path(folder))


@pytest.fixture(scope="session")
def running_server(package: Path) -> Iterator[Callable[[str], Server]]:
    """Like `running_guest`, with systemd and the package."""
    tried: set[str] = set()

    @functools.cache
    def start(series: str) -> Server:
        assert series not in tried, "this guest has failed to start for an earlier test"
        tried.add(series)
        return stack.enter_context(contextlib.closing(Server(find_kernel(series), package)))

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture(params=META_PACKAGES)
def service(request: pytest.FixtureRequest,
            running_server: Callable[[str], Server]) -> Iterator[ServiceBench]:
    """A guest where the package is installed and its service runs, for each kernel in turn."""
    with contextlib.closing(ServiceBench(running_server(request.param))) as bench:
        yield bench


@pytest.fixture
def service_6_1(running_server: Callable[[str], Server]) -> Iterator[ServiceBench]:
    with contextlib.closing(ServiceBench(running_server("6.1"))) as bench:
        yield bench
