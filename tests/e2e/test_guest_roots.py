"""Targets of cgroups that come and go, each with a root of its own."""

from harness.compiler import compile_cached
from harness.process import wait_until

PROGRAM = "/opt/app"


class Container:
    """programs/versioned.c in a cgroup, under a root that is an overlay on its image."""

    def __init__(self, guest, name, version):
        self.guest = guest
        self.cgroup = f"/sys/fs/cgroup/machine.slice/{name}.scope"
        image, own = guest.folder / f"image{version}", guest.folder / name
        built = compile_cached("versioned.c", [f"-DVERSION={version}", "-static"])
        guest.shell(f"""mkdir -p {image}/opt {own}/root {own}/upper {own}/work {self.cgroup}
                        test -e {image}{PROGRAM} || cp {built} {image}{PROGRAM}""")
        self.process = guest.spawn("unshare", "--mount", "sh", "-ec", f"""
            cd {own}
            mount -t overlay -o lowerdir={image},upperdir=upper,workdir=work overlay root
            echo $$ >{self.cgroup}/cgroup.procs
            exec chroot {own}/root {PROGRAM}""")
        self.call(0)

    def call(self, n):
        self.process.write(f"{n}\n".encode())
        return int(self.process.read_line())

    def remove(self):
        self.process.close_stdin()
        self.process.wait()
        self.guest.run("rmdir", self.cgroup)


def await_coverage(stream, container):
    def is_seen():
        container.call(0)
        return f'"pid":{container.process.pid},' in stream.process.so_far().stdout
    wait_until(is_seen, "the new container is traced")


def test_each_container_is_probed_in_its_own_file(guest):
    guest.run("modprobe", "-d", guest.kernel.root, "overlay")
    daemon = guest.start_daemon()
    first, twin, stranger = (Container(guest, name, 1) for name in ("web-1", "web-2", "db"))
    stream = daemon.ctl.open("trace", "--unit", "web-*.scope", "-x", PROGRAM,
                             "step value=job->value")
    idle = {first.call(0)}
    printed = [first.call(1), twin.call(2)]
    stranger.call(3)
    first.remove()
    later = Container(guest, "web-3", 2)
    idle.add(later.call(0))
    await_coverage(stream, later)
    printed += [later.call(4), twin.call(5)]
    out = stream.stop()
    assert [value for value in out.values("value") if value not in idle] == printed
    assert "cgroup_created" in {gap["reason"] for gap in out.of_type("gap")}
    for container in twin, later, stranger:
        container.remove()


def test_a_target_and_a_file_that_do_not_exist_yet(guest):
    guest.run("modprobe", "-d", guest.kernel.root, "overlay")
    ctl = guest.start_daemon().ctl
    ctl.text("add-probe", "--persist", "-x", PROGRAM, "step value=job->value")
    assert "--wait" in ctl.refused("stream", "--unit", "soon.scope", "step")
    streams = [ctl.open("stream", *target, "step") for target in (
        ["--unit", "soon.scope", "--wait"], ["--cgroup", "machine.slice/so*"])]
    container = Container(guest, "soon", 3)
    for stream in streams:
        await_coverage(stream, container)
    value = container.call(9)
    for stream in streams:
        out = stream.stop()
        assert out.values("value").count(value) == 1
        assert "no_match" in {notice["code"] for notice in out.of_type("notice")}
    container.remove()
