"""A program or library as every loader sees it, whatever its format."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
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


class SourceSite(NamedTuple):
    """A line of a header that was compiled into a file, with the path that the compiler saw."""

    path: str
    line: int


class Declaration(NamedTuple):
    """A type or a data member, as debug information records it."""

    scope: str  # such as `c10::TensorImpl::`
    name: str
    path: str
    line: int
    size: int  # 0 for a member


class CxxClass(NamedTuple):
    """A class that a file has type information for, by its mangled name."""

    name: str
    base: str  # its first base class, if the file says
    uses: Sequence[int]  # the addresses of the code that names it, as by `typeid`


class StartUpCode(Protocol):
    """The machine code that a module runs as it is imported, as far as direct calls lead."""

    def uses_avx512(self) -> bool: ...

    def constant_imports(self) -> dict[int, str]:
        """Map each call that imports a module by a constant name, anywhere, to that name."""

    def needs_result_of(self, call: int) -> bool:
        """Whether one of those calls is made at start-up, and its failure is not handled."""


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
    def search_flags(self) -> int:
        """Windows' flags that confine the search for its own imports; 0 if it sets none."""
        return 0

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

    def newest_gcc(self) -> int | None:
        """Return the major version of its newest GCC. Start files may come from an older one."""
        found = (re.match(r"GCC: \(.*\) (\d{1,3})\.", text) for text in self.compilers())
        return max((int(one[1]) for one in found if one), default=None)

    def unit_options(self) -> tuple[str, ...]:
        """Each distinct set of compiler options that it records. One may be without any."""
        return ()

    def strings_matching(self, pattern: bytes) -> set[str]:
        """Return the matches in its read-only data. A literal start makes a pattern quicker."""
        return set()

    def source_sites(self) -> Sequence[SourceSite]:
        """Return the lines of headers that its assertions and log messages name."""
        return ()

    @property
    def has_debug_information(self) -> bool:
        return False

    def declarations(self, is_wanted: Callable[[str], object]) -> Sequence[Declaration]:
        """Return a sample of the types and data members that come from the wanted paths."""
        return ()

    def vtable_sizes(self, other: "Image") -> Mapping[str, tuple[int, int]]:
        """Map each virtual table that both files export to its size here and in the other."""
        return {}

    def classes(self) -> Sequence[CxxClass]:
        return ()

    def uses_of_string(self, text: str) -> Sequence[int]:
        """Return the addresses of the code that uses exactly this string."""
        return ()

    def numbers_after(self, start: bytes, among: Collection[int]) -> set[int]:
        """Return those numbers that its code passes after a string whose start fits the pattern."""
        return set()

    def stored_versions(self) -> set[tuple[int, int]]:
        """Return the versions that its code may give to XLA's foreign function interface."""
        return set()

    def start_up_code(self, entries: Iterable[str]) -> StartUpCode | None:
        """Return the code behind its constructors and these functions, if that can be read."""
        return None

    def device_code(self) -> "DeviceCode | None":
        return None

    def hidden_definitions(self, names: Sequence[str], sandbox: "Sandbox") -> set[str]:
        """Return those of the names that it defines, but does not export."""
        return set()

    def referring_sources(self, names: Sequence[str], sandbox: "Sandbox") -> dict[str, str]:
        """Map each import that can be traced to `source` or `source:line` of one use."""
        return {}
