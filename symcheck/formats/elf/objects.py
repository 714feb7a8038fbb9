"""The symbols of an ELF object file."""

import posixpath
import re
from typing import NamedTuple

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.lief_parser import parse_linker_tables

_NVCC_TEMPORARY = re.compile(r"(?:.*/)?(?:tmpxft_\w+-\d+_)?(.+?)(?:\.compute_\w+)?\.cudafe1\.cpp")


class ObjectSymbols(NamedTuple):
    defined: frozenset[str]
    undefined: frozenset[str]
    source: str | None
    lacks_machine_code: bool


def original_source(name: str) -> str:
    """The user's file, where nvcc gave the host compiler a temporary one in its place."""
    temporary = _NVCC_TEMPORARY.fullmatch(name) if name.endswith(".cudafe1.cpp") else None
    return f"{temporary[1]}.cu" if temporary else name


def is_object(start: bytes) -> bool:
    kind = int.from_bytes(start[16:18], "big" if start[5:6] == b"\2" else "little")
    return start.startswith(elf.MAGIC) and kind == elf.ET_REL


def parse_object(path: str, offset: int, size: int | None) -> ObjectSymbols | None:
    """Read an object's symbols in the sandbox. Return None if it has no symbol table."""
    symbols = parse_linker_tables(path, offset, size).symbols
    if not symbols:
        return None
    files = (symbol.name for symbol in symbols if symbol.type == elf.STT_FILE and symbol.name)
    shared = [symbol for symbol in symbols if symbol.name and symbol.binding != elf.STB_LOCAL]
    return ObjectSymbols(
        frozenset(symbol.name for symbol in shared if symbol.section != elf.SHN_UNDEF),
        frozenset(symbol.name for symbol in shared if symbol.section == elf.SHN_UNDEF),
        next((original_source(posixpath.normpath(name)) for name in files), None),
        any(symbol.name == "__gnu_lto_slim" for symbol in shared),
    )
