"""corrupt-file and wrong-architecture."""

import os
import struct

import pytest
from elftools.elf.elffile import ELFFile

import symcheck
from symcheck.host.patchelf import patchelf
from tests.causes.support import HERE, calling, defining, diagnose
from tests.toolchain import really_load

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


VARIABLES = "static volatile char buffer[1 << 16]; int f(void) { return buffer[32768]++; }"
AT_LOAD = "__attribute__((constructor)) static void start(void) { f(); }"


def misplace_variables(path):
    """Move the address in the header of `.bss` past its segment, as a faulty editor does."""
    with open(path, "r+b") as stream:
        file = ELFFile(stream)
        index = file.get_section_index(".bss")
        address = file.get_section(index)["sh_addr"]
        stream.seek(file["e_shoff"] + index * file["e_shentsize"] + 16)
        stream.write(struct.pack("<Q", address + 0x1000))


def test_a_wrong_section_header_is_a_warning(shop):
    path = shop.library("ext.so", VARIABLES + AT_LOAD)
    misplace_variables(path)
    finding = diagnose(path, "corrupt-file")
    assert (finding.severity, really_load(path).verdict) == ("warning", "loads")
    assert "wrong address for `.bss`" in finding.message


@pytest.mark.parametrize(("use", "outcome"), [(AT_LOAD, "crashes"), ("", "loads")])
@pytest.mark.parametrize("checked", ["libdep.so", "ext.so", "."])
def test_variables_that_strip_has_cut_off(shop, use, outcome, checked):
    library = shop.library("libdep.so", VARIABLES + use)
    user = shop.library("ext.so", calling("f"), *HERE, "-ldep")
    # This adds a segment behind the variables. Without one they would fall into another mapping.
    patchelf(str(library), "--set-rpath", "/far")
    misplace_variables(library)
    shop.run("strip", library)
    assert really_load(user).verdict == outcome
    report = symcheck.check(checked)
    assert {result.verdict for result in report.results} == {"crashes"}
    assert {(f.cause, f.severity) for f in report.findings} == {("corrupt-file", "error")}
    assert all("lost the memory for its variables" in f.message for f in report.findings)


def test_variables_that_lie_in_a_read_only_segment(shop):
    path = shop.library("ext.so", "static volatile int n; int f(void) { return n++; }")
    with open(path, "r+b") as stream:
        file = ELFFile(stream)
        section = file["e_shoff"] + file.get_section_index(".bss") * file["e_shentsize"]
        stream.seek(section + 16)
        stream.write(struct.pack("<Q", 64))
    assert "wrong address for `.bss`" in diagnose(path, "corrupt-file").message


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_sound_sections_are_no_damage(shop, linker):
    local = "__thread char large[1 << 20]; char *g(void) { return large; }"
    path = shop.library("ext.so", VARIABLES + AT_LOAD + local, f"-fuse-ld={linker}")
    diagnose(path)
    shop.run("strip", path)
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
