"""What the Debian package holds. It is only unpacked here, in a temporary folder."""

import contextlib
import re
import subprocess

import pytest

from harness.paths import ROOT
from harness.puppet import HIT
from harness.shell import Shell

NAMES = r"(?:^|, )([^\s,]+)"  # in a field such as Depends


@pytest.fixture(scope="module")
def tree(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    subprocess.run(["dpkg-deb", "--raw-extract", package, folder / "tree"], check=True)
    return folder / "tree"


def manual(host, tree, name):
    page = host.run("man", "--warnings", "--nh", "-M", tree / "usr/share/man", name,
                    env={"MANWIDTH": "100"})
    assert page.stderr == ""
    return page.stdout


def test_it_depends_on_the_package_of_each_library(host, package, tree):
    depends = host.run("dpkg-deb", "--field", package, "Depends").stdout
    named = set(re.findall(NAMES, depends))
    needed = set(re.findall(r"NEEDED +(\S+)", host.shell(f"objdump -p {tree}/usr/bin/*")))
    owners = host.run("dpkg-query", "--search", *(f"*/x86_64-linux-gnu/{n}" for n in needed))
    packages = set(re.findall(r"(?m)^[^:]+", owners.stdout))
    assert {"libsystemd0", "libdw1"} <= packages
    for each in packages:
        provided = host.run("dpkg-query", "-W", "-f", "${Provides}", each).stdout
        assert named & {each, *re.findall(NAMES, provided)}, each
    assert (tree / "DEBIAN/conffiles").read_text() == "/etc/tracerd/tracerd.toml\n"
    host.shell(f"cd {tree}; md5sum --check --quiet DEBIAN/md5sums")


def test_the_manual_has_every_verb_option_and_key(host, tree):
    usr = tree / "usr"
    options = set(re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)",
                             host.run(usr / "bin/tracerd", "--help").stdout))
    assert "--socket" in options
    assert options <= set(re.findall(r"--[\w-]+", manual(host, tree, "tracerd")))

    verbs = set(host.run(usr / "bin/tracectl", "__complete", "").stdout.split())
    assert "add-probe" in verbs
    assert verbs <= set(re.findall(r"[\w-]+", manual(host, tree, "tracectl")))

    sources = "".join(file.read_text() for file in (ROOT / "daemon/config").glob("*.cc"))
    keys = set(re.findall(r'(?:table|trigger)(?:\.\w+\(|, )"(\w+)"', sources))
    assert {"ring_size", "spec", "cooldown"} <= keys
    assert keys <= set(re.findall(r"\w+", manual(host, tree, "tracerd.toml")))


def test_the_example_configuration_is_good_with_and_without_its_comments(host, tree):
    example = (tree / "etc/tracerd/tracerd.toml").read_text()
    assert not re.search(r"(?m)^[^#\n]", example)
    for text in (example, re.sub(r"(?m)^#(?=\S)", "", example)):
        (host.folder / "tracerd.toml").write_text(text)
        host.run(tree / "usr/bin/tracerd", "--check-config", "--config", "tracerd.toml")


def test_the_documented_security_score_is_the_units(host, tree):
    report = host.run("systemd-analyze", "security", "--offline=true",
                      tree / "usr/lib/systemd/system/tracerd.service").stdout
    [score] = re.findall(r"exposure level for tracerd.service: (\S+ \w+)", report)
    assert f"**{score}**" in (ROOT / "docs/operations.md").read_text()


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_tab_completes(host, daemon, tree, name):
    puppet = str(host.puppet_path)
    daemon.ctl.text("add-probe", "-x", puppet, HIT.replace("hit=", "zebra=", 1))
    cases = {
        "list-pr\t": ["list-probes"],
        "stream --dura\t": ["stream", "--duration"],
        "trace -x ./pupp\t": ["trace", "-x", "./puppet"],
        "trace -x ~/puppet read_ze\t": ["trace", "-x", puppet, "read_zeros"],
        "trace -x puppet in=read_ze\t": ["trace", "-x", "puppet", "in=read_zeros"],
        "trace -x puppet 'hit n pari\t": ["trace", "-x", "puppet", "hit n parity"],
        'trace -x puppet "hit p=pari\t': ["trace", "-x", "puppet", "hit p=parity"],
        "trace -x puppet hit\\ pari\t": ["trace", "-x", "puppet", "hit parity"],
        "stream zeb\t": ["stream", "zebra"],
        "stream sched:sched_swit\t": ["stream", "sched:sched_switch"],
    }
    with contextlib.closing(Shell(name, tree / "usr", host.folder,
                                  {"TRACECTL_SOCKET": str(daemon.socket)})) as shell:
        assert {line: shell.complete("tracectl " + line)[1:] for line in cases} == cases


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_a_completed_name_stays_text(host, tree, name):
    odd = "odd$(touch${IFS}ran)'\"`!x"
    host.run("objcopy", f"--add-symbol={odd}=.text:16,function,global", host.build("tst.c", "-g0"))
    [offered] = host.run(tree / "usr/bin/tracectl", "__complete", "functions", "-x", "tst",
                         "odd").stdout.splitlines()
    assert "touch" in offered
    with contextlib.closing(Shell(name, tree / "usr", host.folder, {})) as shell:
        for quote in ("", "'", '"'):
            assert shell.complete(f"tracectl functions -x tst {quote}odd\t")[4:] == [offered]
    assert not (host.folder / "ran").exists()


@pytest.mark.parametrize("words, cause", [(["--from", "."], "not a finished build"),
                                          (["--output"], "needs a folder"),
                                          (["--form", "."], "unknown argument")])
def test_build_deb_names_what_is_wrong(host, words, cause):
    assert cause in host.run(ROOT / "deploy/build-deb", *words, status=2).stderr
