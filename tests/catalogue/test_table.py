import random

import pytest

from symcheck.catalogue import table
from symcheck.catalogue.blocks import CatalogueError
from symcheck.catalogue.release import Release
from symcheck.catalogue.table import Place, Table, key_of, pack_table

RELEASES = (Release("torch", "1.0", 0, ("liba.so",)), Release("torch", "2.0", 1, ("liba.so",)))
ROWS = {
    key_of(f"name{n}"): {Place(f"lib{n % 40}.so"): n % 3 + 1, Place("libb.so", "V_1", True): 2}
    for n in range(300)
}
PACKED = pack_table(RELEASES, ROWS)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "torch.bin"
    path.write_bytes(PACKED)
    return path


def test_round_trip(path):
    read = Table(path)
    assert read.releases == RELEASES
    assert dict(read.rows()) == ROWS
    assert {key: read.find(key) for key in ROWS} == ROWS
    assert read.find(key_of("absent")) == {}


def test_bytes_that_straddle_two_entries_are_no_match(path):
    rows = {0x11110000: {Place("a"): 1}, 0x22223333: {Place("a"): 1}}
    path.write_bytes(pack_table(RELEASES, rows))
    assert Table(path).find(0x00001111) == Table(path).find(0x33330000) == {}


def test_damage_is_an_error_and_never_a_wrong_answer(path):
    chance, noticed = random.Random(1), 0
    for _ in range(150):
        data = bytearray(PACKED)
        at, length = chance.randrange(len(data)), chance.choice([1, 12, 4096])
        data[at : at + length] = chance.choice([bytes(length), chance.randbytes(length), b""])
        path.write_bytes(data)
        try:
            read = Table(path)
            assert read.releases == RELEASES
            assert {key: read.find(key) for key in ROWS} == ROWS
            assert not any(read.find(key ^ 1) for key in ROWS)
        except CatalogueError:
            noticed += 1
    assert noticed > 50


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (None, "no such file"),
        (b"", "it is empty"),
        (b"version https://git-lfs", "not in the format"),
        (PACKED[:25], "it is damaged"),
        (PACKED[:-1], "it is damaged"),
    ],
    ids=["missing", "empty", "foreign", "no directory", "last byte"],
)
def test_says_what_is_wrong(path, content, fault):
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(CatalogueError, match=f"torch.bin: .*{fault}.*reinstall symcheck"):
        dict(Table(path).rows())


def test_refuses_data_keyed_on_other_text(path, monkeypatch):
    monkeypatch.setattr(table, "portable_neutral", lambda name: name)
    with pytest.raises(CatalogueError, match="another demangler"):
        Table(path).find(key_of("name1"))
