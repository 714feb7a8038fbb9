"""Everything that pyelftools reads for us, as plain data. These functions run in the sandbox."""

import os
import posixpath
import time
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, BinaryIO

from symcheck.formats.elf.call_sites import call_sites
from symcheck.formats.elf.objects import original_source
from symcheck.formats.elf.symbols import decode

if TYPE_CHECKING:
    from elftools.dwarf.compileunit import CompileUnit
    from elftools.dwarf.die import DIE
    from elftools.dwarf.dwarfinfo import DWARFInfo
    from elftools.elf.elffile import ELFFile

# Short of the sandbox's limit, so that a large file gives some of its answers instead of none.
_BASE_SECONDS, _SECONDS_PER_BYTE, _MAX_SECONDS = 1.2, 100 / (1 << 30), 5
_NAMES = ("DW_AT_linkage_name", "DW_AT_MIPS_linkage_name", "DW_AT_name")


def parse_references(path: str, names: frozenset[str]) -> dict[str, str]:
    deadline = _deadline(path)
    with open(path, "rb") as stream:
        file, dwarf = _open(stream)
        sites = call_sites(file, names)
        found = _sources_by_address(dwarf, sites, deadline)
        return found | _sources_by_declaration(dwarf, names - set(sites.values()), deadline)


def _deadline(path: str) -> float:
    seconds = _BASE_SECONDS + os.path.getsize(path) * _SECONDS_PER_BYTE
    return time.process_time() + min(seconds, _MAX_SECONDS)


def _open(stream: BinaryIO) -> tuple["ELFFile", "DWARFInfo"]:
    from elftools.elf.elffile import ELFFile

    file = ELFFile(stream)
    return file, file.get_dwarf_info(follow_links=False)


def _units(dwarf: "DWARFInfo", deadline: float) -> Iterator["CompileUnit"]:
    for unit in dwarf.iter_CUs():
        if time.process_time() > deadline:
            return
        yield unit


def _string_attribute(entry: "DIE", *attributes: str) -> str | None:
    for name in attributes:
        if name in entry.attributes and isinstance(value := entry.attributes[name].value, bytes):
            return decode(value)
    return None


def _unit_source(top: "DIE") -> str | None:
    name = _string_attribute(top, "DW_AT_name")
    # Link-time optimisation makes units that stand for no one source.
    return original_source(name) if name and name != "<artificial>" else None


def _sources_by_address(
    dwarf: "DWARFInfo", sites: dict[int, str], deadline: float
) -> dict[str, str]:
    found: dict[str, str] = {}
    with_line: set[str] = set()
    # GCC indexes its units by address, which spares us most of the line tables. Clang does not.
    index = dwarf.get_aranges() if sites else None
    ranges = index.entries if index else []
    indexed = {entry.info_offset for entry in ranges}
    for unit in _units(dwarf, deadline):
        addresses = sorted(address for address, name in sites.items() if name not in with_line)
        if not addresses:
            break
        own = (entry for entry in ranges if entry.info_offset == unit.cu_offset)
        has_site = any(
            _addresses_in_range(addresses, e.begin_addr, e.begin_addr + e.length) for e in own
        )
        source = _unit_source(unit.get_top_DIE())
        if not source or (unit.cu_offset in indexed and not has_site):
            continue
        for address, file, line in _lines(dwarf, unit, addresses):
            name = sites[address]
            found.setdefault(name, source)
            if line and file == posixpath.basename(source) and name not in with_line:
                found[name] = f"{source}:{line}"
                with_line.add(name)
    return found


def _addresses_in_range(addresses: list[int], start: int, end: int) -> list[int]:
    # The linker moves the code that it discards to address 0.
    return addresses[bisect_left(addresses, start) : bisect_left(addresses, end)] if start else []


def _lines(
    dwarf: "DWARFInfo", unit: "CompileUnit", addresses: list[int]
) -> Iterator[tuple[int, str | None, int]]:
    """Yield each of the addresses that lies in the unit, with its file's name and line."""
    program: Any = dwarf.line_program_for_CU(unit)
    if program is None:
        return
    first = 0 if program["version"] >= 5 else 1
    names = (posixpath.basename(decode(file.name)) for file in program["file_entry"])
    files = dict(enumerate(names, first))
    rows = (entry.state for entry in program.get_entries() if entry.state)
    discarded = None
    for row, following in pairwise(rows):
        if row.end_sequence:
            discarded = None
            continue
        if discarded is None:
            discarded = row.address == 0
        if not discarded:
            for address in _addresses_in_range(addresses, row.address, following.address):
                yield address, files.get(row.file), row.line


def _sources_by_declaration(
    dwarf: "DWARFInfo", names: frozenset[str], deadline: float
) -> dict[str, str]:
    """Map each name to the only source that declares it. Several prove nothing."""
    if not names:
        return {}
    declarers: dict[str, set[str | None]] = {}
    for unit in dwarf.iter_CUs():
        source = _unit_source(unit.get_top_DIE())
        for entry in unit.iter_DIEs():
            if time.process_time() > deadline:
                return {}
            is_external = "DW_AT_external" in entry.attributes
            if is_external and (name := _string_attribute(entry, *_NAMES)) in names:
                declarers.setdefault(str(name), set()).add(source)
    return {name: sole for name, (sole, *others) in declarers.items() if sole and not others}
