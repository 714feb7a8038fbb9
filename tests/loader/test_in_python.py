"""The process that a real interpreter starts as."""

import sys

import pytest

from symcheck.errors import InputError
from symcheck.formats.reader import Reader
from symcheck.platforms.linux.loader import LinuxLoader
from symcheck.targets.discovery import discover
from tests.formats.writer import Library, Use
from tests.loader.oracle import GLIBC
from tests.toolchain import other_python, really_load

FILES = {
    "api.so": Library(uses=["PyErr_Occurred", "cos"]),
    "unicode.so": Library(uses=["PyUnicodeUCS2_Decode"]),
    "newer.so": Library(uses=["PyDict_GetItemRef"]),
    "zlib.so": Library(uses=["inflate"]),
    "libpython.so": Library(["libpython3.11.so.1.0"]),
    "fits.so": Library(uses=[Use(None, "initial exec")], tls=1500),
    "overflows.so": Library(uses=[Use(None, "initial exec")], tls=1900),
}


def started(python):
    environment = discover(str(python), Reader())
    loader = LinuxLoader(environment.tree, environment.reader, environment.system)
    return loader, loader.start(environment.interpreter.path, environment.variables)


@pytest.mark.parametrize("version", ["2.7", "3.6", "3.11", "3.13", "system"])
def test_an_import_sees_what_we_see(shop, version):
    python = "/usr/bin/python3" if version == "system" else other_python(version)
    loader, process = started(python)
    for name, library in FILES.items():
        path = shop.write(name, library.encode(GLIBC.machine))
        load = loader.open(process, str(path))
        assert (load.verdict, load.error) == really_load(path, python=python)


def test_an_interpreter_that_cannot_start(shop, monkeypatch):
    shop.write("libc.so.6", "not a library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(shop.root))
    with pytest.raises(InputError, match=r"cannot start: .*libc.so.6: file too short"):
        started(sys.executable)
