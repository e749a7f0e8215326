"""What the installed service can still do with its few capabilities, and what it cannot."""

from harness.compiler import compile_cached
from harness.process import wait_until
from harness.puppet import HIT


def test_programs_are_probed_wherever_they_are(service):
    puppet, folder = service.puppet_path, service.folder
    service.shell(f"""
        mkdir -p /home/alice hidden root/usr root/app mounted-later
        mount -t tmpfs tmpfs mounted-later
        for each in /home/alice hidden root/app mounted-later; do cp {puppet} $each; done
        for each in bin lib lib64; do ln -s usr/$each root/$each; done
        chown -R 1000 /home/alice; chmod -R go= /home/alice""")
    on_the_host = {"tmp": puppet, "home": "/home/alice/puppet",
                   "late": folder / "mounted-later/puppet"}
    try:
        for name, path in on_the_host.items():
            out = service.ctl.json("trace", "-x", path, HIT, "--", path, "hit", 1, 2)
            assert out.values("n") == [1, 2], name
    finally:
        service.shell("umount --lazy mounted-later; rm -r /home/alice")

    private = service.start_unit("private", "/var/tmp/own/puppet", "PrivateTmp=yes",
                                 f"BindPaths={folder}/hidden:/var/tmp/own")
    container = service.start_unit("container", "/app/puppet", f"RootDirectory={folder}/root",
                                   "BindReadOnlyPaths=/usr", "BindPaths=/run", "PrivateUsers=yes")
    service.shell("rm root/app/puppet")  # it is then only in /proc/PID/map_files
    for unit in (private, container):
        stream = service.ctl.open("trace", "-p", unit.pid, "--with", "exe", HIT)
        unit.do("hit 3 2")
        out = stream.stop()
        assert out.values("n") == [3, 4], unit.name
        assert "/puppet" in out.events[0]["exe"]


def test_the_writer_of_another_users_file_is_held_by_a_lease(service):
    program = service.puppet_path
    service.run("chown", "1000", program)
    stream = service.ctl.open("trace", "-x", program, HIT)
    inode = service.shell(f"stat -c %i {program}").strip()
    assert [line for line in service.read("/proc/locks").splitlines()
            if "LEASE" in line and f":{inode} " in line]
    service.run("cp", compile_cached("puppet.c", ["-O1", "-fno-inline", "-pthread"]), program)
    stream.next("notice", code="resolved_again")
    service.run(program, "hit", 7, 1)
    assert stream.stop().values("n") == [7]


def test_the_kernel_is_traced_and_no_feature_is_lost(service):
    out = service.ctl.json("trace", "rd=vfs_read count", "syscalls:sys_enter_read",
                           "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=7771", "count=2")
    assert out.values("count", "rd").count(7771) == 2
    assert out.values("count", "syscalls:sys_enter_read").count(7771) == 2
    [status] = service.ctl.json("status").records
    assert {name for name, has in status["features"].items() if not has} <= {"stable_inheritance"}


def test_the_daemon_is_confined(service_6_1):
    service, pid = service_6_1, service_6_1.show("MainPID")
    status = dict(line.split(":\t") for line in service.read(f"/proc/{pid}/status").splitlines())
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    # CHOWN, DAC_READ_SEARCH, KILL, SETGID, SETUID, SYS_PTRACE, SYS_ADMIN, LEASE and SYSLOG
    assert int(status["CapEff"], 16) == sum(1 << bit for bit in (0, 2, 5, 6, 7, 19, 21, 28, 34))
    writable = service.shell(
        "for each in /etc /usr/bin /home /tmp /var/lib /var/lib/tracerd /run /run/tracerd "
        "/sys/kernel /sys/fs/cgroup /sys/kernel/tracing /proc/sys/kernel/panic; do "
        f"if test -w /proc/{pid}/root$each; then echo $each; fi; done")
    assert writable.split() == ["/var/lib/tracerd", "/run/tracerd", "/sys/kernel/tracing"]


def test_a_vmlinux_is_read_under_the_cap_and_a_breach_ends_only_the_worker(service_6_1):
    service, ctl, pid = service_6_1, service_6_1.ctl, service_6_1.show("MainPID")
    cgroup = "/sys/fs/cgroup/system.slice/tracerd.service"
    assert int(service.read(f"{cgroup}/memory.max")) == 2 << 30
    out = ctl.json("vars", "-k", service.kernel.vmlinux, "vfs_read")
    assert "count" in out.stdout
    assert "oom_kill 0\n" in service.read(f"{cgroup}/memory.events")

    # A cap that a guest reaches quickly.
    glutton = service.build("glutton.c", "-Wl,--compress-debug-sections=zlib")
    service.shell(f"echo 100M >{cgroup}/memory.max")
    try:
        assert "symbol worker" in ctl.refused("add-probe", "-x", glutton, "main argc")
    finally:
        service.shell(f"echo 2G >{cgroup}/memory.max")
    assert "oom_kill 0\n" not in service.read(f"{cgroup}/memory.events")
    puppet = service.puppet_path
    assert ctl.json("trace", HIT, "--", puppet, "hit", 1, 1).values("n") == [1]
    assert (service.show("MainPID"), service.show("SubState")) == (pid, "running")


def test_the_example_drop_in_lets_debug_data_be_downloaded(service_6_1):
    service = service_6_1
    program = service.build("tst.c", "-Wl,--build-id=0x" + "ab" * 20)
    stripped = service.build("tst.c", "-Wl,--build-id=0x" + "ab" * 20, "-s", name="stripped")
    served = f"served/buildid/{'ab' * 20}"
    service.shell(f"mkdir -p {served}; mv {program} {served}/debuginfo")
    service.spawn("busybox", "httpd", "-f", "-p", "127.0.0.1:8002", "-h", "served")
    wait_until(lambda: ":1F42 " in service.read("/proc/net/tcp"), "the server listens")
    example = service.read("/usr/share/doc/tracerd/examples/debuginfod.conf")
    service.override(example.replace("https://debuginfod.example.org", "http://127.0.0.1:8002"))
    assert service.ctl.json("trace", "func xxx", "--", stripped).values("xxx")[:2] == [1, 2]
