"""The symbol table of a mapped 64-bit little-endian file."""

import struct
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import cast

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.hash_tables import GnuHashTable, SysvHashTable
from symcheck.formats.elf.mapped_file import MAX_NAME, MappedFile
from symcheck.formats.elf.symbols import Reference, Relocations, Symbol, SymbolTable, decode, encode
from symcheck.formats.limits import MAX_RELOCATIONS, MAX_SEARCHED

_SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATION_SIZE = 24
_FEW, _MAX_HITS = 10_000, 500_000
_IS_ZERO = b"\1" + bytes(255)
_PAST_THE_END = "a relocation names a symbol past the end of its table"
# Twice as fast as Symbol(...), whose constructor is written in Python.
_symbol = cast("Callable[[tuple[object, ...]], Symbol]", partial(tuple.__new__, Symbol))
_half = struct.Struct("<H").unpack_from


class MappedSymbols(SymbolTable):
    def __init__(self, mapped: MappedFile, values: Mapping[int, int]) -> None:
        self._mapped = mapped
        self._values = values
        self._strings, end = mapped.span(values[elf.DT_STRTAB], "string table")
        size = min(values.get(elf.DT_STRSZ, end), MAX_SEARCHED)
        self._strings_end = min(end, self._strings + size)
        self._symbols, end = mapped.span(values[elf.DT_SYMTAB], "symbol table")
        self._capacity = (end - self._symbols) // _SYMBOL.size
        self._versions = 0
        if elf.DT_VERSYM in values:
            self._versions, end = mapped.span(values[elf.DT_VERSYM], "version table")
            self._capacity = min(self._capacity, (end - self._versions) // 2)
        self._table: GnuHashTable | SysvHashTable | None = None
        if elf.DT_GNU_HASH in values:
            self._table = GnuHashTable(mapped, values[elf.DT_GNU_HASH])
        elif elf.DT_HASH in values:
            self._table = SysvHashTable(mapped, values[elf.DT_HASH])

    def lookup(self, name: str, name_hash: int | None = None) -> Sequence[Symbol]:
        reference = Reference.to(name) if name_hash is None else Reference(name, name_hash)
        return next((symbols for _, symbols in self.lookup_all([reference])), ())

    def lookup_all(
        self, references: Iterable[Reference]
    ) -> Iterator[tuple[Reference, Sequence[Symbol]]]:
        # The hottest loop there is, so it calls nothing of ours.
        data, symbols, versions = self._mapped.data, self._symbols, self._versions
        strings, capacity, unpack = self._strings, self._capacity, _SYMBOL.unpack_from
        for reference, indexes in self._table.probe(references) if self._table else ():
            name, found = reference.name, []
            raw = name.encode("utf-8", "surrogateescape") + b"\0"
            for index in indexes:
                if index < capacity:
                    start, info, other, section, value, size = unpack(data, symbols + 24 * index)
                    if data[strings + start : strings + start + len(raw)] == raw:
                        version = _half(data, versions + 2 * index)[0] if versions else 1
                        row = (name, info >> 4, info & 15, other & 3, section, value, version, size)
                        found.append(_symbol(row))
            yield reference, found

    def exports(self) -> Iterator[Symbol]:
        with suppress(DamagedError):  # the rest of a damaged table is out of anyone's reach
            for index in self._table.reachable() if self._table else ():
                if (symbol := self.entry(index)).is_export:
                    yield symbol

    @cached_property
    def hashed(self) -> Sequence[int]:
        return self._table.reachable() if self._table else ()

    def _read_hashes(self) -> Sequence[int]:
        if isinstance(self._table, GnuHashTable):
            return self._table.chain_hashes()
        return super()._read_hashes()

    def _among(self, hashes: Iterable[int]) -> frozenset[int]:
        # A set for a framework's library would take tens of megabytes.
        if isinstance(self._table, GnuHashTable) and len(self.hashed) > _FEW:
            return self._table.among(hashes)
        return super()._among(hashes)

    def names_containing(self, fragment: str) -> Iterator[str]:
        data, raw, position = self._mapped.data, encode(fragment), self._strings
        for _ in range(_MAX_HITS):
            if (hit := data.find(raw, position, self._strings_end)) < 0:
                return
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
        raise LimitError.past(_MAX_HITS, "names that are alike")

    def count_names(self, fragment: str) -> int:
        data, raw, count = self._mapped.data, encode(fragment), 0
        position = self._strings
        while count < _MAX_HITS and (position := data.find(raw, position, self._strings_end) + 1):
            count += 1
        return count

    def entries(self, indexes: Iterable[int]) -> Iterator[Symbol]:
        data, symbols, versions = self._mapped.data, self._symbols, self._versions
        strings, capacity, unpack = self._strings, self._capacity, _SYMBOL.unpack_from
        for index in indexes:
            if index >= capacity:
                raise DamagedError(_PAST_THE_END)
            start, info, other, section, value, size = unpack(data, symbols + 24 * index)
            start += strings
            end = data.find(b"\0", start, start + MAX_NAME)
            raw = data[start:end] if end >= start else self._mapped.string(start)  # which raises
            version = _half(data, versions + 2 * index)[0] if versions else 1
            name = raw.decode("utf-8", "surrogateescape")
            yield _symbol((name, info >> 4, info & 15, other & 3, section, value, version, size))

    def undefined_among(self, indexes: Collection[int], also: Collection[int] = ()) -> list[int]:
        if len(indexes) > _FEW and self._table:
            # The hash table says where the symbols end, unless a relocation knows better.
            count = min(self._table.reachable().stop, self._capacity)
            with suppress(IndexError):
                return list(filter(self._undefined_mask(count, also).__getitem__, indexes))
        end = self._symbols + self._capacity * _SYMBOL.size
        sections = memoryview(self._mapped.data)[self._symbols : end].cast("H")[3::12]
        try:
            return [index for index in indexes if not sections[index] or index in also]
        except IndexError:
            raise DamagedError(_PAST_THE_END) from None

    def _undefined_mask(self, count: int, also: Iterable[int]) -> bytearray:
        """A byte for each entry, made without a loop: both bytes of its section number are zero."""
        data, start, end = self._mapped.data, self._symbols, self._symbols + 24 * count
        low, high = (int.from_bytes(data[start + offset : end : 24]) for offset in (6, 7))
        mask = bytearray((low | high).to_bytes(count).translate(_IS_ZERO))
        for index in also:
            mask[index] = 1
        return mask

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
        start, end = self._mapped.span(address, "relocation table")
        if start + size > end:
            raise DamagedError("its relocation table runs past the end of its segment")
        if size - skip > MAX_RELOCATIONS * _RELOCATION_SIZE:
            raise LimitError.past(MAX_RELOCATIONS, "relocations")
        data, start, end = self._mapped.data, start + min(skip, size), start + size
        words = memoryview(data)[start:end].cast("I")
        low, *higher = (data[start + offset : end : _RELOCATION_SIZE] for offset in range(8, 12))
        fits = all(column.count(0) == len(column) for column in higher)
        return Relocations(words[3::6], low if fits else words[2::6])
