"""An ELF file's dynamic section, and all that can be reached from it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader, Segment
from symcheck.formats.elf.lookups import read_lookups
from symcheck.formats.elf.matching import answers
from symcheck.formats.elf.notes import isa_level_needed
from symcheck.formats.elf.same_named import Definer, same_named
from symcheck.formats.elf.sections import (
    compilers,
    lost_variable_bytes,
    misplaced_sections,
    producers,
    read_only_strings,
    read_sections,
)
from symcheck.formats.elf.symbols import Lookups, Reference, SymbolTable
from symcheck.formats.image import (
    CxxClass,
    Declaration,
    Image,
    Import,
    SharedFunction,
    SourceSite,
    StartUpCode,
    Version,
)

if TYPE_CHECKING:
    from symcheck.formats.fatbin import DeviceCode
    from symcheck.host.sandbox import Sandbox

_SMALLEST_PAGE = 4096
# glibc: elf/dl-load.c, is_dst
_TOKEN = r"\$(?:\{(ORIGIN|LIB|PLATFORM)\}|(ORIGIN|LIB|PLATFORM)(?![A-Za-z0-9_]))"


def expand_tokens(text: str, values: Mapping[str, str]) -> str:
    """Substitute `$ORIGIN`, `$LIB` and `$PLATFORM`. A token that has no value stays."""
    return re.sub(_TOKEN, lambda token: values.get(token[1] or token[2], token[0]), text)


def _fit_pages(loads: Sequence[Segment], size: int) -> bool:
    ends = (-(-(load.address + load.memory_size) // size) for load in loads)
    are_apart = all(
        end <= after.address // size for end, after in zip(ends, loads[1:], strict=False)
    )
    is_aligned = all((load.address - load.offset) % size == 0 for load in loads)
    return is_aligned and (are_apart or all(load.alignment >= size for load in loads))


@dataclass(eq=False, repr=False)
class ElfImage(Image):
    """An `Image`, with the tags that only ld.so reads."""

    header: ElfHeader
    # The dynamic section: entries that hold a string, in file order, and the rest by tag.
    strings: tuple[tuple[int, str], ...]
    values: Mapping[int, int]
    versions: Mapping[int, Version]  # by index; required ones come first, in file order
    symbols: SymbolTable
    # For an edited copy: the image that it was made from, and the imports that it renames.
    original: "ElfImage | None" = None
    renamed: Mapping[str, str] | None = None
    is_stack_cleared: bool = False

    @cached_property
    def needed(self) -> tuple[str, ...]:
        return tuple(text for tag, text in self.strings if tag == elf.DT_NEEDED)

    @cached_property
    def name(self) -> str | None:
        return dict(self.strings).get(elf.DT_SONAME)

    @cached_property
    def rpath(self) -> str | None:
        return dict(self.strings).get(elf.DT_RPATH)

    @cached_property
    def runpath(self) -> str | None:
        return dict(self.strings).get(elf.DT_RUNPATH)

    @property
    def search_path(self) -> tuple[str, ...]:
        paths = self.runpath or self.rpath
        return tuple(paths.split(":")) if paths else ()

    @cached_property
    def required_versions(self) -> tuple[Version, ...]:
        return tuple(version for version in self.versions.values() if version.file is not None)

    @cached_property
    def defined_versions(self) -> Mapping[str, Version]:
        return {version.name: version for version in self.versions.values() if version.file is None}

    @cached_property
    def lookups(self) -> Lookups:
        return (
            self._with_renames(self.original.lookups)
            if self.original
            else self._read_lookups(musl=False)
        )

    @cached_property
    def musl_lookups(self) -> Lookups:
        """The look-ups as musl makes them: in another order, and for more symbols."""
        original = self.original
        return (
            self._with_renames(original.musl_lookups) if original else self._read_lookups(musl=True)
        )

    @property
    def imports(self) -> tuple[Reference, ...]:
        return self.lookups.references

    @property
    def exports(self) -> SymbolTable:
        return self.symbols

    @property
    def is_library(self) -> bool:
        return self.header.type == elf.ET_DYN and not self.has_flag(elf.DF_1_PIE)

    @cached_property
    def cpu_level(self) -> int:
        return isa_level_needed(self.header)

    @cached_property
    def misplaced_sections(self) -> tuple[str, ...]:
        return tuple(misplaced_sections(self.header))

    @cached_property
    def lost_variable_bytes(self) -> int:
        return lost_variable_bytes(self.header) if self.misplaced_sections else 0

    @property
    def binds_now(self) -> bool:
        by_flags = self.values.get(elf.DT_FLAGS, 0) & elf.DF_BIND_NOW or self.has_flag(elf.DF_1_NOW)
        return bool(by_flags) or elf.DT_BIND_NOW in self.values

    @property
    def is_symbolic(self) -> bool:
        """Whether it looks for symbols in itself before the global scope."""
        by_flags = self.values.get(elf.DT_FLAGS, 0) & elf.DF_SYMBOLIC
        return bool(by_flags) or elf.DT_SYMBOLIC in self.values

    @property
    def tls(self) -> Segment | None:
        blocks = reversed(self.header.of_type(elf.PT_TLS))
        return next((block for block in blocks if block.memory_size), None)

    @property
    def wants_executable_stack(self) -> bool:
        if self.is_stack_cleared:
            return False
        stacks = self.header.of_type(elf.PT_GNU_STACK)
        if stacks:
            return bool(stacks[-1].flags & elf.PF_X)
        return self.header.machine in (elf.EM_X86_64, elf.EM_386, elf.EM_ARM, elf.EM_S390)

    @property
    def largest_page(self) -> int:
        """The largest page size at which no segment is misaligned or shares a page."""
        loads, size = self.header.of_type(elf.PT_LOAD), super().largest_page
        while size > _SMALLEST_PAGE and not _fit_pages(loads, size):
            size //= 2
        return size

    def has_flag(self, flag: int) -> bool:
        """Whether one of the DF_1_* flags is set."""
        return bool(self.values.get(elf.DT_FLAGS_1, 0) & flag)

    def expand(self, entry: str, origin: str) -> str:
        return expand_tokens(entry, {"ORIGIN": origin})

    def satisfies(self, imports: Iterable[Import]) -> list[Import]:
        found = self.symbols.lookup_all(cast("Iterable[Reference]", imports))
        return [one for one, named in found if named and answers(self.versions, one, named)]

    def with_needed(self, name: str, instead_of: str = "") -> "ElfImage":
        old, new = (elf.DT_NEEDED, instead_of), (elf.DT_NEEDED, name)
        if instead_of:
            copy = self._copy(new if entry == old else entry for entry in self.strings)
            versions = {
                index: version._replace(file=name) if version.file == instead_of else version
                for index, version in self.versions.items()
            }
            return replace(copy, versions=versions)
        return self._copy((*self.strings, new))

    def with_search_path(self, entries: Sequence[str]) -> "ElfImage":
        """Return a copy with this search path, in the list that the file has or a new RUNPATH."""
        tag = elf.DT_RPATH if self.rpath and self.runpath is None else elf.DT_RUNPATH
        others = (entry for entry in self.strings if entry[0] != tag)
        return self._copy((*others, (tag, ":".join(entries))))

    def with_renamed_imports(self, names: Mapping[str, str]) -> "ElfImage":
        return replace(self, original=self, renamed=names)

    def without_executable_stack(self) -> "ElfImage":
        return replace(self._copy(self.strings), is_stack_cleared=True)

    def write_to(self, output: str) -> None:
        from symcheck.formats.elf.writer import write_copy

        on_disk = self
        while on_disk.original:
            on_disk = on_disk.original
        write_copy(self.header.path, output, on_disk.strings, self.strings, self.is_stack_cleared)

    def functions_also_in(self, other: Image) -> Sequence[SharedFunction]:
        if not isinstance(other, ElfImage):
            return ()
        if other not in self._shared_functions:
            self._shared_functions[other] = same_named(self._definer, other._definer)
        return self._shared_functions[other]

    def unit_options(self) -> tuple[str, ...]:
        return self._producers

    def compilers(self) -> tuple[str, ...]:
        return compilers(self.header)

    def strings_matching(self, pattern: bytes) -> set[str]:
        return read_only_strings(self.header, pattern)

    def source_sites(self) -> Sequence[SourceSite]:
        from symcheck.formats.elf.source_sites import source_sites

        return source_sites(self.header)

    @property
    def has_debug_information(self) -> bool:
        return ".debug_info" in read_sections(self.header)

    def declarations(self, is_wanted: Callable[[str], object]) -> Sequence[Declaration]:
        from symcheck.formats.elf.declarations import declarations

        return declarations(self.header, is_wanted)

    def vtable_sizes(self, other: Image) -> Mapping[str, tuple[int, int]]:
        if not isinstance(other, ElfImage):
            return {}
        names = dict.fromkeys(map(Reference.to, self.symbols.names_containing("_ZTV")))
        ours, theirs = (
            {r.name: s.size for r, named in table.lookup_all(names) for s in named if s.is_export}
            for table in (self.symbols, other.symbols)
        )
        return {name: (size, theirs[name]) for name, size in ours.items() if name in theirs}

    def classes(self) -> Sequence[CxxClass]:
        from symcheck.formats.elf.rtti import classes

        return classes(self.header, self.symbols)

    def uses_of_string(self, text: str) -> Sequence[int]:
        from symcheck.formats.elf.rtti import uses_of_string

        return uses_of_string(self.header, text)

    def numbers_after(self, start: bytes, among: Collection[int]) -> set[int]:
        from symcheck.formats.elf.arguments import numbers_after

        return set(numbers_after(self.header, start, among))

    def stored_versions(self) -> set[tuple[int, int]]:
        from symcheck.formats.elf.stored_versions import stored_versions

        return stored_versions(self.header)

    def start_up_code(self, entries: Iterable[str]) -> StartUpCode | None:
        from symcheck.formats.elf.start_up import StartUp

        if (self.header.machine, self.header.bits) != (elf.EM_X86_64, 64):
            return None
        return StartUp(self.header, self.symbols, self.values, entries)

    def device_code(self) -> "DeviceCode":
        from symcheck.formats.elf.device_code import device_code

        return device_code(self.header)

    def hidden_definitions(self, names: Sequence[str], sandbox: "Sandbox") -> set[str]:
        from symcheck.formats.elf.linker_tables import unexported_definitions

        dynamic = (symbol for name in names for symbol in self.symbols.lookup(name))
        hidden = {symbol.name for symbol in dynamic if symbol.section and symbol.is_local}
        return hidden | unexported_definitions(sandbox, self.header, names)

    def referring_sources(self, names: Sequence[str], sandbox: "Sandbox") -> dict[str, str]:
        from symcheck.formats.elf.dwarf import referring_sources

        return referring_sources(sandbox, self.header, names)

    @cached_property
    def _producers(self) -> tuple[str, ...]:
        return producers(self.header)

    @cached_property
    def _shared_functions(self) -> dict[Image, Sequence[SharedFunction]]:
        return {}

    @cached_property
    def _definer(self) -> Definer:
        return Definer(self.header, self.symbols, self.versions, self.is_symbolic)

    def _read_lookups(self, *, musl: bool) -> Lookups:
        return read_lookups(
            self.symbols, self.versions, elf.machine(self.header.machine), musl=musl
        )

    def _with_renames(self, lookups: Lookups) -> Lookups:
        if not (names := self.renamed):
            return lookups
        renamed = (
            Reference.to(names[r.name]) if r.name in names else r for r in lookups.references
        )
        return lookups._replace(references=tuple(renamed))

    def _copy(self, strings: Iterable[tuple[int, str]]) -> "ElfImage":
        return replace(self, strings=tuple(strings), original=self, renamed=None)
