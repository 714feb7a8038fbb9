"""Finds modules as the import system does, listing each folder once."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from symcheck.formats.names import MODULE_ENDINGS, with_lower_suffix
from symcheck.host.files import FileTree
from symcheck.targets.import_path import ImportPath
from symcheck.targets.interpreter import Interpreter

_MAX_LENGTH, _MAX_PARTS = 1000, 50
_COMPILED = (*MODULE_ENDINGS, ".dylib")


class Place(NamedTuple):
    file: str | None  # None for a namespace package
    folders: tuple[str, ...] = ()  # those of a package

    @property
    def path(self) -> str | None:
        return next(iter(self.folders), self.file)


class ModuleFinder:
    def __init__(
        self, tree: FileTree, folders: Iterable[str], interpreter: Interpreter, paths: ImportPath
    ) -> None:
        self.folders = tuple(folders)
        self._tree, self._editable, self._redirects = tree, paths.editable, paths.redirects
        self._suffixes = (*interpreter.suffixes, ".py", ".pyc")
        seen_as = with_lower_suffix if interpreter.is_for_windows else str
        self._names = cache(
            lambda folder: {seen_as(name): name for name in tree.module_names(folder)}
        )
        self._places = cache(self._locate)
        self._copies = cache(self._list_copies)
        self._compiled = cache(
            lambda f: sorted(n for n in self._names(f).values() if n.endswith(_COMPILED))
        )

    def find(self, dotted: str) -> str | None:
        """A package's folder, an extension module or a .py file."""
        place = self.place_of(dotted, self.folders)
        return place.path if place else None

    def place_of(self, dotted: str, path: Sequence[str]) -> Place | None:
        """Find a module, with `path` as sys.path."""
        parts = dotted.split(".")
        is_name = all(part.replace("-", "_").isidentifier() for part in parts)
        if not is_name or len(dotted) >= _MAX_LENGTH or len(parts) > _MAX_PARTS:
            return None
        place: Place | None = Place(None, tuple(path))
        for count in range(1, len(parts) + 1):
            place = place and self.place_in(".".join(parts[:count]), place.folders)
        return place

    def place_in(self, dotted: str, folders: Sequence[str]) -> Place | None:
        """Find a module among the folders of its package."""
        return self._places(dotted, tuple(folders))

    def _locate(self, dotted: str, folders: tuple[str, ...]) -> Place | None:
        name = dotted.rpartition(".")[2]
        if (file := self._redirects.get(dotted)) and self._tree.is_file(file):
            is_package = posixpath.basename(file).startswith("__init__.")
            return Place(file, (posixpath.dirname(file),) if is_package else ())
        place = self._find_in_folders(folders, name)
        if not (place and place.file) and (hooked := self._find_editable(dotted)):
            # setuptools' hook comes after the search of the folders, so even a bare folder wins.
            parts = () if hooked.file else hooked.folders
            return Place(None, (*dict.fromkeys(place.folders + parts),)) if place else hooked
        if place is None and dotted in self._redirected_packages:
            return Place(None, (posixpath.dirname(self._redirected_packages[dotted]),))
        return place

    def _find_editable(self, dotted: str) -> Place | None:
        package, _, name = dotted.rpartition(".")
        if mapped := self._editable.get(dotted):
            return self._find_in_folders([posixpath.dirname(mapped)], posixpath.basename(mapped))
        folder = self._editable.get(package)
        return self._find_in_folders([folder], name) if folder else None

    def other_builds(self, name: str, folders: Iterable[str]) -> list[str]:
        """Compiled files that have the module's name, whichever Python they are for."""
        files = ((folder, file) for folder in folders for file in self._compiled(folder))
        return [posixpath.join(at, file) for at, file in files if file.partition(".")[0] == name]

    def hidden_copy(self, dotted: str, path: Sequence[str]) -> tuple[str, str] | None:
        """Return the copy of a module's top package that wins, and a hidden one that has it."""
        winner, others = self._copies(dotted.partition(".")[0], tuple(path))
        found = (other for other, folders in others if self.place_of(dotted, folders))
        return next(((winner, other) for other in found), None)

    def _list_copies(
        self, top: str, path: tuple[str, ...]
    ) -> tuple[str, list[tuple[str, list[str]]]]:
        """Return the copy of a package that wins, and each other with the path that finds it."""
        first = self.place_in(top, path)
        winner = (first.path if first else None) or ""
        paths = (*([folder] for folder in path), []) if winner else ()  # a hook needs no folder
        places = ((self.place_in(top, folders), folders) for folders in paths)
        others = [(str(place.path), folders) for place, folders in places if place and place.file]
        return winner, [pair for pair in others if not self._is_same(pair[0], winner)]

    def _is_same(self, first: str, second: str) -> bool:
        return first == second or self._tree.real_path(first) == self._tree.real_path(second)

    @cached_property
    def _redirected_packages(self) -> dict[str, str]:
        return {
            module.rsplit(".", depth)[0]: file
            for module, file in self._redirects.items()
            for depth in range(1, module.count(".") + 1)
        }

    def _find_in_folders(self, folders: Iterable[str], name: str) -> Place | None:
        """Return the first module of that name, or else every part of a namespace package."""
        parts = []
        for folder in folders:
            names = self._names(folder)
            if name in names and (start := self._file(posixpath.join(folder, name), "__init__")):
                return Place(start, (posixpath.join(folder, name),))
            if file := self._file(folder, name):
                return Place(file)
            if name in names and self._tree.is_dir(posixpath.join(folder, name)):
                parts.append(posixpath.join(folder, name))
        return Place(None, tuple(parts)) if parts else None

    def _file(self, folder: str, stem: str) -> str | None:
        names = self._names(folder)
        for suffix in self._suffixes:
            name = names.get(stem + suffix)
            if name and self._tree.is_file(path := posixpath.join(folder, name)):
                return path
        return None
