"""What the linker left in a file and the loader never reads: `.symtab` and `.comment`."""

import mmap
import struct
from collections.abc import Iterable, Iterator

from symcheck.errors import DamagedError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.lief_parser import LinkerTables, parse_linker_tables
from symcheck.formats.elf.mapped_file import map_file
from symcheck.formats.elf.sections import Section, read_sections
from symcheck.formats.elf.symbols import Symbol, decode, encode
from symcheck.formats.limits import MAX_SEARCHED
from symcheck.host.sandbox import Sandbox

_MAX_LIEF_SIZE = 100 << 20
_MAX_SYMBOL_TABLE = 96 << 20
_MAX_SEARCHES = 32  # with more names, one walk over the entries is quicker than a search for each


def linker_tables(sandbox: Sandbox, header: ElfHeader) -> LinkerTables | None:
    """None if the file has neither table, is damaged, or is too large to read whole."""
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
    """Those of the names that the file defines, but only as local or hidden symbols."""
    sections, wanted = read_sections(header), set(names)
    if not wanted or ".symtab" not in sections or ".strtab" not in sections:
        return set()
    with map_file(header.path) as data:
        mapped = _mapped_symbols(header, data, sections[".symtab"], sections[".strtab"], wanted)
        found = _only_local(mapped, wanted)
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


def _mapped_symbols(
    header: ElfHeader, data: mmap.mmap, table: Section, strings: Section, wanted: set[str]
) -> Iterator[Symbol]:
    """The defined entries that bear one of the names."""
    names = {encode(name) for name in wanted}
    end = strings.offset + strings.size
    if max(end, table.offset + table.size) > len(data):
        return
    if strings.size > MAX_SEARCHED or table.size > _MAX_SYMBOL_TABLE:
        return
    if len(names) <= _MAX_SEARCHES:
        names = {name for name in names if data.find(name, strings.offset, end) >= 0}
    if not names:
        return
    longest = max(map(len, names)) + 1
    order = "<" if header.little_endian else ">"
    layout = struct.Struct(order + ("IBBH16x" if header.bits == 64 else "I8xBBH"))
    for position in range(table.offset, table.offset + table.size - layout.size + 1, layout.size):
        offset, info, other, section = layout.unpack_from(data, position)
        if section != elf.SHN_UNDEF:
            start = strings.offset + offset
            name = data[start : min(start + longest, end)].partition(b"\0")[0].partition(b"@")[0]
            if name in names:
                yield Symbol(decode(name), info >> 4, info & 15, other & 3, section, 0, 1)
