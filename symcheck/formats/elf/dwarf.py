"""What debug information tells of a file's sources. Without any, no worker is started."""

from collections.abc import Iterable

from symcheck.errors import DamagedError
from symcheck.formats.elf.header import Header
from symcheck.formats.elf.sections import read_sections
from symcheck.formats.reader import Reader


def referring_sources(reader: Reader, header: Header, names: Iterable[str]) -> dict[str, str]:
    """For each undefined symbol that can be traced, `source` or `source:line` of one use of it."""
    wanted = frozenset(names)
    if not wanted or not _has_dwarf(header):
        return {}
    from symcheck.formats.elf.dwarf_parser import parse_references

    try:
        return reader.sandbox.call(parse_references, header.path, wanted)
    except DamagedError:
        return {}


def _has_dwarf(header: Header) -> bool:
    return not read_sections(header).keys().isdisjoint((".debug_info", ".zdebug_info"))
