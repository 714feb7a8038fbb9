"""A file's dynamic symbols and relocations, whichever reader supplied them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.hashes import gnu_hash, hash_of
from symcheck.formats.image import Version

_LONGEST_HASHED = 512  # entries can share one huge name, and only templates have longer ones


def decode(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")


def encode(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


class Symbol(NamedTuple):
    """An entry of the dynamic symbol table."""

    name: str
    binding: int
    type: int
    visibility: int
    section: int
    value: int
    version_index: int  # with the bit that marks a version as not the default
    size: int = 0

    @property
    def is_local(self) -> bool:
        hidden = self.visibility in (elf.STV_HIDDEN, elf.STV_INTERNAL)
        return hidden or self.binding == elf.STB_LOCAL

    @property
    def is_export(self) -> bool:
        return self.section != elf.SHN_UNDEF and not self.is_local


class Reference(NamedTuple):
    """ELF's `Import`: a symbol that a relocation makes the loader look up."""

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
        return cls(name, hash_of(name))

    @property
    def library(self) -> str | None:
        return self.requirement.file if self.requirement else None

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

    @property
    @abstractmethod
    def hashed(self) -> Sequence[int]:
        """The indexes of the entries that the hash table reaches."""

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
        """Return the indexes that are undefined or in `also`, in the order of first use."""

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

    def likely_in(self, other: "SymbolTable") -> list[int]:
        """Return the entries whose hash the other table has too, which is quicker than names."""
        small, large = (self, other) if len(self.hashed) <= len(other.hashed) else (other, self)
        common = large._among(small._hashes)
        return list(compress(self.hashed, map(common.__contains__, self._hashes))) if common else []

    @cached_property
    def _hashes(self) -> Sequence[int]:
        return self._read_hashes()

    @cached_property
    def _hash_set(self) -> frozenset[int]:
        return frozenset(self._hashes)

    def _read_hashes(self) -> Sequence[int]:
        """Return each entry's hash as a GNU hash table keeps it, without the lowest bit."""
        names = (symbol.name[:_LONGEST_HASHED] for symbol in self.entries(self.hashed))
        return [gnu_hash(encode(name)) & ~1 for name in names]

    def _among(self, hashes: Iterable[int]) -> frozenset[int]:
        return self._hash_set.intersection(hashes)


class Special(NamedTuple):
    """The first relocation of a type that is unknown, or that uses the file's own TLS block."""

    position: int  # how many of the references are looked up before it
    type: int
    name: str  # of its symbol, or else of the last one before it in its table


class Lookups(NamedTuple):
    """The symbol look-ups and special relocations that a file asks of the loader."""

    references: tuple[Reference, ...]  # in the order of the look-ups
    relocation_types: frozenset[int]
    specials: tuple[Special, ...] = ()
