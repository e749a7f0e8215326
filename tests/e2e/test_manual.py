"""The manual's commands, links and tables. test_cookbook.py and test_examples.py run the rest."""

import re
import shlex

import pytest

from harness.manual import PAGES, commands_in, equivalents
from harness.paths import BIN_DIR, ROOT, TRACECTL

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# These see the whole machine, or need kprobes.
NEEDS_GUEST = re.compile(r"tracectl (sched|kmem|lock) |vfs_read")


def run(machine, daemon, command):
    return machine.run("sh", "-c", command, env={
        "PATH": f"{BIN_DIR}:/usr/bin", "TRACECTL_SOCKET": str(daemon.socket)}).stdout


def test_every_command_has_a_verb_options_and_values_that_exist(host):
    commands = [command for page in PAGES for command in commands_in(page.read_text())]
    assert any("--keep 10m" in each and "--trigger" in each for each in commands)
    for command in commands:
        words = shlex.split(command, comments=True)[1:]
        end = next((i for i, word in enumerate(words) if word in ("--", "|", "&&", "&")
                    or word.startswith(">")), len(words))
        host.run(TRACECTL, *words[:end], "--help")


@pages
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                              for title in titles], f"{path}#{anchor}"


def test_the_readme_lists_every_page_and_the_reference_every_verb(host):
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    overview = host.run(TRACECTL, "--help").stdout.split("Options:")[0]
    first_cells = re.findall(r"(?m)^\| (.*?) \|", (ROOT / "docs/tracectl.md").read_text())
    documented = re.findall(r"`([a-z-]+)[ `]", " ".join(first_cells))
    assert set(re.findall(r"(?m)^  ([a-z-]+)  ", overview)) <= set(documented)


def test_the_readmes_example_prints_what_it_shows(host, daemon):
    host.build("tst.c", "-O0", name="tst")
    readme = (ROOT / "README.md").read_text()
    fields = re.compile(r"(?m)^ +tst +\d+ \[\d+\] +[\d.]+: (.*)")
    shown = fields.findall(readme)
    assert shown and fields.findall(run(host, daemon, commands_in(readme)[0]))[:len(shown)] == shown


def test_the_equivalents_run_in_their_order(host, daemon):
    host.build("manual.c", "-O0", "-pthread", name="prog")
    for command in equivalents():
        if not NEEDS_GUEST.search(command):
            assert run(host, daemon, command) or " record " in command, command


def test_the_equivalents_that_need_a_machine_of_their_own(guest_6_1):
    guest_6_1.build("manual.c", "-O0", "-pthread", name="prog")
    daemon = guest_6_1.start_daemon()
    for command in filter(NEEDS_GUEST.search, equivalents()):
        assert len(run(guest_6_1, daemon, command).splitlines()) > 1, command
