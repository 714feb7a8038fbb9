"""What the loader reads from a shared object or an executable, whichever reader supplied it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.hashes import gnu_hash
from symcheck.formats.elf.header import Header, Segment


def decode(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")


def encode(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


class Version(NamedTuple):
    """A symbol version that a file defines or, if `file` is set, requires of that library."""

    name: str
    hash: int
    file: str | None = None
    weak: bool = False
    hidden: bool = False
    base: bool = False  # the entry that only repeats the library's own name


class Symbol(NamedTuple):
    """An entry of the dynamic symbol table."""

    name: str
    binding: int
    type: int
    visibility: int
    section: int
    value: int
    version_index: int  # with the bit that marks a version as not the default

    @property
    def is_local(self) -> bool:
        hidden = self.visibility in (elf.STV_HIDDEN, elf.STV_INTERNAL)
        return hidden or self.binding == elf.STB_LOCAL

    @property
    def is_export(self) -> bool:
        return self.section != elf.SHN_UNDEF and not self.is_local


class Reference(NamedTuple):
    """A symbol that a relocation makes the loader look up."""

    name: str
    hash: int
    requirement: Version | None = None
    weak: bool = False
    call_only: bool = False  # used by PLT slots alone, so lazy binding can put it off
    initial_exec: bool = False  # its definer's thread-local block must lie in static TLS
    descriptor: bool = False  # that block is put there if there is room
    slot_only: bool = False  # used by PLT and GOT slots alone; only musl's imports say so

    @classmethod
    def to(cls, name: str) -> "Reference":
        return cls(name, gnu_hash(encode(name)))

    @property
    def version(self) -> str | None:
        return self.requirement.name if self.requirement else None


class Relocations(NamedTuple):
    """One relocation table, as two columns."""

    symbols: Sequence[int]
    types: Sequence[int]  # bytes where they all fit, which is searched far faster


class SymbolTable(ABC):
    """A file's dynamic symbols and relocations: the part that each reader supplies."""

    @abstractmethod
    def lookup(self, name: str, name_hash: int | None = None) -> Sequence[Symbol]:
        """The entries of that name that the file's own hash table reaches."""

    @abstractmethod
    def lookup_all(
        self, references: Iterable[Reference]
    ) -> Iterable[tuple[Reference, Sequence[Symbol]]]:
        """`lookup` for many names at once. Those that it does not find may be left out."""

    @abstractmethod
    def exports(self) -> Iterator[Symbol]:
        """Every definition that other files can bind to."""

    @abstractmethod
    def names_containing(self, fragment: str) -> Iterator[str]:
        """At least every exported name that holds the fragment, and perhaps other strings."""

    @abstractmethod
    def count_names(self, fragment: str) -> int:
        """About how often the fragment occurs among the names, defined or not."""

    @abstractmethod
    def entries(self, indexes: Iterable[int]) -> Iterator[Symbol]: ...

    @abstractmethod
    def undefined_among(self, indexes: Collection[int], also: Collection[int] = ()) -> list[int]:
        """In the same order, with repeats. Those in `also` are kept even if they are defined."""

    @abstractmethod
    def relocations(self) -> tuple[Relocations, Relocations]:
        """The data relocations and the PLT ones. Relative ones may be left out."""

    def entry(self, index: int) -> Symbol:
        return next(self.entries([index]))

    def defines(self, name: str) -> bool:
        return any(symbol.is_export for symbol in self.lookup(name))

    def search(self, fragment: str) -> list[str]:
        """The exported names that hold the fragment."""
        found = self.lookup_all(map(Reference.to, set(self.names_containing(fragment))))
        return sorted(one.name for one, symbols in found if any(s.is_export for s in symbols))


class Special(NamedTuple):
    """The first relocation of a type that is unknown, or that uses the file's own TLS block."""

    position: int  # how many of the references are looked up before it
    type: int
    name: str  # of its symbol, or else of the last one before it in its table


class Imports(NamedTuple):
    """What a file's relocations ask of the loader."""

    references: tuple[Reference, ...]  # in the order of the look-ups
    relocation_types: frozenset[int]
    specials: tuple[Special, ...] = ()


@dataclass(frozen=True, eq=False)
class Image:
    header: Header
    # The dynamic section: entries that hold a string, in file order, and the rest by tag.
    strings: tuple[tuple[int, str], ...]
    values: Mapping[int, int]
    versions: Mapping[int, Version]  # by index; required ones come first, in file order
    symbols: SymbolTable

    @cached_property
    def needed(self) -> tuple[str, ...]:
        return tuple(text for tag, text in self.strings if tag == elf.DT_NEEDED)

    @cached_property
    def soname(self) -> str | None:
        return dict(self.strings).get(elf.DT_SONAME)

    @cached_property
    def rpath(self) -> str | None:
        return dict(self.strings).get(elf.DT_RPATH)

    @cached_property
    def runpath(self) -> str | None:
        return dict(self.strings).get(elf.DT_RUNPATH)

    @property
    def search_path(self) -> str:
        """Its own list of folders, of either kind, as written; empty if it has none."""
        return self.runpath or self.rpath or ""

    @cached_property
    def required_versions(self) -> tuple[Version, ...]:
        return tuple(version for version in self.versions.values() if version.file is not None)

    @cached_property
    def defined_versions(self) -> Mapping[str, Version]:
        return {version.name: version for version in self.versions.values() if version.file is None}

    @cached_property
    def imports(self) -> Imports:
        """Raises DamagedError if the relocations cannot be read."""
        from symcheck.formats.elf.imports import read_imports

        return read_imports(self.symbols, self.versions, elf.machine(self.header.machine))

    @cached_property
    def musl_imports(self) -> Imports:
        """The same for musl, which takes another order and looks up more."""
        from symcheck.formats.elf.imports import read_imports

        machine = elf.machine(self.header.machine)
        return read_imports(self.symbols, self.versions, machine, musl=True)

    @property
    def references(self) -> tuple[Reference, ...]:
        return self.imports.references

    @cached_property
    def import_list(self) -> str:
        """The names that it cannot do without, each between NULs, to be searched as one text."""
        return "\0".join(["", *(one.name for one in self.references if not one.weak), ""])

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
        stacks = self.header.of_type(elf.PT_GNU_STACK)
        if stacks:
            return bool(stacks[-1].flags & elf.PF_X)
        return self.header.machine in (elf.EM_X86_64, elf.EM_386, elf.EM_ARM, elf.EM_S390)

    def has_flag(self, flag: int) -> bool:
        """Whether one of the DF_1_* flags is set."""
        return bool(self.values.get(elf.DT_FLAGS_1, 0) & flag)

    def version_of(self, symbol: Symbol) -> Version | None:
        version = self.versions.get(symbol.version_index & elf.VERSION_INDEX)
        return None if version is None or version.base or not version.hash else version
