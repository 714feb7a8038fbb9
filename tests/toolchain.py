"""Compiles miniatures, and asks the real loader about them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.real.installs import UnavailableError, find_python

# ctypes would load libffi first and never look for PyInit_, so the import system does the loading.
_LOAD = """
import os, sys
if sys.argv[2]:
    exec(sys.argv[2])
path = sys.argv[1]
name = os.path.basename(path).split(".")[0]
try:
    if sys.version_info[0] == 2:
        __import__("imp").load_dynamic(name, path)
    else:
        from importlib import machinery, util
        loader = machinery.ExtensionFileLoader(name, path)
        loader.exec_module(util.module_from_spec(util.spec_from_loader(name, loader)))
except ImportError as error:
    if "does not define" not in str(error) or sys.argv[3]:
        sys.stdout.write(str(error))
        sys.exit(3)
"""


_COMPILER = r"^([\w-]+-)?(gcc|g\+\+|clang|clang\+\+)$"
_OPTIONAL_PART = r"-stdlib=|-fopenmp|-fuse-ld=|-m32$|-llzma$"
_PATH = os.environ["PATH"]


class Outcome(NamedTuple):
    verdict: str
    error: str | None


def unavailable(reason):
    """Skips the test, except in CI, which installs all that the tests need."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(*tools):
    for tool in tools:
        if not shutil.which(tool):
            unavailable(f"{tool} is not installed")
        if re.search(_COMPILER, str(tool)):
            require_parts(tool)


def require_parts(compiler, *flags):
    """A compiler may be installed without its C library, libc++, OpenMP or liblzma."""
    parts = tuple(flag for flag in map(str, flags) if re.match(_OPTIONAL_PART, flag))
    if complaint := _complaint_of(str(compiler), parts):
        unavailable(f"`{shlex.join((str(compiler), *parts))}` is incomplete: {complaint}")


@cache
def _complaint_of(compiler, flags):
    header, language = ("string", "c++") if compiler.endswith("++") else ("stdio.h", "c")
    command = [compiler, *flags, "-x", language, "-", "-o", os.devnull]
    source = f"#include <{header}>\nint main() {{}}"
    variables = {"PATH": _PATH}  # a test may have set others for a purpose of its own
    done = subprocess.run(command, input=source, capture_output=True, text=True, env=variables)
    return done.stderr.strip().partition("\n")[0] if done.returncode else ""


def other_python(version):
    try:
        return find_python(version)
    except UnavailableError as error:
        pytest.skip(str(error))


def really_load(path, *, python=sys.executable, before="", as_module=False):
    """What dlopen does with the file in a child, after the statements in `before`.

    A missing init function counts only `as_module`.
    """
    path = os.fspath(path)
    arguments = [path if "/" in path else f"./{path}", before, "1" * as_module]
    command = [python, "-B", "-c", _LOAD, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="surrogateescape")
    if done.returncode in (0, 3):
        return Outcome("fails", done.stdout) if done.returncode else Outcome("loads", None)
    assert done.returncode != 1, done.stderr
    return Outcome("crashes", done.stderr.strip() or None)


class Workshop:
    """A folder in which to build things."""

    def __init__(self, root):
        self.root = Path(root)
        self._recipes = {}

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run(self, *command):
        require(command[0])
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        if done.returncode and re.search(_COMPILER, str(command[0])):
            require_parts(*command)
        assert done.returncode == 0, f"{shlex.join(map(str, command))}\n{done.stderr}"
        return done.stdout

    def library(self, name, source="", *flags, compiler="gcc"):
        """A shared object from one source. The flags come after it, as -l must."""
        suffix = {"g++": ".cc", "clang++": ".cc", "gfortran": ".f90"}.get(compiler, ".c")
        file = self.write(f"src/{name.replace('/', '_')}{suffix}", source)
        output = self.root / name
        output.parent.mkdir(parents=True, exist_ok=True)
        self.run(compiler, "-shared", "-fPIC", "-w", file, "-o", output, *map(str, flags))
        self._recipes[output] = name, source, [str(flag) for flag in flags], compiler
        return output

    def rebuild(self, path, *fixes):
        """The same library again, with exactly the flags that the fixes give."""
        name, source, flags, compiler = self._recipes[path]
        for fix in fixes:
            flags = [flag for flag in flags if flag not in fix.remove_flags]
            flags += [*fix.compile_flags, *fix.link_flags]
        return self.library(name, source, *flags, compiler=compiler)

    def cxx_library(self, name, source="", *flags):
        return self.library(name, source, *flags, compiler="g++")

    def environment(self, name="env", python=sys.executable):
        """An empty virtual environment."""
        self.run(python, "-m", "venv", "--without-pip", self.root / name)
        return Venv(self.root / name)


# Metadata that marks a project as one of the public index's.
OPEN_SOURCE = ("License-Expression: MIT", "Project-URL: Source, https://github.com/example/sample")


class Venv:
    def __init__(self, root):
        self.root = root
        self.python = root / "bin" / "python"
        self.site = next(root.glob("lib/python*/site-packages"))

    def register(self, name, version, files=(), requires=(), installer="pip", about=OPEN_SOURCE):
        """Writes the metadata that an installer would leave for those files."""
        folder = self.site / f"{name.replace('-', '_')}-{version}.dist-info"
        folder.mkdir()
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
        lines += about
        (folder / "METADATA").write_text("Metadata-Version: 2.1\n" + "\n".join(lines) + "\n")
        (folder / "RECORD").write_text(
            "".join(f"{os.path.relpath(f, self.site)},,\n" for f in files)
        )
        (folder / "INSTALLER").write_text(f"{installer}\n")
