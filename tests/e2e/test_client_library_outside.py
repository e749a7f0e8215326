"""Other projects build against the client library, outside the checkout."""

import json
import os
import re
import shutil

import pytest

from harness.package import install
from harness.paths import PROGRAMS, ROOT

BUILD_DEADLINE_S = 1500


def build_consumer(host, *options):
    shutil.copytree(PROGRAMS / "consumer", host.folder / "consumer")
    shutil.copy(ROOT / "client/examples/sum_field.cc", host.folder / "consumer")
    query = host.folder / "build/.cmake/api/v1/query/codemodel-v2"
    query.parent.mkdir(parents=True)
    query.touch()
    host.run("cmake", "-S", "consumer", "-B", "build", *options)
    result = host.spawn("cmake", "--build", "build", "-j", os.cpu_count()).wait(BUILD_DEADLINE_S)
    assert result.status == 0, result
    return host.folder / "build/sum_field"


def check_it_traces(host, program):
    daemon, puppet = host.start_daemon(), host.start_puppet()
    example = host.spawn(program, puppet.path, puppet.pid, "in=hit n", "n",
                         env={"TRACECTL_SOCKET": str(daemon.socket)})
    assert example.read_line() == b"ready"
    puppet.do("hit", 1, 4)
    puppet.exit()
    assert example.read_line() == b"events=4 lost=0 sum=10"
    assert example.wait().status == 0


def test_with_find_package_from_a_prefix_that_has_moved(host):
    install("client", host.folder / "first")
    prefix = (host.folder / "first").rename(host.folder / "a prefix")
    assert not [file for file in prefix.rglob("*.cmake") if str(ROOT) in file.read_text()]
    check_it_traces(host, build_consumer(host, f"-DCMAKE_PREFIX_PATH={prefix}"))


@pytest.mark.timeout(BUILD_DEADLINE_S + 120)
def test_with_fetchcontent_from_a_git_url(host):
    repository = host.folder / "repository"
    shutil.copytree(ROOT, repository,
                    ignore=lambda folder, _: ["build", ".git"] if folder == str(ROOT) else [])
    host.shell("cd repository; git init -qb main; git add .;"
               "git -c user.name=test -c user.email=test@localhost commit -qm test")
    check_it_traces(host, build_consumer(host, f"-DTRACERD_URL=file://{repository}"))

    build = host.folder / "build"
    targets = [json.loads(file.read_text())
               for file in build.glob(".cmake/api/v1/reply/target-*.json")]
    assert [each["name"] for each in targets if each["type"] == "EXECUTABLE"] == ["sum_field"]
    found = re.sub(r"(?m)^(#|//).*", "", (build / "CMakeCache.txt").read_text())
    assert not re.findall(r"(?i)spdlog|cli11|tomlplus|libdw|libbpf|traceevent|zydis|seccomp|iberty",
                          found)
    host.run("cmake", "--install", "build", "--prefix", "installed")
    assert host.shell("find installed -type f") == "installed/bin/sum_field\n"
