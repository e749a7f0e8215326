"""Which statements of a program and of its libraries really run. Uses nothing of tracerd."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

_TRACEME, _PEEKUSER, _POKEUSER, _CONT = 0, 3, 6, 7
_RIP_OFFSET = 128
_ADDR_NO_RANDOMIZE = 0x40000
_AT_ENTRY = 9
_TRAP = b"\xcc"

_libc = ctypes.CDLL(None)
_libc.ptrace.restype = ctypes.c_long
_libc.ptrace.argtypes = [ctypes.c_long] * 4


def statements(debug_file: Path) -> set[int]:
    """The addresses at which the line table says that a statement begins, but not in assembly."""
    table = subprocess.run(["readelf", "-W", "-wN", "--debug-dump=decodedline", debug_file],
                           capture_output=True, text=True, check=True).stdout
    rows = (line.split() for line in table.splitlines() if line.endswith(" x"))
    return {int(row[2], 16) for row in rows
            if row[1].isdigit() and row[2].startswith("0x") and not row[0].endswith(".S")}


def load_bias(pid: int, path: Path) -> int:
    """What to add to the file's link-time addresses."""
    with open(path, "rb") as file:
        position_independent = file.read(17)[16] == 3
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    start = next(line for line in maps if line.endswith(f" {path}")).partition("-")[0]
    return int(start, 16) if position_independent else 0


def _be_traced() -> None:
    _libc.personality(_ADDR_NO_RANDOMIZE)
    _libc.ptrace(_TRACEME, 0, 0, 0)


def _run_into_traps(pid: int, addresses: set[int], stop_at_first: bool) -> set[int]:
    """Each address traps once."""
    reached: set[int] = set()
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        saved = {address: os.pread(memory.fileno(), 1, address) for address in addresses}
        for address in addresses:
            os.pwrite(memory.fileno(), _TRAP, address)
        while not (stop_at_first and reached):
            _libc.ptrace(_CONT, pid, 0, 0)
            status = os.waitpid(pid, 0)[1]
            if status == 0:
                break
            assert os.WIFSTOPPED(status) and os.WSTOPSIG(status) == signal.SIGTRAP, hex(status)
            address = _libc.ptrace(_PEEKUSER, pid, _RIP_OFFSET, 0) - 1
            os.pwrite(memory.fileno(), saved[address], address)
            _libc.ptrace(_POKEUSER, pid, _RIP_OFFSET, address)
            reached.add(address)
    return reached


def entry_point(pid: int) -> int:
    vector = memoryview(Path(f"/proc/{pid}/auxv").read_bytes()).cast("Q")
    return dict(zip(vector[::2], vector[1::2]))[_AT_ENTRY]


def that_run(command: Sequence[str], env: dict[str, str],
             candidates: dict[Path, set[int]]) -> dict[Path, set[int]]:
    """The candidates of each file that a command with one thread passes once it is loaded."""
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          preexec_fn=_be_traced) as child:
        try:
            os.waitpid(child.pid, 0)
            _run_into_traps(child.pid, {entry_point(child.pid)}, stop_at_first=True)
            bias = {path: load_bias(child.pid, path) for path in candidates}
            traps = {address + bias[path] for path in candidates for address in candidates[path]}
            reached = _run_into_traps(child.pid, traps, stop_at_first=False)
        finally:
            child.kill()
    return {path: {address for address in addresses if address + bias[path] in reached}
            for path, addresses in candidates.items()}
