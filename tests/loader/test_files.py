"""Files that the loader skips, refuses or dies of, and files as real tools write them."""

import os
import struct
from pathlib import Path

import pytest

from symcheck.formats.elf import constants as elf
from symcheck.formats.reader import Reader
from symcheck.loading.failures import Refusal
from tests.formats import writer
from tests.formats.writer import Library
from tests.loader.oracle import Case, cases

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="offsets are x86-64's")

LOAD, DYNAMIC, STACK = 64, 120, 176  # where the writer puts each program header
GOOD = "b/liba.so"


def patched(*changes, library=None):
    content = bytearray((library or Library()).encode())
    for offset, layout, value in changes:
        struct.pack_into(f"<{layout}", content, offset, value)
    return bytes(content)


def candidate(outcome, content):
    """A good copy comes later in the search."""
    files = {"m.so": Library(["liba.so"], rpath="a:b"), "a/liba.so": content, GOOD: Library()}
    return Case(outcome, files)


CANDIDATES = {
    "another class": candidate(GOOD, Library(machine="i686")),
    "an unknown class": candidate(GOOD, patched((4, "B", 9))),
    "another machine": candidate(GOOD, Library(machine="aarch64")),
    "only another class": Case("wrong ELF class: ELFCLASS32", {"m.so": Library(machine="i686")}),
    "only another machine": Case("No such file", {"m.so": Library(machine="aarch64")}),
    "empty": candidate("a/liba.so: file too short", b""),
    "a short linker script": candidate("file too short", b"INPUT(libb.so)"),
    "a long linker script": candidate("invalid ELF header", b"INPUT(libb.so)\n" * 9),
    "a folder": candidate("cannot read file data: Is a directory", None),
    "big-endian": candidate("not little-endian", patched((5, "B", 2))),
    "identity version": candidate("version ident does not match", patched((6, "B", 2))),
    "FreeBSD's": candidate("OS ABI invalid", patched((7, "B", 9))),
    "an ABI version": candidate("ABI version invalid", patched((8, "B", 1))),
    "a GNU ABI version": candidate("a/liba.so", patched((7, "B", 3), (8, "B", 2))),
    "too new a GNU ABI version": candidate(
        "ABI version invalid", patched((7, "B", 3), (8, "B", 9))
    ),
    "padding": candidate("nonzero padding", patched((12, "B", 1))),
    "file version": candidate("file version does not match", patched((20, "I", 2))),
    "an object file": candidate("only ET_DYN and ET_EXEC", patched((16, "H", 1))),
    "an executable": candidate("liba.so: cannot dynamically load exec", patched((16, "H", 2))),
    "a PIE": candidate("position-independent", Library(flags=writer.PIE)),
    "entry size": candidate("phentsize not the expected", patched((54, "H", 64))),
    "headers past the end": candidate("cannot read file data", patched((32, "Q", 1 << 20))),
    "no headers": candidate("no loadable segments", patched((56, "H", 0))),
    "nothing to load": candidate("no loadable segments", patched((LOAD, "I", 0))),
    "no dynamic segment": candidate("no dynamic section", patched((DYNAMIC, "I", 0))),
    "an empty dynamic segment": candidate("no dynamic section", patched((DYNAMIC + 32, "Q", 0))),
    "misaligned": candidate("address/offset not p", patched((LOAD + 8, "Q", 8))),
    "larger than memory": candidate("failed to map segment", patched((LOAD + 40, "Q", 1 << 60))),
    "not for dlopen": candidate("liba.so: shared object cannot be", Library(flags=writer.NOOPEN)),
    "not for dlopen, but preloaded": Case(
        "loads", {"m.so": Library(flags=writer.NOOPEN)}, variables={"LD_PRELOAD": "./m.so"}
    ),
    "a preloaded PIE is left out": Case(
        "position-independent",
        {"m.so": Library(flags=writer.PIE)},
        variables={"LD_PRELOAD": "./m.so"},
    ),
    "a dynamic segment outside the file": candidate(
        "crashes", patched((DYNAMIC + 16, "Q", 1 << 46))
    ),
}


@cases(CANDIDATES)
def test_candidates(check, case):
    check(case)


BY_BUILD = {
    "s390x": patched((5, "B", 2), (18, "H", 0x1600)),
    "foreign ABI": patched((7, "B", 9), (18, "H", 183)),
    "foreign version": patched((20, "I", 2), (18, "H", 183)),
    "alignment": patched((LOAD + 48, "Q", 24)),
    "executable stack": Library(stack=7),
    "no stack header": Library(stack=None),
}


@pytest.mark.parametrize("content", BY_BUILD.values(), ids=BY_BUILD)
def test_what_differs_between_builds_of_glibc(rig, content):
    rig.lay_out(candidate("", content).files)
    assert rig.agree().verdict in ("loads", "fails")


def test_every_value_of_the_identity_and_type_bytes(rig):
    changes = [(offset, "B", value) for offset in range(24) for value in (0, 1, 2, 3, 4, 255)]
    files = {f"./{n}.so": patched(change) for n, change in enumerate(changes)}
    rig.lay_out(files)
    real, simulated = rig.answers(files, (), {})
    assert simulated == real
    assert len(real) == len(files)


SOURCE = """
extern int shared, missing(void) __attribute__((weak));
extern int provided(void);
int *pointers[] = {&shared, (int *) pointers};
static __thread int counter;
static int one(void) { return 1; }
static void *choose(void) { return one; }
int chosen(void) __attribute__((ifunc("choose")));
int entry(void) { return provided() + missing() + chosen() + counter++ + puts(""); }
"""
LINKS = {
    "plain": [],
    "gold": ["-fuse-ld=gold"],
    "old hash table": ["-Wl,--hash-style=sysv"],
    "both hash tables": ["-Wl,--hash-style=both"],
    "packed relocations": ["-Wl,-z,pack-relative-relocs"],
    "no PLT": ["-fno-plt", "-Wl,-z,now"],
    "descriptors": ["-mtls-dialect=gnu2"],
    "initial exec": ["-ftls-model=initial-exec"],
    "symbolic": ["-Wl,-Bsymbolic"],
    "text relocations": ["-fno-PIC", "-mcmodel=large", "-D__thread="],
    "a base address": ["-Wl,-Ttext-segment=0x10000000"],
}


def without_sections(path):
    content = bytearray(path.read_bytes())
    loads = Reader().header(str(path)).of_type(elf.PT_LOAD)
    end = max(load.offset + load.file_size for load in loads)
    path.with_name(f"cut-{path.name}").write_bytes(content[:end])
    content[40:48], content[60:64] = bytes(8), bytes(4)
    path.with_name(f"bare-{path.name}").write_bytes(content[:end])


@pytest.mark.parametrize("flags", LINKS.values(), ids=LINKS)
def test_real_linkers_patchelf_and_stripping(shop, check, flags):
    module = shop.library("m.so", SOURCE, *flags)
    shop.run("patchelf", "--add-needed", "liba.so", "--output", "p.so", module)
    shop.run("patchelf", "--set-rpath", "x" * 200 + ":.", "p.so")
    without_sections(module)
    without_sections(shop.root / "p.so")
    names = [f"./{kind}{name}" for kind in ("", "cut-", "bare-") for name in ("m.so", "p.so")]
    check(
        Case("undefined symbol: provided", {"liba.so": Library(defines=["shared"])}, tuple(names))
    )
    check(
        Case(
            "loads",
            {"all.so": Library(defines=["shared", "provided"])},
            ("global ./all.so", *names),
        )
    )


def test_a_provider_that_patchelf_has_rearranged(shop, check):
    library = shop.library("a.so", "".join(f"int f{n};" for n in range(50)))
    shop.run("patchelf", "--set-soname", "s" * 300, library)
    without_sections(library)
    uses = [f"f{n}" for n in range(51)]
    check(Case("undefined symbol: f50", {"m.so": Library(["./bare-a.so"], uses=uses)}))


def test_a_versioned_dependency_that_patchelf_removed(shop, check):
    shop.library("m.so", "double f(double x) { return cbrt(x); }", "-lm")
    shop.run("patchelf", "--remove-needed", "libm.so.6", "m.so")
    check(Case("ld.so: dl-version.c", {}))


def test_packed_relocations_need_their_version(shop, rig):
    module = shop.library("m.so", 'void f() { puts(""); }', "-Wl,-z,pack-relative-relocs")
    content = module.read_bytes()
    if b"GLIBC_ABI_DT_RELR" not in content:
        pytest.skip("this toolchain does not pack relocations")
    entry = content.index(struct.pack("<I", 0xFD0E42))
    module.write_bytes(
        content[:entry] + struct.pack("<IH", 1, 2) + content[entry + 6 :].replace(b"RELR", b"GONE")
    )
    module.write_bytes(module.read_bytes().replace(b"DT_RELR", b"DT_GONE"))
    assert "DT_RELR without" in rig.agree().error


def test_a_debug_only_file(shop, check):
    shop.run("objcopy", "--only-keep-debug", shop.library("a.so", "int f;", "-g"), "m.so")
    check(Case("object file has no dynamic section", {}))


def test_segments_closer_than_a_page(shop, rig):
    shop.library(
        "m.so", "int f = 1;", "-nostdlib", "-Wl,-z,max-page-size=64,-z,common-page-size=64"
    )
    assert rig.agree().verdict == "fails"


def test_a_processor_level_that_does_not_exist(shop, check):
    module = shop.library("m.so", "", "-Wl,-z,x86-64-v2")
    needed = struct.pack("<II", 0xC0008002, 4)
    module.write_bytes(module.read_bytes().replace(needed + b"\2", needed + b"\x10"))
    check(Case("./m.so: CPU ISA level is lower than required", {}))


def test_an_executable_supplies_copied_data_and_addresses(shop, check):
    shop.library("liba.so", "int copied = 1; void addressed(void) {}")
    part = shop.write(
        "part.c", "extern int copied; void addressed(); void *f() { copied++; return addressed; }"
    )
    host = ("-no-pie", "-fno-pie", str(part), f"-L{shop.root}", "-la", "-Wl,-rpath,$ORIGIN")
    uses = ["copied", "addressed", writer.use("addressed", "call")]
    check(Case("loads", {"m.so": Library(uses=uses)}, host=host))


@pytest.mark.parametrize("patchelf", [False, True])
def test_truncation_at_every_length(shop, rig, patchelf):
    """The rest of the last page reads as zeros.

    Where that wipes a table, the loader does anything at all, and we call it a crash.
    """
    source = "int data[50] = {1}; int f(void) { return puts(0); }"
    whole = shop.library("whole.so", source, "-s", "-Wl,-z,noseparate-code")
    if patchelf:
        shop.run("patchelf", "--set-rpath", "x" * 99, whole)
    content, verdicts = whole.read_bytes(), set()
    last_page = len(content) - len(content) % 4096
    for length in [*range(0, len(content), 47), 63, 64, 4096, 4097]:
        Path(f"{length}.so").write_bytes(content[:length])
        (real,), (simulated,) = rig.answers([f"./{length}.so"], (), {})
        verdicts.add(real.verdict)
        if simulated.verdict == "crashes":
            assert rig.load.failures[0].reason is Refusal.TRUNCATED
        if not (patchelf and simulated.verdict == "crashes" and length > last_page):
            assert (length, simulated) == (length, real)
    assert verdicts >= {"fails", "crashes"}
