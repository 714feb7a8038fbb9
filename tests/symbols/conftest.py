import os
import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def run_tool():
    def run(tool, *arguments, stdin=None):
        if shutil.which(tool) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")
        command = [tool, *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, check=True
        ).stdout

    return run


@pytest.fixture(scope="session")
def libstdcxx(run_tool):
    """Each export of the system's libstdc++, with the text that `nm -C` gives it."""
    path = run_tool("g++", "-print-file-name=libstdc++.so.6").strip()
    options = ["-D", "-p", "--defined-only", "--without-symbol-versions", path]
    raw, text = (
        [line.split(" ", 2)[2] for line in run_tool("nm", *extra, *options).splitlines()]
        for extra in ([], ["-C"])
    )
    return dict(zip(raw, text, strict=True))
