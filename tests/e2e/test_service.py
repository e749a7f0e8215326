"""The installed package under systemd, from its installation to its purge."""

import re

from guest.service import ServiceBench
from harness.process import wait_until
from harness.puppet import HIT

ERROR, WARNING, INFO = 3, 4, 6

PROBE_FILE = "/etc/tracerd/probes.d/reads.toml"
READS = '[[probe]]\nspec = "reads=vfs_read count"\n'


def probe_names(service):
    return sorted(probe["name"] for probe in service.ctl.json("list-probes").of_type("probe"))


def test_a_client_starts_the_daemon(service_6_1):
    service = service_6_1
    assert (service.show("UnitFileState"), service.show("SubState")) == ("enabled", "running")
    service.ctl.text("add-probe", "-x", service.puppet_path, HIT)
    service.run("systemctl", "stop", "tracerd.service")
    assert (service.show("MainPID"), service.show("Result")) == ("0", "success")
    assert service.definitions() == []
    [status] = service.ctl.json("status").records
    assert (service.show("MainPID"), service.show("SubState")) == (str(status["pid"]), "running")
    assert service.show("StatusText")


def test_another_service_is_traced_across_its_restart(service):
    ctl, program = service.ctl, service.puppet_path
    app, bystander = (service.start_unit(name, program, "ProtectSystem=strict")
                      for name in ("app", "bystander"))
    ctl.text("add-probe", "-x", program, HIT)
    ctl.text("add-probe", "rd=vfs_read count")
    stream = ctl.open("stream", "--budget", "off", "--unit", "app", "hit", "rd")
    bystander.do("hit 8 1 read 7770")
    app.do("hit 1 2 read 7771")
    before = app.pid
    service.run("systemctl", "restart", "app")
    waiting = {"hit", "rd"}
    while waiting:
        if "to" in (gap := stream.next("gap")):
            waiting.discard(gap["probe"])
    app.do("hit 3 2 read 7772")
    bystander.do("hit 9 1 read 7773")
    out = stream.stop()
    ctl.text("remove-probe", "*")
    assert out.values("n", "hit") == [1, 2, 3, 4]
    assert [size for size in out.values("count", "rd") if 7770 <= size <= 7773] == [7771, 7772]
    assert {event["pid"] for event in out.events if event["probe"] == "hit"} == {before, app.pid}


def test_a_reload_is_waited_for_and_a_bad_one_changes_nothing(service_6_1):
    service, pid = service_6_1, service_6_1.show("MainPID")
    service.write(PROBE_FILE, READS)
    try:
        service.run("systemctl", "reload", "tracerd")
        assert probe_names(service) == ["reads"]
        service.write(PROBE_FILE, READS.replace("spec", "spce"))
        assert service.run("systemctl", "reload", "tracerd", status=None).status != 0
        assert probe_names(service) == ["reads"]
        assert any(level <= WARNING and "reads.toml:2" in text for level, text in service.journal())
    finally:
        service.run("rm", PROBE_FILE)
    service.shell(f"kill -HUP {pid}")
    wait_until(lambda: probe_names(service) == [], "SIGHUP reloads")
    wait_until(lambda: service.show("SubState") == "running", "the reload has ended")
    assert service.show("MainPID") == pid


def test_persistent_probes_come_back_after_sigkill_an_upgrade_and_a_power_cut(service_6_1):
    service, server = service_6_1, service_6_1.server
    service.shell(f"cp {service.puppet_path} /var/tmp/puppet; sync")
    service.ctl.text("add-probe", "--persist", "-x", "/var/tmp/puppet", HIT)
    service.ctl.text("add-probe", "passing=vfs_write")
    [old] = service.ctl.json("status").records
    service.shell(f"kill -KILL {old['pid']}")
    service.await_daemon_after(str(old["pid"]))
    assert probe_names(service) == ["hit"]
    assert service.definitions(old["tracefs_group"]) == []

    pid = service.show("MainPID")
    server.install()
    assert service.show("MainPID") not in (pid, "0")

    service.shell("sync")  # what dpkg wrote, but not the probe that follows
    service.ctl.text("add-probe", "--persist", "rd=vfs_read count")
    server.cut_power_and_boot()
    service = ServiceBench(server)
    try:
        service.await_daemon_after("0")
        assert probe_names(service) == ["hit", "rd"]
        out = service.ctl.json("stream", "hit", "rd", "--",
                               "/var/tmp/puppet", "hit", 1, 2, "read", 7771)
        assert out.values("n", "hit") == [1, 2] and 7771 in out.values("count", "rd")
        service.ctl.text("remove-probe", "*")
    finally:
        service.run("rm", "/var/tmp/puppet")
        service.close()


def test_the_watchdog_replaces_a_daemon_that_hangs(service_6_1):
    service = service_6_1
    service.override("[Service]\nWatchdogSec=20s\nLimitCORE=0\n")
    pid, first = service.show("MainPID"), service.show("WatchdogTimestampMonotonic")
    wait_until(lambda: int(service.show("WatchdogTimestampMonotonic")) > int(first) + 20_000_000,
               "pings have kept it alive for longer than the watchdog's time")
    assert service.show("MainPID") == pid
    service.shell(f"kill -STOP {pid}")
    wait_until(lambda: any("Watchdog timeout" in text for _, text in service.journal()),
               "the watchdog fires")
    service.shell(f"kill -CONT {pid} || true")  # a stopped process cannot act on SIGABRT
    service.await_daemon_after(pid)


def test_a_failed_start_is_in_the_journal_with_the_level_of_each_line(service_6_1):
    service = service_6_1
    service.write(PROBE_FILE, READS.replace("spec", "spce"))
    try:
        assert service.run("systemctl", "restart", "tracerd", status=None).status != 0
        assert (service.show("ActiveState"), service.show("MainPID")) == ("failed", "0")
        service.ctl.refused("list-probes")  # wakes it, and is not left waiting
        wait_until(lambda: service.show("ActiveState") == "failed", "it is not tried again")
    finally:
        service.run("rm", PROBE_FILE)
    service.run("systemctl", "start", "tracerd")
    entries = service.journal()
    last = max(i for i, (_, text) in enumerate(entries) if "reads.toml:2" in text)
    assert [level for level, _ in entries[last:last + 2]] == [ERROR, ERROR]
    assert "did you mean 'spec'" in entries[last + 1][1]
    assert any(level == INFO and re.match(r"tracerd \S+ is listening", text)
               for level, text in entries[last:])


def test_the_group_may_use_the_socket_and_others_may_not(service_6_1):
    service = service_6_1
    assert service.shell("stat -c '%U:%G %a' /run/tracerd/tracerd.sock") == "root:tracerd 660\n"
    alice = ["setpriv", "--reuid=alice", "--regid=alice"]
    member = service.ctl_of(*alice, "--groups=tracerd")
    assert member.json("trace", HIT, "--", service.puppet_path, "hit", 1, 2).values("n") == [1, 2]
    assert "tracerd.sock" in service.ctl_of(*alice, "--clear-groups").refused("status")


def test_a_remote_client_and_a_user_without_a_role(service_6_1):
    service, tls, socket = service_6_1, "/etc/tracerd/tls", "/run/tracerd/tracerd.sock"
    nobody = service.ctl_of("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    service.run("tracectl", "make-certs", tls, "--server", "127.0.0.1", "--client", "afar")
    service.write(PROBE_FILE, 'listen = "127.0.0.1:7420"\nkeepalive = "2m"\n'
                              '[access]\nown_processes = true\n'
                              '[[access.grant]]\nrole = "operator"\ncertificates = "afar"\n')
    try:
        service.run("systemctl", "restart", "tracerd")
        service.run("tracectl", "--host", "127.0.0.1:7420", "--ca", f"{tls}/ca.crt",
                    "--cert", f"{tls}/afar.crt", "--key", f"{tls}/afar.key",
                    "--connect-timeout", "2m",
                    "add-probe", "-x", service.puppet_path, HIT)
        assert probe_names(service) == ["hit"]
        assert "certificate:afar" in service.read("/var/lib/tracerd/audit.log")
        assert service.shell(f"stat -c %a /run/tracerd {socket}") == "755\n666\n"
        out = nobody.json("trace", "-x", service.puppet_path, HIT, "--",
                          service.puppet_path, "hit", 1, 2)
        assert out.values("square") == [1, 4]
    finally:
        service.run("rm", "-r", PROBE_FILE, tls)
        service.run("systemctl", "restart", "tracerd")
    assert service.shell(f"stat -c %a {socket}") == "660\n"


def test_a_purge_leaves_no_trace(service_6_1):
    service, server = service_6_1, service_6_1.server
    service.write(PROBE_FILE, READS)
    service.ctl.text("reload")
    service.ctl.text("add-probe", "--persist", "-x", service.puppet_path, HIT)
    stream = service.ctl.open("stream", "hit")
    server.installed = False
    service.run("dpkg", "--remove", "tracerd")
    assert stream.wait(status=None).summary
    assert service.definitions() == []
    service.shell(f"test -f {PROBE_FILE}; test -f /etc/tracerd/tracerd.toml;"
                  'test "$(ls /var/lib/tracerd)"')
    service.run("dpkg", "--purge", "tracerd")

    assert service.run("pgrep", "tracerd", status=1).stdout == ""
    assert service.shell("systemctl list-units --all --no-legend 'tracerd*'") == ""
    assert "tracerd" not in service.shell("cat /etc/group /var/lib/dpkg/status")
    files = server.files()
    assert [each for each in files if re.search("tracerd(?!-tests)|tracectl", each)] == []
    # dpkg, systemd and the tools for groups keep these for every package.
    shared = r"d:|\w:(/run/systemd/|/var/lib/dpkg/|/etc/(\.pwd\.lock|group-|gshadow-?)$)"
    assert [each for each in files ^ server.files_before if not re.match(shared, each)] == []
