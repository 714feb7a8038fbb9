"""Finds modules as the import system does, listing each folder once."""

import os
from collections.abc import Iterable, Mapping
from functools import cache

from symcheck.host.files import FileTree

_MAX_LENGTH, _MAX_PARTS = 1000, 50


class ModuleFinder:
    def __init__(
        self,
        tree: FileTree,
        folders: Iterable[str],
        extension_suffixes: Iterable[str],
        editable: Mapping[str, str],
    ) -> None:
        self.folders = tuple(folders)
        self._tree, self._editable = tree, editable
        self._suffixes = (*extension_suffixes, ".py")
        self._names = cache(lambda folder: frozenset(tree.names(folder)))
        self._places = cache(self._locate)

    def find(self, dotted: str) -> str | None:
        """A package's folder, an extension module or a .py file."""
        parts = dotted.split(".")
        is_name = all(part.replace("-", "_").isidentifier() for part in parts)
        is_short = len(dotted) < _MAX_LENGTH and len(parts) <= _MAX_PARTS
        return next(iter(self._places(dotted)), None) if is_name and is_short else None

    def start_of(self, folder: str) -> str | None:
        """A package's `__init__` file; None for a namespace package, or for what is no folder."""
        starts = (f"__init__{suffix}" for suffix in self._suffixes)
        return next((f"{folder}/{name}" for name in starts if name in self._names(folder)), None)

    def _locate(self, dotted: str) -> list[str]:
        parent, _, name = dotted.rpartition(".")
        found, is_namespace = self._among(self._places(parent) if parent else self.folders, name)
        if is_namespace and (mapped := self._editable.get(dotted)):
            return self._among([os.path.dirname(mapped)], os.path.basename(mapped))[0] or found
        return found

    def _among(self, folders: Iterable[str], name: str) -> tuple[list[str], bool]:
        """One module, or else every part of a namespace package, of which there may be none."""
        parts = []
        for folder in folders:
            names, stem = self._names(folder), os.path.join(folder, name)
            if name in names and self.start_of(stem):
                return [stem], False
            for suffix in self._suffixes:
                if name + suffix in names and self._tree.is_file(stem + suffix):
                    return [stem + suffix], False
            if name in names and self._tree.is_dir(stem):
                parts.append(stem)
        return parts, True
