import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.causes.support import calling
from tests.toolchain import require

# A linker that has written half of its file, and is deaf to a polite request.
SLOW_LINKER = """#!/bin/sh
trap '' TERM INT HUP
echo half > ext.so
echo $$ > linking
exec sleep 60
"""
BUILDS = {
    "sh": ("make.sh", "sleep 60 &\n{link}\n", ["sh", "make.sh"]),
    "make": ("Makefile", ".PRECIOUS: ext.so\next.so:\n\t{link}\n", ["make"]),
    "ninja": ("build.ninja", "rule link\n  command = {link}\nbuild ext.so: link\n", ["ninja"]),
}


def processes_in(folder):
    found = []
    for process in filter(str.isdecimal, os.listdir("/proc")):
        try:
            found += [process] if os.readlink(f"/proc/{process}/cwd") == str(folder) else []
        except OSError:
            continue
    return [process for process in found if int(process) != os.getpid()]


@pytest.mark.parametrize(
    ("tool", "number"), [("sh", signal.SIGINT), ("make", signal.SIGTERM), ("ninja", signal.SIGHUP)]
)
def test_nothing_is_left_behind(shop, tmp_path_factory, tool, number):
    require(tool)
    name, text, command = BUILDS[tool]
    shop.write("slow/ld", SLOW_LINKER).chmod(0o755)
    shop.write("ext.c", "")
    shop.write(name, text.format(link="gcc -Bslow -shared ext.c -o ext.so"))
    earlier = shop.library("earlier.so", calling("absent"))
    written, scratch = earlier.stat().st_mtime_ns, tmp_path_factory.mktemp("scratch")
    child = subprocess.Popen(
        [sys.executable, "-m", "symcheck", "build", "--fix", "--", *command],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts a background job with SIGINT ignored.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    deadline = time.monotonic() + 60
    while not Path("linking").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    child.send_signal(number)
    assert "Traceback" not in child.communicate(timeout=30)[1]
    assert child.returncode == 128 + number
    assert processes_in(shop.root) == []
    assert not Path("ext.so").exists()
    assert earlier.stat().st_mtime_ns == written
    assert list(scratch.glob("symcheck-*")) == []
