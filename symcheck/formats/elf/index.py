"""The fast reader, for 64-bit little-endian files: it reads only the parts that it needs."""

import struct
from collections.abc import Callable, Iterator, Mapping

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.addressed_file import AddressedFile
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.image import ElfImage
from symcheck.formats.elf.indexed_symbols import IndexedSymbols
from symcheck.formats.elf.symbols import decode
from symcheck.formats.image import Version
from symcheck.formats.limits import MAX_DYNAMIC_ENTRIES, MAX_DYNAMIC_TEXT, MAX_VERSIONS

_DYNAMIC = struct.Struct("<qQ")
_VERNEED = struct.Struct("<4xIII")  # file, first requirement, next
_VERNAUX = struct.Struct("<IHHII")  # hash, flags, index, name, next
_VERDEF = struct.Struct("<2xHH2xIII")  # flags, index, hash, first name, next
_WORD = struct.Struct("<I")


def read_indexed(header: ElfHeader, file: AddressedFile) -> ElfImage:
    entries = _dynamic_entries(header, file)
    values = {tag: value for tag, value in entries if tag not in elf.STRING_TAGS}
    if elf.DT_STRTAB not in values or elf.DT_SYMTAB not in values:
        raise DamagedError("its dynamic section names no symbol table")
    strings, _ = file.span(values[elf.DT_STRTAB], "string table")
    room = MAX_DYNAMIC_TEXT

    def text(offset: int) -> str:
        nonlocal room
        found = file.string(strings + offset)
        if (room := room - len(found)) < 0:
            raise LimitError.past(MAX_DYNAMIC_TEXT, "bytes of library names, paths and versions")
        return decode(found)

    versions = {}
    for count, (index, version) in enumerate(_versions(file, values, text)):
        if count >= MAX_VERSIONS:
            raise LimitError.past(MAX_VERSIONS, "symbol versions")
        versions[index & elf.VERSION_INDEX] = version
    named = tuple((tag, text(value)) for tag, value in entries if tag in elf.STRING_TAGS)
    symbols = IndexedSymbols(file, values)
    file.forget_blocks()
    return ElfImage(header, named, values, versions, symbols)


def _dynamic_entries(header: ElfHeader, file: AddressedFile) -> list[tuple[int, int]]:
    start, _ = file.span(header.of_type(elf.PT_DYNAMIC)[-1].address, "dynamic section")
    entries: list[tuple[int, int]] = []
    for number in range(MAX_DYNAMIC_ENTRIES):
        tag, value = file.unpack(_DYNAMIC, start + number * _DYNAMIC.size, "dynamic section")
        if not tag:
            return entries
        entries.append((tag, value))
    raise LimitError.past(MAX_DYNAMIC_ENTRIES, "dynamic entries")


def _versions(
    file: AddressedFile, values: Mapping[int, int], text: Callable[[int], str]
) -> Iterator[tuple[int, Version]]:
    if elf.DT_VERNEED in values:
        start, _ = file.span(values[elf.DT_VERNEED], "version table")
        for offset, (library, first) in _linked_list(file, _VERNEED, start):
            needed = text(library)
            for _, (name_hash, flags, index, name) in _linked_list(file, _VERNAUX, offset + first):
                weak, hidden = bool(flags & elf.VER_FLG_WEAK), bool(index & elf.VERSION_HIDDEN)
                yield index, Version(text(name), name_hash, needed, weak, hidden)
    if elf.DT_VERDEF in values:
        start, _ = file.span(values[elf.DT_VERDEF], "version table")
        for offset, (flags, index, name_hash, first) in _linked_list(file, _VERDEF, start):
            (name,) = file.unpack(_WORD, offset + first, "version table")
            yield index, Version(text(name), name_hash, base=bool(flags & elf.VER_FLG_BASE))


def _linked_list(
    file: AddressedFile, layout: struct.Struct, offset: int
) -> Iterator[tuple[int, list[int]]]:
    """Yield records whose last field is the distance to the next. The loader ignores counts."""
    while True:
        *fields, step = file.unpack(layout, offset, "version table")
        yield offset, fields
        if not step:
            return
        offset += step
