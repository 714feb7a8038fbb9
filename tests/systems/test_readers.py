"""Our readers of PE and Mach-O files, against LIEF and against damage."""

import random
from contextlib import suppress

import pytest

import symcheck
from symcheck.formats.reader import Reader
from tests.systems.apple import ARM, dylib
from tests.systems.pe_writer import X64, X86, Dll


def tables(path, *, always_lief):
    reader = Reader(always_lief=always_lief)
    try:
        found = reader.read(str(path)).tables
        assert ("sandbox" in vars(reader)) == always_lief
        return set(found.imports), found.exports
    finally:
        reader.close()


def written(shop, machine=X64):
    imports = {"One.dll": ["first", 7], "second": ["?name@@YAXXZ"]}
    exports = ["PyInit_x", "front=back.inner", "counted=back.#2"]
    return Dll(imports, exports, {"late.dll": ["later", 3]}, machine).write(shop.root / "x.pyd")


def linked(shop):
    shop.write("a.c", "int data; int one(void) { return 1; } int two(void) { return 2; }")
    shop.write("b.c", "int one(void), two(void); int PyInit_x(void) { return one() + two(); }")
    shop.write("a.def", "EXPORTS\none\ntwo @9 NONAME\ndata DATA\n")
    for name, more in (
        ("a", ["/def:a.def"]),
        ("b", ["a.lib", "/export:PyInit_x", "/export:on=a.one"]),
    ):
        shop.run("clang", "--target=x86_64-pc-windows-msvc", "-c", f"{name}.c", "-o", f"{name}.obj")
        shop.run("lld-link", "/dll", "/noentry", "/nodefaultlib", f"{name}.obj", *more)
    return shop.root / "b.dll"


def for_macos(shop):
    inner = dylib(shop, "libinner.dylib", defines=["one", "two"])
    symbols = {"defines": ["own", "own_too", "PyInit_x"], "uses": ["one", "flat"], "weak": ["two"]}
    flags = ("-undefined", "dynamic_lookup", "-rpath", "@loader_path")
    return dylib(shop, "x.so", inner, *flags, **symbols)


@pytest.mark.parametrize("make", [written, lambda shop: written(shop, X86), linked, for_macos])
def test_both_readers_agree(shop, make):
    path = make(shop)
    imports, exports = tables(path, always_lief=False)
    assert len(imports) > 1 and "PyInit_x" in exports
    assert (imports, exports) == tables(path, always_lief=True)


@pytest.mark.parametrize(("make", "platform"), [(written, "win_amd64"), (for_macos, ARM)])
def test_a_damaged_file_gets_a_finding_or_a_refusal(shop, make, platform):
    path, chance = make(shop), random.Random(platform)
    whole = path.read_bytes()
    used = [place for place, byte in enumerate(whole) if byte]
    for number in range(60):
        content, place = bytearray(whole), chance.choice(used)
        content[place : place + 2] = chance.randbytes(2)
        shop.write(f"damaged/{number}/{path.name}", bytes(content))
        shop.write(f"cut/{number}/{path.name}", whole[:place])
    for number in range(0, 60, 6):
        report = symcheck.check(shop.root / f"cut/{number}/{path.name}", platform=platform)
        assert {finding.cause for finding in report.findings} <= {
            "corrupt-file",
            "wrong-architecture",
        }
        assert not report.ok
    with suppress(symcheck.InputError):
        assert str(symcheck.check("damaged", platform=platform)).replace("\n", "").isprintable()
