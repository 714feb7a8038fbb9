"""The symbol table of a file that LIEF has read: any class, byte order and machine."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from symcheck.errors import DamagedError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.addressed_file import AddressedFile
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.image import ElfImage
from symcheck.formats.elf.lief_parser import DynamicTables, parse_dynamic
from symcheck.formats.elf.symbols import Reference, Relocations, Symbol, SymbolTable
from symcheck.host.sandbox import Sandbox

_TABLES = {
    elf.DT_STRTAB: "string table",
    elf.DT_SYMTAB: "symbol table",
    elf.DT_GNU_HASH: "hash table",
    **dict.fromkeys((elf.DT_VERSYM, elf.DT_VERNEED, elf.DT_VERDEF), "version table"),
}


def read_with_lief(header: ElfHeader, file: AddressedFile, sandbox: Sandbox) -> ElfImage:
    tables = sandbox.call(parse_dynamic, header.path)
    for tag, table in _TABLES.items():  # LIEF takes one that it cannot find for an empty one
        if tag in tables.values:
            file.span(tables.values[tag], table)
    return ElfImage(header, tables.strings, tables.values, tables.versions, ListedSymbols(tables))


class ListedSymbols(SymbolTable):
    def __init__(self, tables: DynamicTables) -> None:
        self._tables = tables
        self._by_name: dict[str, list[Symbol]] = {}
        for index in tables.hashed:
            symbol = tables.entries[index]
            self._by_name.setdefault(symbol.name, []).append(symbol)

    def lookup(self, name: str, name_hash: int | None = None) -> Sequence[Symbol]:
        return self._by_name.get(name, ())

    def lookup_all(
        self, references: Iterable[Reference]
    ) -> Iterable[tuple[Reference, Sequence[Symbol]]]:
        return [(one, self._by_name[one.name]) for one in references if one.name in self._by_name]

    def exports(self) -> Iterator[Symbol]:
        return (symbol for group in self._by_name.values() for symbol in group if symbol.is_export)

    @property
    def hashed(self) -> Sequence[int]:
        return self._tables.hashed

    def names_containing(self, fragment: str) -> Iterator[str]:
        return (name for name in self._by_name if fragment in name)

    def count_names(self, fragment: str) -> int:
        return sum(symbol.name.count(fragment) for symbol in self._tables.entries)

    def entries(self, indexes: Iterable[int]) -> Iterator[Symbol]:
        for index in indexes:
            if index >= len(self._tables.entries):
                raise DamagedError("a relocation names a symbol past the end of its table")
            yield self._tables.entries[index]

    def undefined_among(self, indexes: Collection[int], also: Collection[int] = ()) -> list[int]:
        return [index for index in indexes if not self.entry(index).section or index in also]

    def relocations(self) -> tuple[Relocations, Relocations]:
        return self._tables.data, self._tables.plt
