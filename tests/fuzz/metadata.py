"""Targets that read what installers and other tools leave. The first byte picks the file."""

import io
import json
import os
import subprocess
import sys
import venv
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import symcheck
from symcheck.checks.installed.environment import check_installed
from symcheck.checks.options import Options
from symcheck.checks.wheels.saved_inventory import read_saved
from symcheck.context.session import Session
from symcheck.diagnosis.engine import with_plan
from symcheck.formats.reader import Reader
from symcheck.host.cache_files import Entry
from symcheck.host.tracing.reading import read_trace
from symcheck.programs.notebook import code_cells
from symcheck.remedies.compiler.compile_commands import disagreeing_units, read_units
from symcheck.settings import read_settings
from symcheck.targets.discovery import discover
from symcheck.targets.import_path import read_import_path
from tests.hostile.forge import Forge


def numbered(contents):
    return [bytes([number]) + content for number, content in enumerate(contents)]


def picked(choices, data):
    return list(choices)[data[0] % len(choices) if data else 0], data[1:]


class Installed:
    """An environment with a broken module, in which one file of metadata is the input."""

    FILES = {  # noqa: RUF012
        "a-1.dist-info/RECORD": b'a/x.so,sha256=AA,1\n"a/lost.abi3.so",,\n../../libb.so.1,,\n',
        "a-1.dist-info/METADATA": b"Name: a\nRequires-Dist: torch[x]>=2,<3; os_name == 'posix'\n",
        "a-1.dist-info/INSTALLER": b"uv\n",
        "a-1.dist-info/direct_url.json": b'{"url": "file:///a", "dir_info": {"editable": true}}',
        "b.egg-info/PKG-INFO": b"Version: 1.0+cu118\n",
        "a.pth": b"# c\n../../../src\nimport __editable___a_finder; __editable___a_finder.go()\n",
        "__editable___a_finder.py": b"MAPPING: dict = {'c': '/no/c'}\ninstall({'d': 'd.so'}, {})",
        "../../../conda-meta/c-1-0.json": b'{"files": ["lib/c.so"], "channel": "x", "depends": []}',
        "../../../pyvenv.cfg": b"home = /absent\ninclude-system-site-packages = false\n",
    }

    def __init__(self, scratch):
        venv.create(scratch / "env", symlinks=True)
        self.site = next(scratch.glob("env/lib/*/site-packages"))
        self.target = discover(str(scratch / "env"), Reader(), cwd=str(scratch))
        Forge(["libb.so.1"]).write(self.site / "a/x.so")
        for name, content in self.FILES.items():
            (self.site / name).parent.mkdir(exist_ok=True)
            (self.site / name).write_bytes(content)

    def seeds(self):
        return numbered(self.FILES.values())

    def run(self, data):
        name, content = picked(self.FILES, data)
        (self.site / name).write_bytes(content)
        try:
            self.check()
        finally:
            (self.site / name).write_bytes(self.FILES[name])

    def check(self):
        paths = read_import_path(
            self.target.tree, self.target.interpreter, {"PYTHONNOUSERSITE": "1"}
        )
        # An input may name any folder of this machine, whose search would take all the time.
        own = tuple(f for f in paths.folders if f.startswith(str(self.site)))
        paths = paths._replace(folders=own, site_packages=(str(self.site),), editable={})
        session = Session(replace(self.target, import_path=paths))
        vars(session.libraries).update(system=[], _installed=[])
        with suppress(symcheck.InputError):
            results = check_installed(session, [], Options(jobs=1), [])
            report = symcheck.Report(session.target.summary(), with_plan(session.target, results))
            assert str(report).replace("\n", "").isprintable()


class Wheel:
    """The zip file itself, its name, and its metadata."""

    PARTS = {  # noqa: RUF012
        "name": b"a-1.0-1b-cp311.py3-abi3-manylinux2014_x86_64.macosx_11_0_universal2.win32.whl",
        "a-1.0.dist-info/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
        "a-1.0.dist-info/METADATA": b"Requires-Python: >=3.9\nRequires-Dist: b<2; extra=='c'\n",
        "a-1.0.dist-info/RECORD": b"a/__init__.py,,\n",
        "a-1.0.dist-info/entry_points.txt": b"[console_scripts]\na = a.b:c [d]\nb = a:c\n",
        "a/__init__.py": b"import tomllib, c\nfrom . import b\n",
    }

    def __init__(self, scratch):
        self.folder = scratch

    def seeds(self):
        return numbered([*self.PARTS.values(), self.packed(self.PARTS)])

    def packed(self, parts):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in list(parts.items())[1:]:
                archive.writestr(name, content)
        return buffer.getvalue()

    def run(self, data):
        part, content = picked([*self.PARTS, "zip"], data)
        name = os.fsdecode(content[:200].replace(b"/", b"").replace(b"\0", b"")).removesuffix(
            ".whl"
        )
        path = self.folder / f"{name if part == 'name' else 'a-1.0-py3-none-any'}.whl"
        path.write_bytes(content if part == "zip" else self.packed(self.PARTS | {part: content}))
        with suppress(symcheck.InputError):
            assert str(symcheck.check(path)).replace("\n", "").isprintable()
        path.unlink()


class Documents:
    """Notebooks, saved inventories, compile_commands.json, settings, traces and cache entries."""

    def __init__(self, scratch):
        self.folder, self.entry = scratch, Entry(str(scratch), "key")
        self.readers = {
            "a.ipynb": lambda path: code_cells(path, Path(path).read_bytes()),
            "saved.json": read_saved,
            "compile_commands.json": lambda path: disagreeing_units(read_units(path), 1),
            "pyproject.toml": lambda path: read_settings(str(scratch)),
            "trace": lambda path: read_trace(Path(path).read_bytes()),
            os.path.basename(self.entry.path): self.read_entry,
        }

    def seeds(self):
        module = Forge(["libc.so.6"], ["PyInit_x"], ["malloc"]).write(self.folder / "x.so")
        show = [sys.executable, "-m", "symcheck", "show", "--format", "json", module]
        cell = {"cell_type": "code", "source": ["%cd x\n", "a = !ls \\\n b\n", "%%time\nimport a?"]}
        unit = {"directory": "/a", "file": "a.cc", "command": "g++ -c a.cc -std=c++17 -o a.o"}
        other = {"directory": "/a", "file": "b.cc", "arguments": ["g++", "-c", "b.cc", "-DA=1"]}
        return numbered(
            [
                json.dumps({"nbformat": 4, "cells": [cell]}).encode(),
                subprocess.run(show, capture_output=True, check=True).stdout,
                json.dumps([unit, other]).encode(),
                b'[tool.symcheck]\nstrict = true\nafter = ["a"]\nexclude = "lib*"\n'
                b'ignore = ["cuda-arch", { cause = "missing-link", path = "a/*", symbol = "f" }]\n',
                bytes(8) + b"P 0 0 6 python\0O 8 2 1 ba\0F 23 0 22 a: undefined symbol: f\0",
                b'{"seal": "0", "parts": ["789c0300", "00000001"]}',
            ]
        )

    def read_entry(self, path):
        os.chmod(path, 0o600)
        assert self.entry.read() is None

    def run(self, data):
        name, content = picked(self.readers, data)
        (self.folder / name).write_bytes(content)
        with suppress(symcheck.InputError):
            self.readers[name](str(self.folder / name))
