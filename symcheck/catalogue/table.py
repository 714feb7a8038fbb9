"""One package's data file: its releases, and a hash table from a name to where it is exported.

Block 0 is the header. Then come the buckets, which hold 32 more bits of each name's hash and the
number of its row, and then the pages of rows. Names that came and went together share a row.
"""

import hashlib
import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from symcheck.catalogue.blocks import BlockFile, CatalogueError, join_blocks
from symcheck.catalogue.release import Release
from symcheck.host.own_libraries import llvm_demangler, own_zlib
from symcheck.symbols import portable_neutral

KEY_BITS = 44
_BUCKETS = 1 << KEY_BITS - 32
_ENTRY = struct.Struct("<IH")
_ROWS_IN_PAGE = 32
# If these hash otherwise than when the data was made, every look-up would miss in silence.
_PROBES = (
    "plain_c",
    "_ZNK1a1b1cB5cxx11ERKSt6vectorIS1_IlSaIlEESaIS3_EEPKc",
    "_ZN1a1fIfEEPT_RKSsOSt8functionIFvmEE",
    "_ZTVN1a1bE",
)


class Place(NamedTuple):
    """A library that exports a name. Only libstdc++ and glibc have the other two fields."""

    library: str
    version: str = ""
    new_abi: bool = False


# For each place, the releases that have the name there: bit 0 is the oldest.
Row = Mapping[Place, int]


def key_of(name: str) -> int:
    text = portable_neutral(name).encode("utf-8", "backslashreplace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()) >> 64 - KEY_BITS


class Table:
    def __init__(self, path: Path) -> None:
        self._blocks = BlockFile(path)
        self._header = _decode(self._blocks[0])
        self._pages: dict[int, list[Row]] = {}

    @cached_property
    def releases(self) -> tuple[Release, ...]:
        return tuple(
            Release(**{name: _list_to_tuple(value) for name, value in fields.items()})
            for fields in self._header["releases"]
        )

    def find(self, key: int) -> Row:
        bucket = self._bucket(key >> 32)
        wanted = (key & 0xFFFFFFFF).to_bytes(4, "little")
        at = bucket.find(wanted)
        while at > 0 and at % _ENTRY.size:
            at = bucket.find(wanted, at + 1)
        return {} if at < 0 else self._row(_ENTRY.unpack_from(bucket, at)[1])

    def rows(self) -> Iterator[tuple[int, Row]]:
        for high in range(_BUCKETS):
            for low, row in _ENTRY.iter_unpack(self._bucket(high)):
                yield high << 32 | low, self._row(row)

    @cached_property
    def _keys_agree(self) -> bool:
        return bool(self._header["probes"] == [key_of(name) for name in _PROBES])

    def _bucket(self, index: int) -> bytes:
        # Without a demangler, the names of C functions are still found.
        if llvm_demangler() and not self._keys_agree:
            raise CatalogueError.about(self._blocks.path, "it was made with another demangler")
        return self._blocks[1 + index]

    def _row(self, number: int) -> Row:
        page, index = divmod(number, _ROWS_IN_PAGE)
        if page not in self._pages:
            places = [Place(*place) for place in self._header["places"]]
            self._pages[page] = [
                {places[place]: releases for place, releases in row}
                for row in _decode(self._blocks[1 + _BUCKETS + page])
            ]
        return self._pages[page][index]


def pack_table(releases: Sequence[Release], rows: Mapping[int, Row]) -> bytes:
    """Serialise a package's table. The bytes depend only on the content of the arguments."""
    places = sorted({place for row in rows.values() for place in row})
    place_numbers = {place: number for number, place in enumerate(places)}
    plain = {
        key: tuple(sorted((place_numbers[place], bits) for place, bits in row.items()))
        for key, row in rows.items()
    }
    distinct = sorted(set(plain.values()))
    row_numbers = {row: number for number, row in enumerate(distinct)}
    buckets = [bytearray() for _ in range(_BUCKETS)]
    for key in sorted(plain):
        buckets[key >> 32] += _ENTRY.pack(key & 0xFFFFFFFF, row_numbers[plain[key]])
    header = {
        "releases": [asdict(release) for release in releases],
        "places": places,
        "probes": [key_of(name) for name in _PROBES],
    }
    pages = [distinct[at : at + _ROWS_IN_PAGE] for at in range(0, len(distinct), _ROWS_IN_PAGE)]
    return join_blocks([_encode(header), *map(bytes, buckets), *map(_encode, pages)])


def _encode(value: object) -> bytes:
    return bytes(own_zlib().compress(json.dumps(value, separators=(",", ":")).encode(), 9))


def _decode(block: bytes) -> Any:
    return json.loads(own_zlib().decompress(block))


def _list_to_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
