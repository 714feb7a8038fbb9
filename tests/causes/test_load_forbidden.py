"""`noexec` mounts, in a mount namespace of the test's own, and permissions."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.causes.support import calling, defining
from tests.toolchain import require
from tests.wheels.building import module, pack

PYTHON = shlex.quote(sys.executable)
SYMCHECK = f"{PYTHON} -m symcheck --format json"
LOAD = f"""{PYTHON} -c 'import ctypes, sys
try: ctypes.CDLL(sys.argv[1])
except OSError as error: print(error, end="")' """


@pytest.fixture
def mounted(shop):
    """Runs a script for which the folder `mnt` is mounted `noexec`."""
    require("unshare", "findmnt")
    (shop.root / "mnt").mkdir()

    def run(script):
        setup = "mount --bind mnt mnt && mount -o remount,bind,noexec mnt"
        command = ["unshare", "-rm", "sh", "-c", f"{setup} && {{ {script}\n}}"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    if run("echo ready") != "ready\n":
        pytest.skip("this user may not make a mount namespace")
    return run


def unprivileged(script):
    """Root reads any file, unless it gives that up."""
    command = ["sh", "-c", script]
    if os.geteuid() == 0:
        require("setpriv")
        command[:0] = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    return subprocess.run(command, capture_output=True, text=True).stdout


def forbidden(run, path):
    (result,) = json.loads(run(f"{SYMCHECK} {path}"))["results"]
    assert result["loader_error"] == run(f"{LOAD} {path}")
    (finding,) = result["findings"]
    assert finding["cause"] == "load-forbidden"
    return finding


def needing(shop, folder):
    library = shop.library(f"{folder}/libf.so", defining("f"))
    shop.library("ext.so", calling("f"), f"-L{folder}", "-lf", f"-Wl,-rpath,{library.parent}")
    return library


@pytest.mark.parametrize("path", ["mnt/libf.so", "./ext.so"])
def test_a_noexec_mount(shop, mounted, path):
    needing(shop, "mnt")
    (command,) = forbidden(mounted, path)["fix"]["alternatives"][0]["commands"]
    assert mounted(f"{command} && {LOAD} {path} && echo loaded") == "loaded\n"
    assert json.loads(mounted(f"{command} && {SYMCHECK} {path}"))["results"][0]["findings"] == []


def test_a_wheel_that_is_unpacked_there_is_not_blamed(shop, mounted):
    wheel = pack(shop, {"demo/ext.so": module(shop, "ext.so")})
    report = json.loads(mounted(f"TMPDIR=$PWD/mnt {SYMCHECK} {wheel}"))
    assert {result["verdict"] for result in report["results"]} == {"loads"}


def test_another_machines_tree_is_not_blamed(shop, mounted):
    shop.library("mnt/ext.so")
    (result,) = json.loads(mounted(f"{SYMCHECK} --sysroot / $PWD/mnt/ext.so"))["results"]
    assert result["verdict"] == "loads"


def test_a_library_that_may_not_be_read(shop):
    needing(shop, "lib").chmod(0)
    finding = forbidden(unprivileged, "./ext.so")
    assert finding["confidence"] == "proven"
    (command,) = finding["fix"]["commands"]
    assert unprivileged(f"{command} && {LOAD} ./ext.so && echo loaded") == "loaded\n"


def test_a_folder_that_may_not_be_entered(shop):
    folder = needing(shop, "lib").parent
    folder.chmod(0)
    try:
        assert forbidden(unprivileged, "./ext.so")["confidence"] == "likely"
    finally:
        folder.chmod(0o700)
