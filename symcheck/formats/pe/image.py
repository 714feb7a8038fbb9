"""A DLL, a `.pyd` or a program. An import by ordinal is named `#N`, and a delayed one is weak."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from symcheck.formats.listed import ListedImage, strings_in
from symcheck.formats.pe.header import EXPORTS, IMPORTS, RESOURCES, PeHeader
from symcheck.formats.pe.lief_parser import parse_tables
from symcheck.formats.pe.tables import read_tables

if TYPE_CHECKING:
    from symcheck.host.sandbox import Sandbox

OWN_FOLDER = "@module"  # no PE file has a search path: such an entry stands for an added folder
_FIXED_FILE_INFO = b"\xbd\x04\xef\xfe\0\0\1\0"  # how VS_FIXEDFILEINFO starts
_MAX_RESOURCES = 1 << 20
_SEARCH_FLAGS = 0x1F00


@dataclass(eq=False, repr=False)
class PeImage(ListedImage):
    header: PeHeader

    @property
    def name(self) -> None:
        """Always None, since the loader goes by the file's name alone."""

    @cached_property
    def needed(self) -> tuple[str, ...]:
        named = (one.library for one in self.imports if one.library and not one.weak)
        return tuple(dict.fromkeys(named))

    @property
    def is_library(self) -> bool:
        return self.header.is_dll

    @property
    def file_version(self) -> tuple[int, ...]:
        resources = self.header.at(self.header.directory(RESOURCES)[0], _MAX_RESOURCES)
        words = resources.partition(_FIXED_FILE_INFO)[2][:4]
        return struct.unpack("<HH", words)[::-1] if len(words) == 4 else ()

    @property
    def linker_version(self) -> tuple[int, ...]:
        return self.header.linker

    @cached_property
    def search_flags(self) -> int:
        return self.header.dependent_load_flags & _SEARCH_FLAGS

    def expand(self, entry: str, origin: str) -> str:
        return entry.replace(OWN_FOLDER, origin, 1)

    def strings_matching(self, pattern: bytes) -> set[str]:
        sections = (one for one in self.header.sections if one.name == b".rdata")
        data = next(sections, None)
        return strings_in(self.header, data.offset, data.file_size, pattern) if data else set()


def read_pe(header: PeHeader, sandbox: Callable[[], "Sandbox"], *, always_lief: bool) -> PeImage:
    if not always_lief:
        tables = read_tables(header)
    else:
        # A list of imports that holds only its end is no list to LIEF.
        has_imports = any(header.at(header.directory(IMPORTS)[0], 20))
        has_exports = bool(header.directory(EXPORTS)[0])
        tables = sandbox().call(parse_tables, header.path, has_imports, has_exports)
    return PeImage(header, tables)
