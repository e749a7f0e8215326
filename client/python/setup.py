"""Generates the API's modules, tracerd.v1.*_pb2, while the package is built."""

import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

PROTO = Path(__file__).resolve().parent.parent.parent / "proto"


class BuildWithMessages(build_py):  # type: ignore[misc]  # setuptools has no types
    def run(self) -> None:
        files = sorted(PROTO.glob("tracerd/v1/*.proto"))
        if not files:
            sys.exit(f"{PROTO} is missing; build a wheel within the repository, with `pip wheel`")
        if not shutil.which("protoc"):
            sys.exit("building this package needs protoc (on Debian, protobuf-compiler and "
                     "libprotobuf-dev)")
        super().run()
        subprocess.run(["protoc", f"-I{PROTO}", f"--python_out={self.build_lib}",
                        f"--pyi_out={self.build_lib}", *map(str, files),
                        str(PROTO / "tracerd/internal/error_details.proto")], check=True)
        for package in ("v1", "internal"):
            Path(self.build_lib, "tracerd", package, "__init__.py").touch()


setup(cmdclass={"build_py": BuildWithMessages})
