"""What debug information tells of a file's sources. Without any, no worker is started."""

from collections.abc import Iterable

from symcheck.errors import DamagedError
from symcheck.formats.elf.dwarf_parser import parse_references
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.sections import read_sections
from symcheck.host.sandbox import Sandbox


def referring_sources(sandbox: Sandbox, header: ElfHeader, names: Iterable[str]) -> dict[str, str]:
    """Map each undefined symbol that can be traced to `source` or `source:line` of a use."""
    wanted = frozenset(names)
    if not wanted or not _has_dwarf(header):
        return {}

    try:
        return sandbox.call(parse_references, header.path, wanted)
    except DamagedError:
        return {}


def _has_dwarf(header: ElfHeader) -> bool:
    return not read_sections(header).keys().isdisjoint((".debug_info", ".zdebug_info"))
