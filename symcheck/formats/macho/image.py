"""A dylib, a bundle or a program."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from symcheck.errors import DamagedError
from symcheck.formats.listed import ListedImage, strings_in
from symcheck.formats.macho.header import DYLIB, Dylib, MachHeader
from symcheck.formats.macho.lief_parser import parse_tables
from symcheck.formats.macho.tables import read_tables

if TYPE_CHECKING:
    from symcheck.host.sandbox import Sandbox


@dataclass(eq=False, repr=False)
class MachImage(ListedImage):
    header: MachHeader
    dylibs: tuple[Dylib, ...] = ()

    @property
    def name(self) -> str | None:
        return self.header.own.name if self.header.own else None

    @cached_property
    def needed(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(dylib.name for dylib in self.dylibs if not dylib.is_weak))

    @property
    def is_library(self) -> bool:
        return self.header.type == DYLIB

    @property
    def minimum_system(self) -> tuple[int, ...]:
        return self.header.minimum

    @property
    def repeated_entries(self) -> list[str]:
        return list(dict.fromkeys(e for n, e in enumerate(self.entries) if e in self.entries[:n]))

    def expand(self, entry: str, origin: str) -> str:
        return re.sub(r"^@loader_path(?=/|$)", lambda _: origin, entry)

    def with_needed(self, name: str, instead_of: str = "") -> Self:
        dylibs = [one._replace(name=name) if one.name == instead_of else one for one in self.dylibs]
        edited = super().with_needed(name, instead_of)
        return replace(edited, dylibs=tuple(dylibs if instead_of else (*dylibs, Dylib(name))))

    def strings_matching(self, pattern: bytes) -> set[str]:
        offset, size = self.header.strings
        return strings_in(self.header, self.header.span[0] + offset, size, pattern)


def read_mach(
    header: MachHeader, sandbox: Callable[[], "Sandbox"], *, always_lief: bool
) -> MachImage:
    if header.fault or header.missing_bytes or not header.is_linked:
        raise DamagedError(header.fault or "it is cut off, or was never linked")
    if (header.binds or header.fixups) and not always_lief:
        tables = read_tables(header)
    else:
        libraries = [dylib.name for dylib in header.dylibs]
        tables = sandbox().call(parse_tables, header.path, header.span, libraries)
    return MachImage(header, tables, tuple(header.rpaths), tuple(header.dylibs))
