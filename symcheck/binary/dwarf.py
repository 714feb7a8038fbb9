"""What debug information tells of a file's sources. Without any, no worker is started."""

from collections.abc import Iterable
from dataclasses import dataclass

from symcheck.binary.header import Header
from symcheck.binary.model import DamagedError
from symcheck.binary.reader import Reader
from symcheck.binary.sections import read_sections


@dataclass(frozen=True)
class CompilationUnit:
    source: str  # as the compiler was given it
    directory: str | None
    producer: str

    @property
    def flags(self) -> tuple[str, ...]:
        """GCC records its options, though never `-D` or `-I`. Clang does only on request."""
        return tuple(word for word in self.producer.split() if word.startswith("-"))


def compilation_units(reader: Reader, header: Header) -> list[CompilationUnit]:
    if not _has_dwarf(header):
        return []
    from symcheck.binary.dwarf_parser import parse_units

    try:
        return [CompilationUnit(*unit) for unit in reader.sandbox.call(parse_units, header.path)]
    except DamagedError:
        return []


def referring_sources(reader: Reader, header: Header, names: Iterable[str]) -> dict[str, str]:
    """For each undefined symbol that can be traced, `source` or `source:line` of one use of it."""
    wanted = frozenset(names)
    if not wanted or not _has_dwarf(header):
        return {}
    from symcheck.binary.dwarf_parser import parse_references

    try:
        return reader.sandbox.call(parse_references, header.path, wanted)
    except DamagedError:
        return {}


def _has_dwarf(header: Header) -> bool:
    return not read_sections(header).keys().isdisjoint((".debug_info", ".zdebug_info"))
