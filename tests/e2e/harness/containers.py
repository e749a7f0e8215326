"""Containers as the daemon sees them: a cgroup, a root, and the files that an engine keeps."""

import hashlib
import json
import uuid

from harness.bench import Bench
from harness.compiler import compile_cached
from harness.process import wait_until
from harness.tracectl import Stream

PROGRAM = "/opt/app"


class Container:
    """programs/versioned.c in a cgroup, under a root that is an overlay on its image."""

    def __init__(self, guest: Bench, name: str, version: int, cgroup: str = "") -> None:
        self.guest = guest
        self.cgroup = "/sys/fs/cgroup/" + (cgroup or f"machine.slice/{name}.scope")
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

    def call(self, n: int) -> int:
        self.process.write(f"{n}\n".encode())
        return int(self.process.read_line())

    def remove(self) -> None:
        self.process.close_stdin()
        self.process.wait()
        self.guest.run("rmdir", self.cgroup)


def await_coverage(stream: Stream, container: Container) -> None:
    def is_seen() -> bool:
        container.call(0)
        return f'"pid":{container.process.pid},' in stream.process.so_far().stdout
    wait_until(is_seen, "the new container is traced")


def id_of(seed: str) -> str:
    return hashlib.sha256(seed.encode()).hexdigest()


def start_in_docker(guest: Bench, name: str, version: int) -> Container:
    """Its id is id_of(f"{name}{version}")."""
    identity = id_of(f"{name}{version}")
    folder = f"/var/lib/docker/containers/{identity}"
    config = json.dumps({"ID": identity, "Config": {"Name": "other"}, "Name": f"/{name}"})
    guest.shell(f"mkdir -p {folder}; echo '{config}' >{folder}/config.v2.json")
    return Container(guest, f"{name}{version}", version, f"system.slice/docker-{identity}.scope")


def start_in_pod(guest: Bench, pod: str, version: int, systemd: bool = True) -> Container:
    """The container `app` of the pod NAMESPACE/NAME, with the id id_of(pod). The cgroups are there
    before their names, as with the kubelet."""
    namespace, name = pod.split("/")
    identity, uid = id_of(pod), str(uuid.uuid5(uuid.NAMESPACE_URL, pod))
    cgroup = (f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod"
              f"{uid.replace('-', '_')}.slice/cri-containerd-{identity}.scope"
              if systemd else f"kubepods/besteffort/pod{uid}/{identity}")
    container = Container(guest, f"{namespace}-{name}", version, cgroup)
    guest.shell(f"""mkdir -p /var/log/pods/{namespace}_{name}_{uid} /var/log/containers
                    touch /var/log/containers/{name}_{namespace}_app-{identity}.log""")
    return container
