"""Runs the commands of the manual's pages, in their order, in a guest that has what they name."""

import re
import signal

import pytest

from harness.containers import id_of
from harness.manual import PAGES, commands_in
from harness.paths import BIN_DIR
from harness.process import DEADLINE_S, wait_until

# For each of a page's commands, what it prints. A leading ~ marks one that runs until Ctrl-C.
PRINTS = {
    "README.md": ["mid: xxx=1 zzz=4", "env", '~"name":"LC_', "~token="],
    "aggregation.md": ["100 events", r"size\n", r"~app.service +/usr/bin/", "in +tst +10 ",
                       r"duration +2 ", "parse", "duration for unit=web.service", "faults"],
    "calls.md": [r"leaf\(n=3\) = 6", r'~handle\(.*path="/cart"\)', r"leaf\(n=3\) = 6",
                 "vfs_read", r" 177 +176 .* fib ", r'strlen\(.*\) = 5'],
    "counters.md": [r"\d +syscalls:sys_enter_read", "delivered", "~page-faults: ", "not supported",
                    "do_round", r"~[1-9] +mem:config.*\n +[1-9] +mem:optind", "~mem:total_forks"],
    "fleets.md": ["~total=42", "~prod/web-1 ", r"~sys_enter_unlinkat.*prod/web-1"],
    "lines.md": [r" 233 +\d+ +return n;", r"~ 1 +\d+ +int parse", r" 1 +\d+ +int parse"],
    "operations.md": ["tracerd_", "dashboard.crt"],
    "otlp.md": ["~127.0.0.1:7480", "~127.0.0.1:7480"],
    "profiles.md": ["delivered", r"spin +shares", "", "", "~ burn ", "~ burn ", " make ",
                    "~ http_reply ", "fibonacci", "", "fibonacci"],
    "prometheus.md": ["request", "~127.0.0.1:7480"],
    "recorders.md": ["slow", '~buf="/cart"', "now.trc", "slow-", "done: "],
    "recordings.md": ["10 events delivered", "in: xxx=1"],
    "remote.md": ["alice.crt", "alice", r"~(?s)(?=.*web1:7443 [^\n]*exec).*web2:7443 [^\n]*exec"],
    "sched.md": [" victim ", "victim .* migrated", "= victim", r"1000 +600 +400 .* load_msg",
                 " 20 .* update_ledger at faults.c:126"],
    "serve.md": ["~token="],
    "stacks.md": [r"malloc.*\n(.*\n)*.*/usr/bin/ls", "delivered", " burn "],
    "syscalls.md": [r"read\(3</etc/hosts>", r"SYSCALL.*\n.* (newfstatat|read|write)", "delivered",
                    r"= -1 E[A-Z]+"],
    "tracectl.md": ["out: r=104"],
    "values.md": [r'path="/cart" peer=\{port=443\} \S+=8080(.*\n)*.*id=7 r=200'],
    "web.md": ["~token="],
}

# What a page's text says is there already.
BEFORE = {
    "aggregation.md": """tracectl record --output saved.rec 'in=func xxx' -- ./tst
        tracectl add-recorder slow-queries --keep 1h -x server 'handle%return $duration'
        ./server""",
    "calls.md": "strip --strip-debug -o stripped server",
    "counters.md": "seq 20000 >big",
    "profiles.md": "echo 'all:;' >Makefile",
    "sched.md": "tracectl sched --record sched.rec -- ./faults starve",
}

# On emulated CPUs, the overhead guard would pause most of these, and a handshake takes seconds.
CONFIGURATION = """version = 1
keepalive = "2m"
budget = "off"
total_budget = "off"
[[access.grant]]
role = "admin"
certificates = ["alice"]"""

SCRAPE = f"""busybox wget -qO- --header 'X-Prometheus-Scrape-Timeout-Seconds: {DEADLINE_S}' \\
    127.0.0.1:7480/metrics"""

AFTER = {"operations.md": "rm -r /etc/tracerd", "sched.md": "ipcrm -Q 7"}

PROGRAMS = {"tst": ["tst.c", "-O0"], "naps": ["naps.c", "-O0"],
            "faults": ["faults.c", "-O0", "-pthread"],
            "nesting": ["nesting.c", "-O0", "-pthread", "-lm", "-fno-builtin"],
            "shares": ["shares.c", "-O2", "-fomit-frame-pointer"],
            "prog": ["showcase.c", "-O0"], "server": ["showcase.c", "-O0"]}

POD_UID, POD_CONTAINER, SHOP = "00000000-0000-0000-0000-000000000001", id_of("web-1"), id_of("shop")
CGROUPS = {"web": "system.slice/web.service", "app": "system.slice/app.service",
           "shop": f"system.slice/docker-{SHOP}.scope",
           "pod": f"kubepods/pod{POD_UID}/{POD_CONTAINER}"}


class Scene:
    """A daemon, and ./server as process 1234 of whichever unit or container a command names."""

    def __init__(self, guest, page):
        self.guest = guest
        text = page.read_text() + BEFORE.get(page.name, "")
        for name, recipe in PROGRAMS.items():
            if name == "server" or f"./{name}" in text:
                guest.build(*recipe, name=name)
        guest.shell(f"""ip link set lo up; mkdir -p /app; ln -f server /app/server
            printf '127.0.0.1 localhost collector\\n127.0.0.2 web1\\n127.0.0.3 web2\\n' >/etc/hosts
            cd /sys/fs/cgroup; mkdir -p {' '.join(CGROUPS.values())}
            mkdir -p /var/lib/docker/containers/{SHOP} /var/log/pods/prod_web-1_{POD_UID}
            echo '{{"Name":"/shop"}}' >/var/lib/docker/containers/{SHOP}/config.v2.json""")
        guest.run("sh", "-c", 'echo "$0" >tracerd.toml', CONFIGURATION)
        self.daemons = [self.start_daemon("local")]
        self.env = {"PATH": f"{BIN_DIR}:/usr/bin", "TRACECTL_SOCKET": str(self.daemons[0].socket)}
        self.server = guest.spawn("./prog" if page.name == "lines.md" else "./server", "serve")
        self.work(cgroup="web")
        self.run(BEFORE.get(page.name, ""))

    def start_daemon(self, name, *options):
        return self.guest.start_daemon("--config", self.guest.folder / "tracerd.toml", *options,
                                       name=name)

    def run(self, command, status=0):
        return self.guest.run("sh", "-ec", command, env=self.env, status=status)

    def work(self, cgroup):
        self.guest.shell(f"""echo {self.server.pid} >/sys/fs/cgroup/{CGROUPS[cgroup]}/cgroup.procs
            echo $$ >/sys/fs/cgroup/{CGROUPS[cgroup]}/cgroup.procs
            touch scratch; LC_ALL= rm scratch; sleep 0""")
        self.server.write(b"\n")
        self.server.read_line()

    def start_hosts(self):
        self.daemons = [self.start_daemon(host, "--listen", f"{address}:7443")
                        for host, address in (("web1", "127.0.0.2"), ("web2", "127.0.0.3"))]
        self.env = {"PATH": self.env["PATH"], "TRACECTL_CERT": f"{self.guest.folder}/tls/alice.crt"}

    def watch(self, command, cgroup):
        """Has the server work once the command is armed, and then presses Ctrl-C."""
        def streams():
            return [{each["id"] for each in daemon.ctl.json("list-streams").of_type("stream")}
                    for daemon in self.daemons]

        def is_armed():
            if " serve" in command:
                return "7480" in process.so_far().stdout + process.so_far().stderr
            return all(now - then for now, then in zip(streams(), before))
        before = streams()
        process = self.guest.spawn("sh", "-c", f"exec {command}", env=self.env)
        wait_until(lambda: process.status is not None or is_armed(), f"{command} is armed")
        self.work(cgroup)
        if " serve" in command:
            assert "tracerd_up 1" in self.run(SCRAPE).stdout
        process.send_signal(signal.SIGINT)
        result = process.wait()
        assert result.status == 0, result
        return result

    def adapt(self, command):
        """The guest cannot write to /usr, and would take minutes over Go and all headers."""
        command = command.replace(" --host ", f" --connect-timeout {DEADLINE_S} --host ", 1)
        command = re.sub(r"(/usr)?/bin/(web|app)\b", "./server", command)
        command = re.sub(r" && go tool .*| &$| --duration 10s", "", command)
        command = re.sub(r"(include[ /]linux)", r"\1/can", command)
        return command.replace("1234", str(self.server.pid))

    def close(self):
        self.server.close_stdin()
        self.server.wait()
        self.guest.shell(f"""rm -r /app /etc/hosts /var/lib/docker/containers/{SHOP} \\
                /var/log/pods/prod_web-1_{POD_UID}
            cd /sys/fs/cgroup; rmdir {' '.join(CGROUPS.values())} kubepods/pod{POD_UID}""")


WITH_COMMANDS = [page for page in PAGES
                 if page.name != "cookbook.md" and commands_in(page.read_text())]


@pytest.fixture(params=WITH_COMMANDS, ids=lambda page: page.name)
def page(request):
    return request.param


@pytest.fixture
def scene(guest_6_1, page):
    scene = Scene(guest_6_1, page)
    yield scene
    scene.close()


def test_each_command_prints_what_it_should(scene, page):
    for shown, wanted in zip(commands_in(page.read_text()), PRINTS[page.name], strict=True):
        command = scene.adapt(shown)
        if wanted.startswith("~"):
            cgroup = "shop" if "shop" in command else "pod" if "prod/" in command else "app"
            result = scene.watch(command, cgroup)
        else:
            result = scene.run(command, status=125 if "cycles:u" in command else 0)
        printed = result.stdout + result.stderr
        if saved := re.search(r"--output (\S+)", command):
            assert scene.run(f"find {saved[1]} -type f -size +0").stdout, result
        assert re.search(wanted.removeprefix("~"), printed), result
        if "add-metric" in command or "add-recorder" in command:
            scene.work("app" if "--unit app" in command else "web")
        if "make-certs tls" in command:
            scene.start_hosts()
    scene.run(AFTER.get(page.name, ""))
