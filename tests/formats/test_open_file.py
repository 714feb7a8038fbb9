"""Reads that cross the edges of pieces, and look-ups that are made in batches."""

import pytest

from symcheck.formats import open_file
from symcheck.formats.elf.symbols import Reference
from symcheck.formats.reader import Reader


@pytest.mark.parametrize("piece", [1, 2, 3, 5, 64])
def test_a_text_is_found_once_wherever_the_pieces_end(shop, monkeypatch, piece):
    monkeypatch.setattr(open_file, "_PIECE", piece)
    file = Reader().header(str(shop.write("text", "abab-aba-ababa"))).open()
    assert list(file.places_of(b"aba", 0, 14)) == [0, 5, 9, 11]
    assert list(file.places_of(b"aba", 1, 13)) == [5, 9]


@pytest.mark.parametrize("price", [0, 4096], ids=["one by one", "at once"])
def test_texts_end_at_a_nul(shop, monkeypatch, price):
    monkeypatch.setattr(open_file, "_PRICE_OF_A_READ", price)
    file = Reader().header(str(shop.write("text", b"ab\0longer\0end"))).open()
    endless = [open_file.ENDLESS] * 3
    assert file.texts([1, 0, 2, 3, 10, 1 << 40], 4) == [b"b", b"ab", b"", *endless]
    assert file.texts([1, 0, 2, 3, 10, 99], 4) == [b"b", b"ab", b"", *endless]


def test_a_reference_that_is_asked_for_twice(shop):
    script = shop.write("versions", "A { global: a; }; B { global: b; } A;")
    path = shop.library("libx.so", "int a, b;", f"-Wl,--version-script={script}")
    wanted = Reference.to("b")
    assert Reader().read(str(path)).satisfies([wanted, wanted]) == [wanted]
