"""A program or library as every loader sees it, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from symcheck.errors import DamagedError
from symcheck.formats.header import Header

if TYPE_CHECKING:
    from symcheck.formats.fatbin import DeviceCode
    from symcheck.host.sandbox import Sandbox


class Import(Protocol):
    """A symbol that the loader has to look up."""

    @property
    def name(self) -> str: ...

    @property
    def library(self) -> str | None:
        """The library that the file expects it in, where the file says."""

    @property
    def version(self) -> str | None: ...

    @property
    def weak(self) -> bool:
        """Whether the file loads without it."""


class Exports(Protocol):
    def defines(self, name: str) -> bool: ...

    def search(self, fragment: str) -> list[str]:
        """The exported names that hold the fragment."""

    def names_containing(self, fragment: str) -> Iterator[str]:
        """Yield the names that hold the fragment, quickly, and perhaps other strings too."""

    def count_names(self, fragment: str) -> int:
        """About how often the fragment occurs among the names, defined or not."""


class Version(NamedTuple):
    """A symbol version that a file defines or, if `file` is set, requires of that library."""

    name: str
    hash: int
    file: str | None = None
    weak: bool = False
    hidden: bool = False
    base: bool = False  # the entry that only repeats the library's own name


class SharedFunction(NamedTuple):
    """A function that one file exports, under a name that another file exports too."""

    symbol: Import  # as a call of it is looked up
    is_called_by_name: bool  # the file's own uses of it go through the loader
    is_other_weak: bool
    is_same_code: bool


class Image(ABC):
    """Read-only. A property that reads tables raises DamagedError if they cannot be read."""

    header: Header

    @property
    @abstractmethod
    def name(self) -> str | None:
        """The name that it gives itself, and that its consumers ask for: ELF's SONAME."""

    @property
    @abstractmethod
    def needed(self) -> tuple[str, ...]:
        """The libraries that it asks for, in order."""

    @property
    @abstractmethod
    def search_path(self) -> tuple[str, ...]:
        """The entries of its own list of folders, as written."""

    @property
    @abstractmethod
    def imports(self) -> Sequence[Import]: ...

    @property
    @abstractmethod
    def exports(self) -> Exports: ...

    @property
    @abstractmethod
    def is_library(self) -> bool: ...

    @abstractmethod
    def expand(self, entry: str, origin: str) -> str:
        """The folder that a search path entry means, if the file lies in `origin`."""

    @abstractmethod
    def satisfies(self, imports: Iterable[Import]) -> list[Import]:
        """Return those of the imports that it has a fitting definition for."""

    @cached_property
    def import_list(self) -> str:
        """The names that it cannot do without, each between NULs, to be searched as one text."""
        return "\0".join(["", *(one.name for one in self.imports if not one.weak), ""])

    def required_imports(self) -> list[Import]:
        """Return its imports that are not weak, or none if they cannot be read."""
        try:
            return [one for one in self.imports if not one.weak]
        except DamagedError:
            return []

    def imports_any(self, *names: str) -> bool:
        return any(f"\0{name}\0" in self.import_list for name in names)

    def search_folders(self, origin: str) -> list[str]:
        return [self.expand(entry, origin) for entry in self.search_path]

    # The file as it would be after a rebuild.

    @abstractmethod
    def with_needed(self, name: str, instead_of: str = "") -> "Image": ...

    @abstractmethod
    def with_search_path(self, entries: Sequence[str]) -> "Image": ...

    @abstractmethod
    def with_renamed_imports(self, names: Mapping[str, str]) -> "Image": ...

    def without_executable_stack(self) -> "Image":
        return self

    def write_to(self, output: str) -> None:
        """Write a copy of the file with this image's needs, search path and stack flag."""
        raise DamagedError("only ELF files can be")

    # What only some formats record.

    @property
    def misplaced_sections(self) -> Sequence[str]:
        """The names of the sections whose headers contradict the segments."""
        return ()

    @property
    def required_versions(self) -> Sequence[Version]:
        return ()

    @property
    def defined_versions(self) -> Mapping[str, Version]:
        return {}

    @property
    def wants_executable_stack(self) -> bool:
        return False

    @property
    def cpu_level(self) -> int:
        """The x86-64 level, from 1 to 4, that it insists on; 0 if it does not say."""
        return 0

    @property
    def largest_page(self) -> int:
        """The size in bytes of the largest memory pages into which it can be mapped."""
        return 1 << 16

    @property
    def minimum_system(self) -> tuple[int, ...]:
        """The oldest release of the operating system that it was built for."""
        return ()

    @property
    def file_version(self) -> tuple[int, ...]:
        return ()

    @property
    def linker_version(self) -> tuple[int, ...]:
        return ()

    @property
    def repeated_entries(self) -> list[str]:
        """The search path entries that occur twice, on a system whose loader objects to that."""
        return []

    def functions_also_in(self, other: "Image") -> Sequence[SharedFunction]:
        """Return its functions, neither weak nor versioned, that the other file exports too."""
        return ()

    # Evidence that the loader never reads. A file may have none.

    def compilers(self) -> tuple[str, ...]:
        """Return the names of the compilers that it records."""
        return ()

    def unit_options(self) -> tuple[str, ...]:
        """Each distinct set of compiler options that it records. One may be without any."""
        return ()

    def strings_matching(self, pattern: bytes) -> set[str]:
        """Return the matches in its read-only data. A literal start makes a pattern quicker."""
        return set()

    def device_code(self) -> "DeviceCode | None":
        return None

    def hidden_definitions(self, names: Sequence[str], sandbox: "Sandbox") -> set[str]:
        """Return those of the names that it defines, but does not export."""
        return set()

    def referring_sources(self, names: Sequence[str], sandbox: "Sandbox") -> dict[str, str]:
        """Map each import that can be traced to `source` or `source:line` of one use."""
        return {}
