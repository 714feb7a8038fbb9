"""What the linker left in a file and the loader never reads: `.symtab` and `.comment`."""

import struct
from collections.abc import Iterable, Iterator

from symcheck.errors import DamagedError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.lief_parser import LinkerTables, parse_linker_tables
from symcheck.formats.elf.sections import Section, read_sections
from symcheck.formats.elf.symbols import Symbol, decode, encode
from symcheck.formats.limits import MAX_SEARCHED
from symcheck.host.sandbox import Sandbox

_MAX_LIEF_SIZE = 100 << 20
_MAX_SYMBOL_TABLE = 96 << 20
_MAX_VERSION = 256  # characters after a name
_MAX_SEARCHES = 32  # with more names, one walk over the entries is quicker than a search for each


def linker_tables(sandbox: Sandbox, header: ElfHeader) -> LinkerTables | None:
    """Read `.symtab` and `.comment`. None if both are absent, damaged or too large."""
    if header.size > _MAX_LIEF_SIZE or read_sections(header).keys().isdisjoint(
        (".symtab", ".comment")
    ):
        return None
    try:
        tables = sandbox.call(parse_linker_tables, header.path)
    except DamagedError:
        return None
    return tables if tables.symbols or tables.comments else None


def unexported_definitions(sandbox: Sandbox, header: ElfHeader, names: Iterable[str]) -> set[str]:
    """Return those of the names that the file defines only as local or hidden symbols."""
    sections, wanted = read_sections(header), set(names)
    if not wanted or ".symtab" not in sections or ".strtab" not in sections:
        return set()
    named = _symbols_named(header, sections[".symtab"], sections[".strtab"], wanted)
    found = _only_local(named, wanted)
    if found and (tables := linker_tables(sandbox, header)):
        return _only_local(tables.symbols, found)
    return found


def _only_local(symbols: Iterable[Symbol], wanted: set[str]) -> set[str]:
    local: set[str] = set()
    exported: set[str] = set()
    for symbol in symbols:
        name = symbol.name.partition("@")[0]  # `.symtab` spells a version as part of the name
        if name in wanted and symbol.section != elf.SHN_UNDEF and symbol.type != elf.STT_FILE:
            (local if symbol.is_local else exported).add(name)
    return local - exported


def _symbols_named(
    header: ElfHeader, table: Section, strings: Section, wanted: set[str]
) -> Iterator[Symbol]:
    """The defined entries that bear one of the names."""
    names = {encode(name) for name in wanted}
    end = strings.offset + strings.size
    if max(end, table.offset + table.size) > header.size:
        return
    if strings.size > MAX_SEARCHED or table.size > _MAX_SYMBOL_TABLE:
        return
    file = header.open()
    if len(names) <= _MAX_SEARCHES:
        names = {name for name in names if any(file.places_of(name, strings.offset, end))}
    if not names:
        return
    longest = max(map(len, names)) + _MAX_VERSION
    order = "<" if header.little_endian else ">"
    layout = struct.Struct(order + ("IBBH16x" if header.bits == 64 else "I8xBBH"))
    whole = table.size - table.size % layout.size
    for piece in file.stretch(table.offset, table.offset + whole, layout.size):
        rows = [
            r for r in layout.iter_unpack(piece) if r[3] != elf.SHN_UNDEF and r[0] < strings.size
        ]
        texts = file.texts([strings.offset + row[0] for row in rows], longest)
        for (_, info, other, section), text in zip(rows, texts, strict=True):
            if (name := text.partition(b"@")[0]) in names:
                yield Symbol(decode(name), info >> 4, info & 15, other & 3, section, 0, 1)
