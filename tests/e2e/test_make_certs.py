"""tracectl make-certs, checked by the openssl program."""

import pytest

from harness.tracectl import Tracectl


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_certificates_serve_their_purpose_alone(host):
    Tracectl(host).text("make-certs", "a/tls", "--server", "web.test", "::1", "--client", "alice",
                        "bob", "--server", "127.0.0.1", "--days", 2)
    tls = host.folder / "a/tls"
    assert {path.name: path.stat().st_mode & 0o777 for path in tls.iterdir()} == {
        f"{name}.{suffix}": mode for name in ("ca", "server", "alice", "bob")
        for suffix, mode in (("crt", 0o644), ("key", 0o600))}

    def verifies(name, *how):
        return host.run("openssl", "verify", "-x509_strict", "-CAfile", tls / "ca.crt", *how,
                        tls / f"{name}.crt", status=None).status == 0

    assert verifies("server", "-purpose", "sslserver", "-verify_hostname", "web.test")
    assert verifies("server", "-verify_ip", "::1") and verifies("server", "-verify_ip", "127.0.0.1")
    assert verifies("bob", "-purpose", "sslclient")
    assert not verifies("server", "-purpose", "sslclient")
    assert not verifies("bob", "-purpose", "sslserver")
    assert [host.run("openssl", "x509", "-in", tls / "bob.crt", "-checkend", days * 86400,
                     status=None).status for days in (1, 3)] == [0, 1]


def test_the_ca_is_kept_and_nothing_is_overwritten_unasked(host):
    ctl, tls = Tracectl(host), host.folder / "tls"
    ctl.text("make-certs", tls, "--client", "alice")
    before = contents(tls)
    assert "alice.crt' exists" in ctl.refused("make-certs", tls, "--client", "bob,alice")
    assert contents(tls) == before
    written = ctl.json("make-certs", tls, "--client", "alice", "--replace").records
    assert [record["key"] for record in written] == [f"{tls}/alice.key"]
    assert {name for name, data in contents(tls).items() if data != before[name]} == {
        "alice.crt", "alice.key"}
    host.run("openssl", "verify", "-CAfile", tls / "ca.crt", tls / "alice.crt")

    (tls / "ca.key").write_bytes(before["alice.key"])
    assert "belongs to another" in ctl.refused("make-certs", tls, "--client", "bob")
    (tls / "ca.key").unlink()
    assert "ca.key" in ctl.refused("make-certs", tls, "--client", "bob", "--replace")


@pytest.mark.parametrize("words, cause", [
    ([], "needs --server or --client"),
    (["--client", "../x"], "is not a name"),
    (["--client", "ca"], "another certificate's files"),
    (["--server", "web:7000"], "without a port"),
    (["--client", "a", "--days", "0"], "number of days"),
])
def test_bad_input_writes_nothing(host, words, cause):
    assert cause in Tracectl(host).refused("make-certs", "tls", *words)
    assert not (host.folder / "tls").exists()
