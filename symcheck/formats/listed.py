"""What PE and Mach-O files share: imports that name their library, and a plain list of exports."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from symcheck.errors import LimitError
from symcheck.formats.header import Header
from symcheck.formats.image import Image, Import
from symcheck.formats.limits import (
    MAX_EXPORT_TEXT,
    MAX_EXPORTS,
    MAX_IMPORT_TEXT,
    MAX_IMPORTS,
    MAX_LIBRARY_NAME,
    MAX_SEARCHED,
)

_PIECE, _OVERLAP = 1 << 22, 1 << 10


class Reference(NamedTuple):
    name: str
    library: str | None = None
    weak: bool = False
    version: None = None


# For each name that a file exports: None, or the symbol of another library that it stands for.
ExportTable = dict[str, Reference | None]


class Tables(NamedTuple):
    imports: tuple[Reference, ...]
    exports: ExportTable


def bounded_imports(references: Iterable[Reference]) -> tuple[Reference, ...]:
    """Return the imports without repeats. Raise LimitError if there are too many."""
    found: dict[Reference, None] = {}
    text = 0
    for number, reference in enumerate(references):
        text += len(reference.name)
        if number >= MAX_IMPORTS or text > MAX_IMPORT_TEXT:
            raise LimitError.past(MAX_IMPORTS, "imports, or names too long for them")
        if len(reference.library or "") > MAX_LIBRARY_NAME:
            raise LimitError.past(MAX_LIBRARY_NAME, "characters in the name of a library")
        found[reference] = None
    return tuple(found)


def bounded_exports(entries: Iterable[tuple[str, Reference | None]]) -> ExportTable:
    found: ExportTable = {}
    text = 0
    for number, (name, target) in enumerate(entries):
        text += len(name) + (len(target.name) + len(target.library or "") if target else 0)
        if number >= MAX_EXPORTS or text > MAX_EXPORT_TEXT:
            raise LimitError.past(MAX_EXPORTS, "exports, or names too long for them")
        found[name] = target
    return found


def text_of(name: str | bytes) -> str:
    return name if isinstance(name, str) else name.decode("utf-8", "surrogateescape")


class ListedExports:
    def __init__(self, names: Collection[str], imports: Sequence[Reference]) -> None:
        self._names, self._imports = names, imports

    def defines(self, name: str) -> bool:
        return name in self._names

    def search(self, fragment: str) -> list[str]:
        return [name for name in self._names if fragment in name]

    def names_containing(self, fragment: str) -> Iterator[str]:
        return (name for name in self._names if fragment in name)

    def count_names(self, fragment: str) -> int:
        return len(self.search(fragment)) + sum(fragment in one.name for one in self._imports)


@dataclass(eq=False, repr=False)
class ListedImage(Image):
    header: Header
    tables: Tables
    entries: tuple[str, ...] = ()  # of its search path

    @property
    def search_path(self) -> tuple[str, ...]:
        return self.entries

    @property
    def imports(self) -> tuple[Reference, ...]:
        return self.tables.imports

    @cached_property
    def exports(self) -> ListedExports:
        return ListedExports(self.tables.exports, self.imports)

    def satisfies(self, imports: Iterable[Import]) -> list[Import]:
        return [one for one in imports if one.name in self.tables.exports]

    def with_needed(self, name: str, instead_of: str = "") -> Self:
        moved = (r._replace(library=name) if r.library == instead_of else r for r in self.imports)
        return self._with_imports(moved)

    def with_search_path(self, entries: Sequence[str]) -> Self:
        return replace(self, entries=tuple(entries))

    def with_renamed_imports(self, names: Mapping[str, str]) -> Self:
        return self._with_imports(r._replace(name=names.get(r.name, r.name)) for r in self.imports)

    def _with_imports(self, imports: Iterable[Reference]) -> Self:
        return replace(self, tables=self.tables._replace(imports=tuple(imports)))


def strings_in(header: Header, offset: int, size: int, pattern: bytes) -> set[str]:
    """Return the matches in a part of a file, which is read a piece at a time."""
    found: set[bytes] = set()
    end = offset + min(size, MAX_SEARCHED)
    for start in range(offset, end, _PIECE):
        piece = header.read(start, min(_PIECE + _OVERLAP, end - start))
        found.update(match[0] for match in re.finditer(pattern, piece) if match.start() < _PIECE)
    return set(map(text_of, found))
