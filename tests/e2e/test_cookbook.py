"""Runs each command of docs/cookbook.md as it is written, on the fault that it is to find."""

import re
import signal

import pytest

from harness.manual import recipe
from harness.paths import BIN_DIR
from harness.process import wait_until
from values.packages import unpacked

NGINX_CONFIGURATION = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off; client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {
    listen 127.0.0.1:8080;
    location /well { return 200; }
    location /shop { proxy_pass http://unix:/run/shop.sock; }
  }
}"""


class Operator:
    """A shell on a machine that has a daemon and ./prog."""

    def __init__(self, machine):
        self.machine = machine
        # On a busy or emulated machine, the overhead guard could pause a probe over its one hit.
        machine.shell("""printf '%s\\n' 'version = 1' 'budget = "off"' >tracerd.toml""")
        self.daemon = machine.start_daemon("--config", machine.folder / "tracerd.toml")
        self.env = {"PATH": f"{BIN_DIR}:/usr/bin", "TRACECTL_SOCKET": str(self.daemon.socket)}
        machine.build("manual.c", "-O0", "-pthread", name="prog")

    def run(self, command):
        return self.machine.run("sh", "-c", command, env=self.env).stdout

    def watch(self, command, cause):
        """What the command prints if `cause` runs once it is armed, and Ctrl-C follows."""
        def streams():
            return {each["id"] for each in self.daemon.ctl.json("list-streams").of_type("stream")}
        before = streams()
        process = self.machine.spawn("sh", "-c", f"exec {command}", env=self.env)
        wait_until(lambda: process.status is not None or streams() - before, "it is armed")
        self.machine.shell(cause)
        wait_until(lambda: process.status is not None or process.so_far().stdout, "it prints")
        process.send_signal(signal.SIGINT)
        result = process.wait()
        assert result.status == 0, result
        return result.stdout

    def start_unit(self, unit, command):
        cgroup = f"/sys/fs/cgroup/system.slice/{unit}.service"
        return self.machine.spawn(
            "sh", "-ec", f"mkdir -p {cgroup}; echo $$ >{cgroup}/cgroup.procs; exec {command}")


@pytest.fixture
def here(host):
    return Operator(host)


@pytest.fixture
def there(guest_6_1):
    return Operator(guest_6_1)


def test_who_deleted_this_file(there):
    live, record, replay = recipe("Who deleted")
    there.run(record)
    there.machine.shell("mkdir -p /srv/data; touch /srv/data/orders.db other")
    (line,) = there.watch(live, "rm other; cd /srv/data; rm orders.db; true").splitlines()
    assert 'unlinkat(AT_FDCWD</srv/data>, "orders.db", 0) = 0' in line
    assert 'uid=0' in line and 'cmdline=["rm","orders.db"]' in line
    assert 'cmdline=["rm","orders.db"]' in there.run(f"{replay} --count 2")


def test_who_killed_my_process(there):
    victim = there.machine.spawn("sleep", "1000")
    shown = there.watch(*recipe("Who killed"), f"/bin/kill -9 {victim.pid}")
    assert re.search(rf'sig=9 .*pid={victim.pid} .*cmdline=\["/bin/kill","-9"', shown)


def test_why_nginx_answers_502(there):
    program = unpacked("nginx") / "usr/sbin/nginx"
    there.machine.run("sh", "-c", 'ip link set lo up; echo "$0" >nginx.conf', NGINX_CONFIGURATION)
    there.start_unit("nginx", f"{program} -e stderr -p $PWD -c nginx.conf")
    fetch = "busybox wget -qO- http://127.0.0.1:8080"
    wait_until(lambda: there.machine.run(*f"{fetch}/well".split(), status=None).status == 0,
               "nginx answers")
    requests, connections = recipe("Why does Debian's nginx")
    shown = there.watch(requests.replace("/usr/sbin/nginx", str(program)),
                        f"{fetch}/well; ! {fetch}/shop")
    assert shown.count("status=") == shown.count("status=502") == 1
    assert "ngx_http_core_run_phases" in shown and " main " in shown
    assert re.search(r"connect\(.*/run/shop.sock.* = -1 ENOENT",
                     there.watch(connections, f"! {fetch}/shop"))


def test_postgresql_query_latency(host, there):
    root = unpacked("postgresql-15")
    programs = there.machine.folder / "usr/lib/postgresql/15/bin"
    nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    # The files are where that user can read them. The guest would take minutes over initdb.
    host.shell(f"""cp -r {root}/usr .; test -d {root}/data && exit; install -d -o 65534 data
        {nobody} usr/lib/postgresql/15/bin/initdb --no-sync --wal-segsize=1 data; mv data {root}""")
    there.machine.shell(f"""mkdir -p {programs} usr/share/postgresql/15 {programs}/../lib
        cp {root}/usr/lib/postgresql/15/bin/postgres {programs}
        cp -r {root}/usr/share/postgresql/15/timezonesets usr/share/postgresql/15
        cp -a {root}/data .""")
    server = there.start_unit("postgresql@15-main",
                              f"{nobody} {programs}/postgres --single -F -D data "
                              "-c dynamic_shared_memory_type=mmap postgres")

    def query(text):
        server.write(f"select {text}, 'done' || 1;\n".encode())
        while b"done1" not in server.read_line():
            pass
    query("1")
    add, show = recipe("PostgreSQL's")
    there.run(add.replace("/usr/lib/postgresql/15/bin", str(programs)))
    for text in "1", "pg_sleep(0.3)", "2":
        query(text)

    def durations():
        (metric,) = there.daemon.ctl.json("show-metrics").of_type("metric")
        return metric["values"]["series"][0]["values"]["duration"]
    wait_until(lambda: durations()["count"] == 3, "the last query has returned")
    assert durations()["max"] >= 300e6 and "pg_query" in there.run(show)


def test_which_request_was_slow(here):
    add, look, fetch, read = recipe("Which request")
    here.run(add)
    server = here.machine.spawn("./prog", "serve")
    for path in "/", "/export", "/cart":
        server.write(f"GET {path}\n".encode())
        server.read_line()
    listed = wait_until(lambda: re.search(r"slow-\S+", here.run(look)), "the snapshot is listed")
    here.run(fetch.replace("ID", listed[0]))
    assert re.findall(r'request="(.*)"', here.run(read)) == ["GET /export"]


def test_which_configuration_file(here):
    assert '"/etc/prog/prog.conf", O_RDONLY) = -1 ENOENT' in here.run(*recipe("Which config"))


def test_where_the_cpu_time_goes(here):
    report = "".join(map(here.run, recipe("Where does")))
    assert re.search(r"SELF.*\n.* checksum\b", report)
    assert "checksum" in here.machine.read("cpu.svg")


def test_what_it_is_waiting_for(there):
    locks, off_cpu = map(there.run, recipe("What is it waiting"))
    assert "lookup" in locks
    assert "lookup" in off_cpu and "rebuild_table" in off_cpu


def test_who_changes_this_variable(here):
    shown = here.run(*recipe("Who changes"))
    assert shown.count("mem:retries") == 1 and "load_defaults" in shown


def test_whether_a_line_runs(here):
    shown = here.run(*recipe("Does this line"))
    assert re.search(r"(?m)^ *4 .*spaces\+\+", shown) and re.search(r"(?m)^ *0 .*return -1", shown)
