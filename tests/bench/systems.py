"""Rows for small wheels, and for torchvision on torch, for Windows and macOS beside Linux."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.bench.timing import Command
from tests.real.foreign_wheels import MACOS, WINDOWS, wheel
from tests.real.installs import install

BIN = Path(sys.executable).parent

SYSTEMS = {
    WINDOWS: ("win-64", "python.exe", "Lib/site-packages", "_C.pyd"),
    MACOS: ("osx-arm64", "bin/python3.11", "lib/python3.11/site-packages", "_C.so"),
}


def twins(work):
    def check(requirement, platform):
        return Command([BIN / "symcheck", wheel(requirement, platform), "--python", sys.executable])

    for requirement in ("markupsafe==3.0.3", "msgpack==1.2.4"):
        peers = {"its Linux twin": check(requirement, "manylinux2014_x86_64")}
        for platform in SYSTEMS:
            yield f"{requirement}, {platform}", check(requirement, platform), peers, 9


def systems(work):
    python = install("torch-2.7")
    module = next(python.parents[1].glob("lib/*/site-packages/torchvision/_C.so"))
    twin = Command([BIN / "symcheck", "--no-cache", module, "--python", python])
    for platform, (subdirectory, program, packages, name) in SYSTEMS.items():
        home = work / platform
        create = ["micromamba", "create", "-qy", "-p", home, f"--platform={subdirectory}"]
        variables = os.environ | {"CONDA_OVERRIDE_OSX": "14.0"}
        subprocess.run(
            [*create, "-c", "conda-forge", "python=3.11"],
            env=variables,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        for requirement in ("torch==2.7.0", "torchvision==0.22.0"):
            with zipfile.ZipFile(wheel(requirement, platform)) as archive:
                archive.extractall(home / packages)
        module = home / packages / "torchvision" / name
        ours = Command([BIN / "symcheck", "--no-cache", module, "--python", home / program])
        yield f"torchvision 0.22 on torch 2.7, {platform}", ours, {"the same for Linux": twin}, 5
