"""Other systems' file trees, made once in the cached folder."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from symcheck.host.layered_files import LayeredTree
from tests.loader.oracle import MUSL, Platform
from tests.real.installs import CACHE

_FOLDER = CACHE / "roots"


def root_of(name):
    """`conda-VERSION` is conda-forge's sysroot of that glibc; any other name is a Debian suite."""
    folder, stamp = _FOLDER / name, _FOLDER / f"{name}.done"
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
        _FOLDER.mkdir(parents=True, exist_ok=True)
        (_make_conda if name.startswith("conda-") else _make_debian)(name, folder)
        stamp.touch()
    return next(folder.glob("*-conda-linux-gnu/sysroot"), folder)


def platform_of(name, folder):
    """A small copy of the tree, with only its loader and C library, for tests to write in."""
    root, compiler = root_of(name), ("gcc",)
    tree = LayeredTree(str(root))
    for file in ("ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2"):
        for place in ("lib64", "lib/x86_64-linux-gnu"):
            if tree.exists(f"/{place}/{file}"):
                Path(folder, place).mkdir(parents=True, exist_ok=True)
                shutil.copy(tree.locate(f"/{place}/{file}"), Path(folder, place, file))
    if name != "trixie":  # a program linked against our glibc would not start there
        old = root_of("conda-2.17")
        compiler += (f"--sysroot={old}", f"-B{old}/usr/lib64", f"-L{old}/usr/lib64")
    return Platform(compiler, root=str(folder))


def musl_platform_of(name, folder):
    """The same, with the tree's musl."""
    loader = "lib/ld-musl-x86_64.so.1"
    Path(folder, "lib").mkdir(parents=True)
    shutil.copy(LayeredTree(str(root_of(name))).locate(f"/{loader}"), Path(folder, loader))
    return MUSL._replace(root=str(folder))


def _make_conda(name, folder):
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not on PATH")
    package = "sysroot_linux-64=" + name.removeprefix("conda-")
    command = ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "--no-deps"]
    subprocess.run([*command, package], check=True)


def _make_debian(suite, folder):
    if os.geteuid() or not shutil.which("debootstrap"):
        pytest.skip("needs debootstrap, and root")
    command = ["debootstrap", "--variant=minbase", "--include=python3-minimal,musl", suite, folder]
    subprocess.run(command, check=True)
