"""An interactive shell on a terminal, at which a test types."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

from harness.process import DEADLINE_S

_COMMANDS = {"bash": ["bash", "--norc", "-i"], "zsh": ["zsh", "-f", "-i"]}

# As on Debian, with `usr` in place of /usr.
_LOAD_COMPLETION = {
    "bash": "XDG_DATA_DIRS={usr}/share; . /usr/share/bash-completion/bash_completion",
    "zsh": "bindkey -e; fpath+=({usr}/share/zsh/vendor-completions);"
           "autoload compinit; compinit -uD",
}


class Shell:
    """Has the programs and the completion of `usr`."""

    def __init__(self, name: str, usr: Path, folder: Path, env: dict[str, str]) -> None:
        self._terminal, theirs = pty.openpty()
        self._process = subprocess.Popen(
            ["setsid", "--ctty", *_COMMANDS[name]], stdin=theirs, stdout=theirs, stderr=theirs,
            cwd=folder, env={"PATH": f"{usr}/bin:/usr/bin", "HOME": str(folder), "TERM": "xterm",
                             **env})
        os.close(theirs)
        self._type(_LOAD_COMPLETION[name].format(usr=usr) + "; PS1=ready'> '\n")

    def complete(self, line: str) -> list[str]:
        """Types a line with its tabs, and returns the words that the shell then makes of it."""
        start_of_line, end_of_line = "\x01", "\x05"
        output = self._type(f"{line}{start_of_line}printf '\\36%s\\37' {end_of_line}\n")
        return re.findall("\x1e(.*?)\x1f", output)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)

    def _type(self, keys: str) -> str:
        """Returns what it shows until it has run the line and prompts again."""
        os.write(self._terminal, keys.encode())
        awaited = rb"\x1f.*ready> " if "printf" in keys else rb"ready> "
        output = b""
        while not re.search(awaited, output, re.DOTALL):
            assert select.select([self._terminal], [], [], DEADLINE_S)[0], output
            output += os.read(self._terminal, 1 << 16)
        return output.decode()
