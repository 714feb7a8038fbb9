"""Rows for torchvision on an installed torch for Windows and macOS, beside its Linux twin."""

import sys
import zipfile
from pathlib import Path

from tests.bench.timing import Command
from tests.real.foreign_wheels import MACOS, WINDOWS, wheel
from tests.real.installs import install

BIN = Path(sys.executable).parent


def systems(work):
    python = install("torch-2.7")
    module = next(python.parents[1].glob("lib/*/site-packages/torchvision/_C.so"))
    twin = Command([BIN / "symcheck", module, "--python", python])
    for platform, name in ((WINDOWS, "_C.pyd"), (MACOS, "_C.so")):
        site = work / platform
        for requirement in ("torch==2.7.0", "torchvision==0.22.0"):
            with zipfile.ZipFile(wheel(requirement, platform)) as archive:
                archive.extractall(site)
        ours = Command([BIN / "symcheck", site / "torchvision" / name, "--platform", platform])
        yield f"torchvision 0.22 on torch 2.7, {platform}", ours, {"the same for Linux": twin}, 5
