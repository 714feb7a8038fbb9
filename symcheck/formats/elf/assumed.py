"""A library that is not here, and is known only by a rule for the names that it has."""

import struct
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.image import ElfImage
from symcheck.formats.elf.symbols import Reference, Relocations, Symbol, SymbolTable
from symcheck.formats.header import Processor

Rule = Callable[[Reference], bool]


def assumed_header(processor: Processor) -> ElfHeader:
    number, is_wide = elf.machine_number(processor.architecture), processor.bits == 64
    order, encoding = ("<", 1) if processor.little_endian else (">", 2)
    identity = b"\x7fELF" + bytes((1 + is_wide, encoding, 1)) + bytes(9)
    start = identity + struct.pack(f"{order}2H", elf.ET_DYN, number)
    entry_size = 56 if is_wide else 32
    return ElfHeader("", (0, 0), 0, 0, start, elf.ET_DYN, number, 1, 0, entry_size, ())


def assumed_image(header: ElfHeader, name: str, has: Rule) -> ElfImage:
    """Return an assumed library. It defines no versions, so any required one is accepted."""
    return ElfImage(header, ((elf.DT_SONAME, name),), {}, {}, _ByRule(has))


class _ByRule(SymbolTable):
    """A symbol table that answers look-ups by a rule, and lists no names."""

    def __init__(self, has: Rule) -> None:
        self._has = has

    def lookup(self, name: str, name_hash: int | None = None) -> Sequence[Symbol]:
        return [_defined(name)] if self._has(Reference(name, 0)) else ()

    def lookup_all(
        self, references: Iterable[Reference]
    ) -> Iterable[tuple[Reference, Sequence[Symbol]]]:
        return [(one, [_defined(one.name)]) for one in references if self._has(one)]

    def exports(self) -> Iterator[Symbol]:
        return iter(())

    @property
    def hashed(self) -> Sequence[int]:
        return ()

    def names_containing(self, fragment: str) -> Iterator[str]:
        return iter(())

    def count_names(self, fragment: str) -> int:
        return 0

    def entries(self, indexes: Iterable[int]) -> Iterator[Symbol]:
        return iter(())

    def undefined_among(self, indexes: Collection[int], also: Collection[int] = ()) -> list[int]:
        return []

    def relocations(self) -> tuple[Relocations, Relocations]:
        return Relocations((), ()), Relocations((), ())


def _defined(name: str) -> Symbol:
    return Symbol(name, elf.STB_GLOBAL, elf.STT_FUNC, elf.STV_DEFAULT, 1, 1, 1)
