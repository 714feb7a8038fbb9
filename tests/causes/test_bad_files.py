"""corrupt-file and wrong-architecture."""

import os

import pytest

import symcheck
from tests.causes.support import HERE, calling, defining, diagnose

PADDING = b"\0" * 200
NOT_LIBRARIES = {
    "empty": (b"", "corrupt-file"),
    "a linker script": (
        b"/* GNU ld script */\nGROUP ( /lib/libc.so.6 )\n" + b" " * 64,
        "corrupt-file",
    ),
    "a Git LFS pointer": (
        b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64,
        "corrupt-file",
    ),
    "a web page": (b"<!DOCTYPE html><title>404</title>" * 4, "corrupt-file"),
    "saved as text": (b"libfoo.so.1.2", "corrupt-file"),
    "a static library": (b"!<arch>\n" + PADDING, "corrupt-file"),
    "macOS": (b"\xcf\xfa\xed\xfe" + PADDING, "wrong-architecture"),
    "Windows": (b"MZ\x90\0" + PADDING, "wrong-architecture"),
}


@pytest.mark.parametrize("kind", NOT_LIBRARIES)
def test_says_what_the_file_is(shop, kind):
    content, cause = NOT_LIBRARIES[kind]
    assert kind in diagnose(shop.write("ext.so", content), cause).message


@pytest.mark.parametrize("size", [20, 100, 5000])
def test_cut_off(shop, size):
    path = shop.library("ext.so", defining("f"))
    os.truncate(path, size)
    assert "cut off" in diagnose(path, "corrupt-file").message


def test_cut_after_its_segments_is_harmless(shop):
    path = shop.library("ext.so", defining("f"))
    os.truncate(path, path.stat().st_size - 100)
    diagnose(path)


def test_damaged_dependency_is_reinstalled(shop):
    venv = shop.environment()
    library = shop.library(f"{venv.site.relative_to(shop.root)}/libdep.so", defining("f"))
    venv.register("dep", "1.0", [library])
    path = shop.library("ext.so", calling("f"), library)
    library.write_bytes(b"")
    finding = diagnose(path, "corrupt-file", python=venv.python)
    assert finding.message == "`libdep.so` is empty"
    assert finding.fix.commands[0].endswith("install --force-reinstall --no-deps dep==1.0")


def test_object_file(shop):
    shop.run("gcc", "-c", shop.write("f.c", defining("f")), "-o", "ext.so")
    assert "-shared" in diagnose(shop.root / "ext.so", "corrupt-file").fix.summary


def test_a_pipe_is_never_opened(shop):
    os.mkfifo("ext.so")
    assert "pipe" in symcheck.check("ext.so").findings[0].message


@pytest.mark.parametrize(
    ("compiler", "name"),
    [("aarch64-linux-gnu-gcc", "aarch64"), ("i686-linux-gnu-gcc", "32-bit i686")],
)
def test_another_machine(shop, compiler, name):
    assert name in diagnose(shop.library("a.so", compiler=compiler), "wrong-architecture").message
    shop.library("libdep.so", defining("f"))
    path = shop.library("ext.so", calling("f"), *HERE, "-ldep")
    shop.library("libdep.so", defining("f"), compiler=compiler)
    assert "`libdep.so`" in diagnose(path, "wrong-architecture").message


def test_a_foreign_copy_before_a_right_one_is_passed_over(shop):
    shop.library("libdep.so", defining("f"))
    shop.library("arm/libdep.so", defining("f"), compiler="aarch64-linux-gnu-gcc")
    diagnose(shop.library("ext.so", calling("f"), "-Wl,-rpath,$ORIGIN/arm", *HERE, "-ldep"))
