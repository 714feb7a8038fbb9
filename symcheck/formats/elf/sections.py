"""Where a file's sections lie, and searches through them in flat memory.

The loader never reads sections, so a file without them is no fault: it has no evidence to give.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from symcheck.formats.elf.header import Header
from symcheck.formats.elf.symbols import decode

_MAX_NAMES = 1 << 22
_CHUNK, _OVERLAP = 1 << 22, 1 << 12


class Section(NamedTuple):
    offset: int
    size: int


def read_sections(header: Header) -> dict[str, Section]:
    if not header.is_elf or len(header.start) < 64 or not header.bits:
        return {}
    order = "<" if header.little_endian else ">"
    where, row = ("40xQ12xHH", "I20xQQ24x") if header.bits == 64 else ("32xI12xHH", "I12xII16x")
    offset, count, names_index = struct.unpack_from(order + where, header.start)
    layout = struct.Struct(order + row)
    table = header.read(offset, count * layout.size)
    if len(table) != count * layout.size or names_index >= count:
        return {}
    rows = list(layout.iter_unpack(table))
    names = header.read(rows[names_index][1], min(rows[names_index][2], _MAX_NAMES))
    return {
        decode(names[name : name + 64].partition(b"\0")[0]): Section(start, size)
        for name, start, size in rows
    }


def scan(header: Header, section: Section, pattern: re.Pattern[bytes]) -> Iterator[bytes]:
    """Every match of a pattern whose matches are short."""
    end = min(section.offset + section.size, header.size)
    for start in range(section.offset, end, _CHUNK):
        chunk = header.read(start, min(_CHUNK + _OVERLAP, end - start))
        yield from (match[0] for match in pattern.finditer(chunk) if match.start() < _CHUNK)
