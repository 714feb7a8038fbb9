"""The target is not the host: its processor, variables and working directory are its own."""

import os
import subprocess

import pytest

from symcheck.checks.core.file import check_file
from symcheck.checks.options import Options
from symcheck.context.session import Session
from symcheck.formats.reader import Reader
from symcheck.host.machine import Machine, this_machine
from symcheck.platforms.linux.cpu import cpu_for
from symcheck.targets.discovery import discover
from tests.causes.support import calling, defining
from tests.toolchain import really_load

OLDEST_CPU = Machine("x86_64")
# Runs a program on an emulated processor of the same level.
ON_OLDEST_CPU = ("qemu-x86_64", "-cpu", "qemu64")


def check_on(path, **surroundings):
    reader = Reader()
    try:
        return check_file(Session(discover(None, reader, **surroundings)), path, Options())
    finally:
        reader.close()


@pytest.fixture
def there(shop, monkeypatch):
    """`ext.so` loads only with the target's processor, variables and folder, all three."""
    host = this_machine()
    if cpu_for(host.architecture, host.cpu_features).level < 2:
        pytest.skip("the host must be x86-64-v2 or better, to differ from the target")
    shop.library("there/lib/libf.so", defining("f"))
    shop.library("there/lib/glibc-hwcaps/x86-64-v2/libf.so", defining("other"))
    shop.library("there/ext.so", calling("f"), "-Lthere/lib", "-lf")
    shop.library("here/libf.so", defining("other"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(shop.root / "here"))
    variables = {"LD_LIBRARY_PATH": "lib"}
    return {"machine": OLDEST_CPU, "variables": variables, "cwd": str(shop.root / "there")}


def test_it_loads_there_as_with_the_real_loader(shop, there):
    result = check_on("./ext.so", **there)
    assert (result.verdict, result.findings) == ("loads", ())
    assert "libf.so => lib/libf.so (LD_LIBRARY_PATH)" in result.trail

    opener = '#include <dlfcn.h>\nint main(void) { return !dlopen("./ext.so", RTLD_NOW); }'
    shop.run("gcc", shop.write("open.c", opener), "-o", "open")
    shop.run(ON_OLDEST_CPU[0], "--version")
    run = {"cwd": there["cwd"], "env": os.environ | there["variables"]}
    assert subprocess.run([*ON_OLDEST_CPU, shop.root / "open"], **run).returncode == 0
    assert subprocess.run([shop.root / "open"], **run).returncode == 1


@pytest.mark.parametrize("from_host", ["machine", "variables", "cwd"])
def test_each_of_the_three_counts(shop, there, from_host):
    assert check_on(str(shop.root / "there/ext.so"), **there | {from_host: None}).verdict == "fails"


def test_a_fix_for_there_works_there(shop, there, monkeypatch):
    shop.library("there/vendor/libg.so", defining("g"))
    path = shop.library("there/needs_g.so", calling("g"), "-Lthere/vendor", "-lg")
    (finding,) = check_on("./needs_g.so", **there).findings
    assert (finding.cause, finding.confidence) == ("library-unreachable", "proven")
    shop.rebuild(path, finding.fix)
    monkeypatch.chdir(there["cwd"])
    assert really_load("./needs_g.so").verdict == "loads"
