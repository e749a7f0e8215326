"""The commands that the manual shows."""

import re

from harness.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_in(text: str) -> list[str]:
    """The lines of code blocks that run tracectl, without a prompt or sudo."""
    blocks = "".join(re.findall(r"(?ms)^```(?:sh)?\n(.*?)^```\n|^```\w+\n.*?^```\n", text))
    return re.findall(r"(?m)^(?:\$ )?(?:sudo )?(tracectl .*)", blocks.replace("\\\n", " "))


def recipe(title: str) -> list[str]:
    """The commands of the cookbook's section whose title starts so."""
    text = (ROOT / "docs/cookbook.md").read_text()
    return commands_in(text.split(f"\n## {title}")[1].split("\n## ")[0])


def equivalents() -> list[str]:
    text = (ROOT / "docs/equivalents.md").read_text()
    return [cell.replace(r"\|", "|") for cell in re.findall(r"(?m)\| `(tracectl .*)` \|$", text)]
