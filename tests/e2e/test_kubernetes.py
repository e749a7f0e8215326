"""The manifests of deploy/kubernetes: on a real API server, and their commands in a guest."""

import json
import signal
import socket

import pytest
import yaml

from harness.containers import start_in_pod
from harness.paths import BIN_DIR, ROOT
from harness.process import wait_until
from harness.tools import tool

MANIFESTS = ROOT / "deploy/kubernetes"
POD = yaml.safe_load((MANIFESTS / "daemonset.yaml").read_text())["spec"]["template"]
COMMANDS = {container["name"]: container["command"] for container in POD["spec"]["containers"]}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def kubectl(host):
    store, peers, port = (f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}",
                          free_port())
    host.shell("openssl genrsa -out account.key 2048; echo secret,admin,1,system:masters >tokens")
    host.spawn(tool("etcd"), "--listen-client-urls", store, "--advertise-client-urls", store,
               "--listen-peer-urls", peers)
    server = host.spawn(
        tool("kube-apiserver"), "--etcd-servers", store, "--bind-address=127.0.0.1",
        f"--secure-port={port}", "--advertise-address=127.0.0.1", "--cert-dir=certificates",
        "--endpoint-reconciler-type=none", "--token-auth-file=tokens", "--allow-privileged",
        "--service-account-issuer=test", "--service-account-key-file=account.key",
        "--service-account-signing-key-file=account.key",
        "--disable-admission-plugins=ServiceAccount")

    def run(*words, status=0):
        assert server.status is None, server.so_far()
        return host.run(tool("kubectl"), f"--server=https://127.0.0.1:{port}", "--token=secret",
                        "--certificate-authority=certificates/apiserver.crt", *words, status=status,
                        env={"HOME": str(host.folder), "KUBECONFIG": "/dev/null"})
    wait_until(lambda: run("get", "--raw=/readyz", status=None).status == 0, "the server is ready")
    return run


def test_an_api_server_takes_the_manifests_and_admits_their_pod(host, kubectl):
    applied = kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", MANIFESTS)
    assert sorted(applied.stdout.split()[::2]) == [
        "configmap/tracerd", "daemonset.apps/tracerd", "namespace/tracerd"]
    stored = json.loads(kubectl("get", "-n", "tracerd", "daemonset/tracerd", "-o", "json").stdout)
    spec = stored["spec"]["template"]["spec"]
    assert {each["image"] for each in spec["containers"]} == {"registry.example.com/tracerd:0.1.0"}
    (host.folder / "pod.json").write_text(json.dumps(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "one"}, "spec": spec}))
    kubectl("create", "-n", "tracerd", "--dry-run=server", "-f", "pod.json")


def project(guest, version, files):
    """Writes a ConfigMap's files as the kubelet does."""
    folder = "/etc/tracerd/probes.d"
    guest.run("mkdir", "-p", f"{folder}/..{version}")
    for name, text in files.items():
        guest.run("sh", "-c", 'printf %s "$1" >"$0"', f"{folder}/..{version}/{name}", text)
    guest.shell(f"cd {folder}; ln -s ..{version} ..new; mv -T ..new ..data; ln -sf ..data/* .")


def test_the_pods_commands_serve_the_config_maps_metrics(guest_6_1):
    guest = guest_6_1
    guest.run("modprobe", "-d", guest.kernel.root, "overlay")
    guest.shell("ip link set lo up; mkdir -p /run/tracerd")
    files = yaml.safe_load((MANIFESTS / "config.yaml").read_text())["data"]
    project(guest, 1, files)
    path = {"PATH": f"{BIN_DIR}:/usr/bin"}
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    processes = [guest.spawn("env", *COMMANDS["tracerd"], env=path),
                 guest.spawn("env", *COMMANDS["reload"], env=path),
                 guest.spawn(*nobody, *COMMANDS["metrics"], env=path)]

    def scrape():
        return guest.run("busybox", "wget", "-qO-", "http://127.0.0.1:7480/metrics",
                         status=None).stdout
    try:
        wait_until(lambda: "tracerd_up 1" in scrape(), "the daemon is scraped")
        container = start_in_pod(guest, "prod/web-a", 1)
        project(guest, 2, files | {"steps.toml": """[[metric]]
            name = "steps"
            file = "/opt/app"
            events = ["step"]
            pods = ["prod/*"]
            by = ["pod"]
            """})
        wait_until(lambda: container.call(0) is not None
                   and 'steps_total{pod="prod/web-a"}' in scrape(), "the new metric counts")
        container.remove()
    finally:
        for process in reversed(processes):
            process.send_signal(signal.SIGTERM)
            print(process.wait())
        guest.shell("rm -r /etc/tracerd /run/tracerd /var/lib/tracerd")
