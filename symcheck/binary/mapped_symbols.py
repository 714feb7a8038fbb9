"""The symbol table of a mapped 64-bit little-endian file."""

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from symcheck.binary import elf
from symcheck.binary.hash_tables import GnuHashTable, SysvHashTable
from symcheck.binary.image import MAX_NAME, Image
from symcheck.binary.model import (
    DamagedError,
    Reference,
    Relocations,
    Symbol,
    SymbolTable,
    decode,
    encode,
)

_SYMBOL = struct.Struct("<IBBHQ8x")
_RELOCATION_SIZE = 24
_half = struct.Struct("<H").unpack_from


class MappedSymbols(SymbolTable):
    def __init__(self, image: Image, values: Mapping[int, int]) -> None:
        self._image = image
        self._values = values
        self._strings, end = image.span(values[elf.DT_STRTAB], "string table")
        self._strings_end = min(end, self._strings + values.get(elf.DT_STRSZ, end))
        self._symbols, end = image.span(values[elf.DT_SYMTAB], "symbol table")
        self._capacity = (end - self._symbols) // _SYMBOL.size
        self._versions = 0
        if elf.DT_VERSYM in values:
            self._versions, end = image.span(values[elf.DT_VERSYM], "version table")
            self._capacity = min(self._capacity, (end - self._versions) // 2)
        self._table: GnuHashTable | SysvHashTable | None = None
        if elf.DT_GNU_HASH in values:
            self._table = GnuHashTable(image, values[elf.DT_GNU_HASH])
        elif elf.DT_HASH in values:
            self._table = SysvHashTable(image, values[elf.DT_HASH])

    def lookup(self, name: str, name_hash: int | None = None) -> Sequence[Symbol]:
        if self._table is None:
            return ()
        raw = encode(name)
        data, terminated, found = self._image.data, raw + b"\0", []
        for index in self._table.indexes(raw, name_hash):
            if index < self._capacity:
                fields = _SYMBOL.unpack_from(data, self._symbols + _SYMBOL.size * index)
                start = self._strings + fields[0]
                if data[start : start + len(terminated)] == terminated:
                    version = _half(data, self._versions + 2 * index)[0] if self._versions else 1
                    found.append(_symbol(name, fields, version))
        return found

    def might_define(self, references: Iterable[Reference]) -> list[Reference]:
        return self._table.filter(references) if self._table else []

    def exports(self) -> Iterator[Symbol]:
        with suppress(DamagedError):  # the rest of a damaged table is out of anyone's reach
            for index in self._table.reachable() if self._table else ():
                if (symbol := self.entry(index)).is_export:
                    yield symbol

    def names_containing(self, fragment: str) -> Iterator[str]:
        data, raw, position = self._image.data, encode(fragment), self._strings
        while (hit := data.find(raw, position, self._strings_end)) >= 0:
            start = data.rfind(b"\0", max(self._strings, hit - MAX_NAME), hit) + 1
            end = data.find(b"\0", hit, self._strings_end)
            if end < 0:
                return
            if start and end - start < MAX_NAME:
                yield decode(data[start:end])
                # Linkers store a name that ends another one inside it.
                yield decode(data[hit:end])
                inner = data.rfind(b"_Z", start + 1, hit + 2)
                if inner > 0:
                    yield decode(data[inner:end])
            position = end + 1

    def count_names(self, fragment: str) -> int:
        data, raw, count = self._image.data, encode(fragment), 0
        position = self._strings
        while position := data.find(raw, position, self._strings_end) + 1:
            count += 1
        return count

    def entry(self, index: int) -> Symbol:
        if index >= self._capacity:
            raise DamagedError("a relocation names a symbol past the end of its table")
        data = self._image.data
        fields = _SYMBOL.unpack_from(data, self._symbols + _SYMBOL.size * index)
        version = _half(data, self._versions + 2 * index)[0] if self._versions else 1
        return _symbol(decode(self._image.string(self._strings + fields[0])), fields, version)

    def undefined_among(self, indexes: Iterable[int]) -> list[int]:
        end = self._symbols + self._capacity * _SYMBOL.size
        sections = memoryview(self._image.data)[self._symbols : end].cast("H")[3::12]
        try:
            return [index for index in indexes if not sections[index]]
        except IndexError:
            raise DamagedError("a relocation names a symbol past the end of its table") from None

    def relocations(self) -> tuple[Relocations, Relocations]:
        values = self._values
        data, data_size = values.get(elf.DT_RELA, 0), values.get(elf.DT_RELASZ, 0)
        plt, plt_size = values.get(elf.DT_JMPREL, 0), values.get(elf.DT_PLTRELSZ, 0)
        if data and plt and data + data_size == plt + plt_size:  # old linkers count both
            data_size -= plt_size
        relative = values.get(elf.DT_RELACOUNT, 0) * _RELOCATION_SIZE
        return self._columns(data, data_size, relative), self._columns(plt, plt_size, 0)

    def _columns(self, address: int, size: int, skip: int) -> Relocations:
        size -= size % _RELOCATION_SIZE
        if not address or size <= 0:
            return Relocations((), ())
        start, end = self._image.span(address, "relocation table")
        if start + size > end:
            raise DamagedError("its relocation table runs past the end of its segment")
        words = memoryview(self._image.data)[start + min(skip, size) : start + size].cast("I")
        return Relocations(words[3::6], words[2::6])


def _symbol(name: str, fields: tuple[int, ...], version: int) -> Symbol:
    _, info, other, section, value = fields
    return Symbol(name, info >> 4, info & 15, other & 3, section, value, version)
