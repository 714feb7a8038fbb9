import random

import pytest

from symcheck.formats.elf import linker_tables as evidence
from symcheck.formats.elf.linker_tables import linker_tables, unexported_definitions
from symcheck.formats.elf.sections import compilers
from symcheck.formats.reader import Reader

SOURCE = """
extern int imported(void);
static int local(void) { return imported(); }
__attribute__((visibility("hidden"))) int hidden(void) { return local(); }
__attribute__((visibility("hidden"))) int not_hidden(void) { return 0; }
int shown(void) { return hidden(); }
int scripted(void) { return 1; }
"""
NAMES = {"imported", "local", "hidden", "shown", "scripted", "absent", "hid", "den", "a.so.c"}


@pytest.fixture(scope="module")
def reader():
    reader = Reader()
    yield reader
    reader.close()


@pytest.mark.parametrize("too_large", [False, True])
@pytest.mark.parametrize("padding", [0, 100])
@pytest.mark.parametrize("flags", [(), ("-m32", "-nostdlib")])
def test_local_and_hidden_definitions(shop, reader, monkeypatch, too_large, padding, flags):
    if too_large:
        monkeypatch.setattr(evidence, "_MAX_LIEF_SIZE", 0)
    shop.write("map", "V1 { global: shown; local: *; };")
    header = Reader().header(str(shop.library("a.so", SOURCE, "-Wl,--version-script=map", *flags)))
    names = NAMES | {f"other{number}" for number in range(padding)}
    assert unexported_definitions(reader.sandbox, header, names) == {"local", "hidden", "scripted"}
    assert (linker_tables(reader.sandbox, header) is None) == too_large


def test_a_static_namesake_of_an_export_does_not_count(shop, reader):
    shop.write("b.c", "static int shown(void) { return 2; } int b(void) { return shown(); }")
    header = Reader().header(str(shop.library("a.so", SOURCE, "b.c")))
    assert unexported_definitions(reader.sandbox, header, ["shown", "local"]) == {"local"}


@pytest.mark.parametrize(("flags", "name"), [((), "imported"), ((), "shown"), (("-s",), "local")])
def test_no_worker_is_started_without_a_candidate(shop, flags, name):
    reader = Reader()
    header = reader.header(str(shop.library("a.so", SOURCE, *flags)))
    assert unexported_definitions(reader.sandbox, header, [name]) == set()
    assert reader.sandbox._worker is None


def test_compilers_agree_with_lief(shop, reader):
    header = Reader().header(str(shop.library("a.so", SOURCE, compiler="clang")))
    assert any("clang version" in comment for comment in compilers(header))
    assert list(compilers(header)) == linker_tables(reader.sandbox, header).comments


def test_damage_gives_no_wrong_names(shop, reader, monkeypatch):
    monkeypatch.setattr(evidence, "_MAX_LIEF_SIZE", 0)
    whole, chance = shop.library("a.so", SOURCE).read_bytes(), random.Random(1)
    for number in range(200):
        data = bytearray(whole)
        data[-chance.randrange(1, 400)] = 255  # among the last section headers
        header = Reader().header(str(shop.write(f"{number}.so", bytes(data))))
        assert unexported_definitions(reader.sandbox, header, NAMES) <= {"local", "hidden"}


@pytest.mark.parametrize("content", [b"", b"text", b"\x7fELF\2\1" + b"\xff" * 100])
def test_other_files_have_no_evidence(shop, reader, content):
    header = Reader().header(str(shop.write("a.so", content)))
    assert linker_tables(reader.sandbox, header) is None
    assert compilers(header) == ()
    assert unexported_definitions(reader.sandbox, header, NAMES) == set()
