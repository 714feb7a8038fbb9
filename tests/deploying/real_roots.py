"""A Debian root and a conda root with real packages, made once in the cached folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.real.installs import CACHE
from tests.real.roots import root_of


class Root(NamedTuple):
    folder: Path
    python: str
    variables: dict

    @property
    def tar(self):
        return self.folder.with_suffix(".tar")


_WHEELS = """numpy pandas pillow lxml cryptography pyyaml pyzmq shapely h5py psutil msgpack orjson
    regex psycopg2-binary python-magic pyodbc"""
_DEBIAN = "python3,python3-venv,libmagic1,libodbc2,libstdc++6"
_CONDA = """python=3.12 numpy pandas pillow lxml cryptography pyyaml pyzmq shapely h5py psutil
    msgpack-python orjson regex psycopg2 python-magic pyodbc"""


def debian():
    folder = CACHE / "roots/debian-app"
    if not folder.with_suffix(".tar").exists():
        _start(folder, "mmdebstrap")
        _run("mmdebstrap", "-q", "--variant=apt", f"--include={_DEBIAN}", "bookworm", folder)
        _run("chroot", folder, "python3", "-m", "venv", "--without-pip", "/opt/env")
        site = folder / "opt/env/lib/python3.11/site-packages"
        wanted = ["--python-version=3.11", "--only-binary=:all:", *_WHEELS.split()]
        _run(sys.executable, "-m", "pip", "install", "-q", "--target", site, *wanted)
        _pack(folder)
    return Root(folder, "/opt/env/bin/python", {"PATH": "/opt/env/bin:/usr/bin:/bin"})


def conda():
    """conda-forge's glibc 2.28, with an environment from conda-forge in /opt/conda."""
    folder = CACHE / "roots/conda-app"
    if not folder.with_suffix(".tar").exists():
        _start(folder, "micromamba")
        shutil.copytree(root_of("conda-2.28"), folder, symlinks=True)
        place = ["-p", folder / "opt/conda", "--relocate-prefix", "/opt/conda", "--always-copy"]
        _run("micromamba", "create", "-qy", *place, "-c", "conda-forge", *_CONDA.split())
        _pack(folder)
    return Root(folder, "/opt/conda/bin/python", {"PATH": "/opt/conda/bin:/usr/bin:/bin"})


def _start(folder, tool):
    if os.geteuid() or not shutil.which(tool):
        pytest.skip(f"needs {tool}, and root")
    shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(parents=True, exist_ok=True)


def _pack(folder):
    _run("tar", "-cf", folder.with_suffix(".part"), "-C", folder, ".")
    folder.with_suffix(".part").rename(folder.with_suffix(".tar"))


def _run(*command):
    subprocess.run(command, check=True)
