"""The programs that Debian lacks, which tests/run gets from conda-forge."""

import os
import shutil

import pytest

from harness.paths import ROOT


def tool(name: str) -> str:
    path = shutil.which(name, path=f"{ROOT}/build/tools/bin:{os.environ['PATH']}")
    return path or pytest.skip(f"no {name}; tests/run gets it where there is micromamba")
