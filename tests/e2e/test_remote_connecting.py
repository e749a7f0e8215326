"""tracectl --host: reaching one daemon, and what is said when that fails."""

import contextlib
import signal
import socket

import pytest

from harness.default_socket import NO_DEFAULT_DAEMON
from harness.fleet import Fleet, Relay
from harness.puppet import HIT
from harness.tracectl import Tracectl

NOBODY = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]


@pytest.fixture
def fleet(host):
    return Fleet(host)


def expire(host, name):
    path = f"tls/{name}.crt"
    host.run("openssl", "x509", "-x509toreq", "-in", path, "-key", f"tls/{name}.key",
             "-copy_extensions", "copy", "-out", "request")
    host.run("openssl", "x509", "-req", "-in", "request", "-CA", "tls/ca.crt", "-CAkey",
             "tls/ca.key", "-copy_extensions", "copy", "-days", "-1", "-out", path)


def test_the_listings_say_who_is_who(fleet, puppet):
    _, address = fleet.start()
    ctl = fleet.ctl(address)
    [status] = ctl.json("status").records
    assert status.items() >= {"host": address, "listen_address": address, "roles": ["admin"],
                              "identity": "certificate:alice"}.items()
    ctl.text("add-probe", "-x", puppet.path, HIT)
    ctl.text("add-recorder", "r", "--keep", "1m", "-p", puppet.pid, "hit")
    stream = ctl.open("stream", "hit", "-p", puppet.pid)
    for verb in "list-probes", "list-recorders", "list-streams":
        assert ctl.json(verb).records[-1]["owner"] == "certificate:alice"
        assert " certificate:alice " in ctl.text(verb).stdout
    assert "certificate:alice (admin)" in ctl.text("status").stdout
    assert stream.stop().summary["complete"]


def test_a_refusal_names_its_cause(host, fleet):
    _, address = fleet.start()
    ctl = fleet.ctl(address)
    Tracectl(host).text("make-certs", "other", "--client", "alice")
    assert "is from another CA than 'other/ca.crt'" in ctl.refused("status", "--ca", "other/ca.crt")
    assert "may trust another CA" in ctl.refused("status", "--cert", "other/alice.crt",
                                                 "--ca", "tls/ca.crt")
    assert "not made for a client" in ctl.refused("status", "--cert", "tls/server.crt")
    assert "is not the key of" in ctl.refused("status", "--key", "other/alice.key")
    assert "holds no certificate" in ctl.refused("status", "--ca", "tls/ca.key")
    assert "needs your certificate" in Tracectl(host).refused("status", "--host", address)
    error = fleet.ctl(address.replace("127.0.0.1", "localhost")).refused("status")
    assert "not for the name 'localhost'\n  it is for '127.0.0.1'" in error
    expire(host, "alice")
    error = ctl.refused("stream", "hit")
    assert "alice.crt', which expired on" in error and error.count("\n") == 1


def test_a_daemon_whose_certificate_has_expired(host, fleet):
    expire(host, "server")
    _, address = fleet.start()
    assert f"the certificate of {address} expired on" in fleet.ctl(address).refused("status")


def test_a_port_without_a_daemon(fleet):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "the connection was refused" in fleet.ctl(address).refused("status")
        with contextlib.closing(Relay(address)) as relay:
            relay.accepts = False
            assert "did not answer with TLS" in fleet.ctl(relay.address).refused("status")


def test_a_slow_daemon_has_until_the_connect_timeout(host, fleet):
    daemon, address = fleet.start()
    host.freeze(daemon.process)
    with contextlib.closing(Relay(address)) as relay:
        relay.drops = 1  # a failed attempt has tracectl look for the cause, with a short limit
        patient = fleet.ctl(relay.address).spawn("status", "--connect-timeout", "2m")
        for _ in range(2):  # these outlast the default
            assert "did not answer in time" in fleet.ctl(address).refused("status")
        daemon.process.send_signal(signal.SIGCONT)
        result = patient.wait()
    assert (result.status, relay.drops) == (0, 0) and "certificate:alice" in result.stdout, result


def test_no_proxy_is_taken_from_the_environment(fleet):
    _, address = fleet.start()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        names = [f"{kind}_proxy={url}" for kind in ("grpc", "https", "http")]
        fleet.ctl(address, wrapper=["env", "no_proxy=", "no_grpc_proxy=", *names]).text("status")
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_compression(fleet, puppet):
    _, address = fleet.start()
    sizes = []
    for options in [], ["--compress"]:
        with contextlib.closing(Relay(address)) as relay:
            stream = fleet.ctl(relay.address).open("trace", *options, "-p", puppet.pid, HIT,
                                                   "--budget", "off")
            puppet.do("hit", 1, 3000)
            assert stream.stop().values("n") == list(range(1, 3001))
            sizes.append(relay.bytes_from_daemon)
    assert sizes[1] < sizes[0] * 0.7


def test_paths_are_the_remote_machines(host, fleet, puppet):
    _, address = fleet.start()
    ctl = fleet.ctl(address, wrapper=["env", f"PATH={host.folder}:/usr/bin"])
    name = puppet.path.name
    assert "give its absolute path" in ctl.refused("functions", "-x", f"./{name}")
    assert f"no such file, program or library: '{name}'" in ctl.refused("functions", "-x", name)
    assert ctl.text("functions", "-x", name, "-p", puppet.pid, "hit").stdout == "hit\n"


def test_a_bare_name_beside_a_unit_is_not_looked_up_here(host, ctl, puppet):
    here = Tracectl(host, wrapper=["env", f"PATH={host.folder}"])
    here.argv += ctl.argv[1:]
    error = here.text("trace", "--unit", "tracerd-test-none", "--wait", "-x", puppet.path.name,
                      "--duration", "1ms", HIT).stderr
    assert f"no such file, program or library: '{puppet.path.name}'" in error


def test_a_command_only_sets_the_time(fleet, puppet):
    _, address = fleet.start()
    stream = fleet.ctl(address).open("trace", "-x", puppet.path, HIT, "--",
                                     "sh", "-c", "cat; exit 3")
    puppet.do("hit", 1, 2)
    stream.process.close_stdin()
    assert stream.wait(status=3).values("n") == [1, 2]


@pytest.mark.parametrize("words, cause", [
    (["status", "--host", "127.0.0.1"], "is not HOST:PORT"),
    (["status", "--host", "127.0.0.1:65536"], "is not HOST:PORT"),
    (["status", "--host", "::1:7"], "is not HOST:PORT"),
    (["status", "--host", ","], "empty"),
    (["status", "--host", "127.0.0.1:1", "--connect-timeout", "0"], "above zero"),
    (["status", "--host", "127.0.0.1:1", "--connect-timeout", "2h"], "the most is 1h"),
    (["status", "--hosts-file", "/dev/null"], "names no host"),
    (["status", "--hosts-file", "bad"], "bad:2: 'two words'"),
    (["status", "--host", "127.0.0.1:1", "--socket", "s"], "cannot go with"),
    (["script", "-i", "bad", "--host", "127.0.0.1:1"], "takes no --host"),
    (["record", "--host", "127.0.0.1:1,127.0.0.1:2", "--output", "-", "e"], "of its own"),
])
def test_bad_usage(host, words, cause):
    (host.folder / "bad").write_text("# first\ntwo words\n")
    assert cause in Tracectl(host, wrapper=["unshare", "--net"]).refused(*words)


def test_a_user_traces_their_own_command(host):
    config = host.folder / "own.toml"
    config.write_text("[access]\nown_processes = true\n")
    config.chmod(0o644)
    ctl = Tracectl(host, host.start_daemon("--config", config).socket, wrapper=NOBODY)
    program = f"./{host.puppet_path.name}"
    output = ctl.json("trace", "-x", program, "hit n", "--", program, "hit", 1, 3)
    assert output.values("n") == [1, 2, 3] and output.summary["complete"]
    assert ctl.text("functions", "-x", program, "hit").stdout == "hit\n"
    assert ctl.json("status").records[0]["roles"] == ["own_processes"]


def test_a_viewer_can_still_list_their_own_programs_functions(host):
    config = host.folder / "viewer.toml"
    config.write_text('[[access.grant]]\nrole = "viewer"\nusers = ["nobody"]\nprobes = ["hit"]\n')
    config.chmod(0o644)
    named = host.start_daemon("--config", config).socket
    words = ["functions", "-x", host.puppet_path, "hit"]
    assert "role operator" in Tracectl(host, named, wrapper=NOBODY).refused(*words)
    link = f'mkdir /run/tracerd; ln -s {named} /run/tracerd/tracerd.sock; exec "$@"'
    ctl = Tracectl(host, wrapper=[*NO_DEFAULT_DAEMON, "sh", "-ec", link, "sh", *NOBODY])
    assert ctl.json("status").records[0]["roles"] == ["viewer"]
    assert ctl.text(*words).stdout == "hit\n"
