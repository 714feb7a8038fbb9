"""The symbol table of a 64-bit little-endian file."""

import struct
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, compress, count, islice, repeat
from typing import cast

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.addressed_file import MAX_NAME, AddressedFile
from symcheck.formats.elf.hash_tables import GnuHashTable, SysvHashTable
from symcheck.formats.elf.symbols import Reference, Relocations, Symbol, SymbolTable, decode, encode
from symcheck.formats.limits import MAX_HASH_WORDS, MAX_RELOCATIONS, MAX_SEARCHED

_SYMBOL = struct.Struct("<IBBHQQ")
_HALF = struct.Struct("<H")
_RELOCATION_SIZE = 24
_BATCH = 8192
_FEW, _MAX_HITS = 10_000, 500_000
_IS_ZERO = b"\1" + bytes(255)
_BINDING = bytes(info >> 4 for info in range(256))
_TYPE, _VISIBILITY = bytes(range(16)) * 16, bytes(range(4)) * 64
_PAST_THE_END = "a relocation names a symbol past the end of its table"
# Twice as fast as Symbol(...), whose constructor is written in Python.
_symbol = cast("Callable[[tuple[object, ...]], Symbol]", partial(tuple.__new__, Symbol))


class IndexedSymbols(SymbolTable):
    def __init__(self, file: AddressedFile, values: Mapping[int, int]) -> None:
        self._file = file
        self._values = values
        self._strings, end = file.span(values[elf.DT_STRTAB], "string table")
        size = min(values.get(elf.DT_STRSZ, end), MAX_SEARCHED)
        self._strings_end = min(end, self._strings + size)
        self._symbols, end = file.span(values[elf.DT_SYMTAB], "symbol table")
        self._capacity = (end - self._symbols) // _SYMBOL.size
        self._versions = 0
        if elf.DT_VERSYM in values:
            self._versions, end = file.span(values[elf.DT_VERSYM], "version table")
            self._capacity = min(self._capacity, (end - self._versions) // 2)
        self._table: GnuHashTable | SysvHashTable | None = None
        if elf.DT_GNU_HASH in values:
            self._table = GnuHashTable(file, values[elf.DT_GNU_HASH])
        elif elf.DT_HASH in values:
            self._table = SysvHashTable(file, values[elf.DT_HASH])

    def lookup(self, name: str, name_hash: int | None = None) -> Sequence[Symbol]:
        reference = Reference.to(name) if name_hash is None else Reference(name, name_hash)
        return next((symbols for _, symbols in self.lookup_all([reference])), ())

    def lookup_all(
        self, references: Iterable[Reference]
    ) -> Iterator[tuple[Reference, Sequence[Symbol]]]:
        probed = self._table.probe(references) if self._table else ()
        # A reference may be asked for twice.
        hits = [hit for hit in dict.fromkeys(probed) if hit[1] < self._capacity]
        if not hits:
            return iter(())
        found: dict[Reference, list[Symbol]] = {}
        symbols = self._read([index for _, index in hits], forgiving=True)
        for (reference, _), symbol in zip(hits, symbols, strict=True):
            if symbol[0] == reference[0]:
                found.setdefault(reference, []).append(symbol)
        return iter(found.items())

    def exports(self) -> Iterator[Symbol]:
        indexes = range(self.hashed.start, min(self.hashed.stop, self._capacity))
        for start in range(0, len(indexes), _BATCH):
            batch = self._read(list(indexes[start : start + _BATCH]), forgiving=True)
            yield from (symbol for symbol in batch if symbol.name and symbol.is_export)

    @cached_property
    def hashed(self) -> range:
        return self._table.reachable() if self._table else range(0)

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
        raw, position = encode(fragment), 0
        hits = (hit for hit in self._places_of(raw) if hit >= position)
        for _, hit in zip(range(_MAX_HITS), hits, strict=False):
            before, after = self._name_around(hit)
            position = hit + len(after or b"") + 1
            if before is not None and after is not None and len(before) + len(after) < MAX_NAME:
                yield decode(before + after)
                # Linkers store a name that ends another one inside it.
                yield decode(after)
                if (inner := (before + after).rfind(b"_Z", 1, len(before) + 2)) > 0:
                    yield decode((before + after)[inner:])
        if next(hits, None) is not None:
            raise LimitError.past(_MAX_HITS, "names that are alike")

    def count_names(self, fragment: str) -> int:
        return sum(1 for _ in islice(self._places_of(encode(fragment)), _MAX_HITS))

    def _places_of(self, raw: bytes) -> Iterator[int]:
        return self._file.opened.places_of(raw, self._strings, self._strings_end)

    def _name_around(self, place: int) -> tuple[bytes | None, bytes | None]:
        """Return a name's parts before and after an offset; None for a part without an end."""
        for reach in (1024, MAX_NAME):
            start = max(self._strings, place - reach)
            text = self._file.opened.read(start, min(place + reach, self._strings_end) - start)
            _, begins, before = text[: place - start].rpartition(b"\0")
            after, ends, _ = text[place - start :].partition(b"\0")
            if begins and ends:
                break
        return before if begins else None, after if ends else None

    def entries(self, indexes: Iterable[int]) -> Iterator[Symbol]:
        pending = iter(indexes)
        batches = iter(lambda: list(islice(pending, _BATCH)), [])
        return chain.from_iterable(map(self._read, batches))

    def _read(self, indexes: list[int], *, forgiving: bool = False) -> Iterator[Symbol]:
        """Read symbols by index. This is the hottest code, so it avoids Python loops."""
        if max(indexes) >= self._capacity:
            raise DamagedError(_PAST_THE_END)
        opened, strings = self._file.opened, self._strings
        rows = opened.records(_SYMBOL, self._symbols, indexes)
        starts, infos, others, sections, values, sizes = zip(*rows, strict=True)
        versions: Iterable[int] = repeat(1)
        if self._versions:
            versions = chain.from_iterable(opened.records(_HALF, self._versions, indexes))
        names = self._file.names([strings + start for start in starts], forgiving=forgiving)
        bindings, types = bytes(infos).translate(_BINDING), bytes(infos).translate(_TYPE)
        columns = (names, bindings, types, bytes(others).translate(_VISIBILITY), sections, values)
        return map(_symbol, zip(*columns, versions, sizes, strict=False))

    def undefined_among(self, indexes: Collection[int], also: Collection[int] = ()) -> list[int]:
        kept, known = self._undefined.union(also), self._known_count
        # Linkers put the undefined ones first, so this rules out most of a million at little cost.
        last = max(kept, default=-1)
        distinct = dict.fromkeys([index for index in indexes if index <= last or index >= known])
        # A relocation may know of more symbols than the hash table.
        if later := [index for index in distinct if index >= known]:
            if max(later) >= self._capacity:
                raise DamagedError(_PAST_THE_END)
            rows = self._file.opened.records(_SYMBOL, self._symbols, later)
            kept |= {index for index, row in zip(later, rows, strict=True) if not row[3]}
        return list(filter(kept.__contains__, distinct))

    @cached_property
    def _known_count(self) -> int:
        return min(self.hashed.stop, self._capacity, MAX_HASH_WORDS)

    @cached_property
    def _undefined(self) -> frozenset[int]:
        """The indexes of the undefined symbols, found by bulk operations on the section column."""
        sections, end = bytearray(), self._symbols + _SYMBOL.size * self._known_count
        for rows in self._file.opened.stretch(self._symbols, end, _SYMBOL.size):
            low, high = (int.from_bytes(rows[offset :: _SYMBOL.size]) for offset in (6, 7))
            sections += (low | high).to_bytes(len(rows) // _SYMBOL.size)
        return frozenset(compress(count(), sections.translate(_IS_ZERO).rstrip(b"\0")))

    def relocations(self) -> tuple[Relocations, Relocations]:
        values = self._values
        data, data_size = values.get(elf.DT_RELA, 0), values.get(elf.DT_RELASZ, 0)
        plt, plt_size = values.get(elf.DT_JMPREL, 0), values.get(elf.DT_PLTRELSZ, 0)
        if data and plt and data + data_size == plt + plt_size:  # old linkers count both
            data_size -= plt_size
        relative = values.get(elf.DT_RELACOUNT, 0) * _RELOCATION_SIZE
        return self._read_relocations(data, data_size, relative), self._read_relocations(
            plt, plt_size, 0
        )

    def _read_relocations(self, address: int, size: int, skip: int) -> Relocations:
        size -= size % _RELOCATION_SIZE
        if not address or size <= 0:
            return Relocations((), ())
        start, end = self._file.span(address, "relocation table")
        if start + size > end:
            raise DamagedError("its relocation table runs past the end of its segment")
        if size - skip > MAX_RELOCATIONS * _RELOCATION_SIZE:
            raise LimitError.past(MAX_RELOCATIONS, "relocations")
        symbols, types = array("I"), array("I")
        for rows in self._file.opened.stretch(start + skip, start + size, _RELOCATION_SIZE):
            words = array("I", rows)
            symbols += words[3::6]
            types += words[2::6]
        wide = types.tobytes()
        low = wide[::4]
        fits = wide.count(0) == low.count(0) + 3 * len(low)
        return Relocations(symbols, low if fits else types)
