"""One call of LoadLibraryExW: finds and maps each DLL, then looks each import up in its own."""

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import cast

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.assumed import AssumedImage
from symcheck.formats.header import Header
from symcheck.formats.image import Image, Import
from symcheck.formats.kinds import Format
from symcheck.formats.listed import ListedImage
from symcheck.formats.pe.tables import library_name
from symcheck.formats.reader import Reader
from symcheck.loading.failures import NotFound, Refusal, Refused, Unresolved
from symcheck.loading.growth import Growth
from symcheck.loading.objects import (
    ALREADY_LOADED,
    ASSUMED,
    BY_PATH,
    NOT_FOUND,
    Edge,
    Loaded,
    Route,
    SearchStep,
)
from symcheck.loading.process import Load, Process
from symcheck.platforms.windows.libraries import LIBRARIES, is_reserved, is_the_systems
from symcheck.platforms.windows.search import ADDED, SYSTEM, Searcher, python_library

# Errors 126, 127, 182 and 193, in English.
NO_MODULE = "The specified module could not be found."
NO_PROCEDURE = "The specified procedure could not be found."
NO_ORDINAL = "The operating system cannot run %1."
BAD_FORMAT = "%1 is not a valid Win32 application."
_MAX_FORWARDS, _MAX_FILES = 20, 5000


def _assumed(name: str) -> Loaded:
    return Loaded(name, name, AssumedImage.named(name), ASSUMED, None, "/")


class Mapper:
    def __init__(
        self,
        searcher: Searcher,
        reader: Reader,
        parse: Callable[[Header], Image],
        process: Process,
        by_variable: bool,
    ) -> None:
        self._searcher, self._reader, self._parse = searcher, reader, parse
        self._process, self._by_variable, self._growth = process, by_variable, Growth(process)
        self._module: Loaded | None = None
        self._linked = 0  # how many of the new files have had their libraries looked for
        self._absent: set[str] = set()
        self.has_tie = False  # two added folders hold one name, and Windows promises no order

    def open(self, name: str, *, is_searched: bool) -> Load:
        folder, base = posixpath.split(name)
        if is_searched and not folder:
            root = self._find_library(library_name(base), None).provider
        elif path := self._file_at(folder, base, is_searched):
            root = self._map(path, name, BY_PATH, None)
            # A plain LoadLibrary gives the file's folder no place in the search.
            self._module = None if is_searched and self._by_variable else root
        else:
            root = None
            self._growth.failures.append(NotFound(NO_MODULE, name, None, (), reason="No such file"))
        for loaded in self._new_files():
            for wanted in loaded.image.required_imports():
                if not self._resolves(loaded, wanted):
                    message = NO_ORDINAL if wanted.name[:1] == "#" else NO_PROCEDURE
                    self._growth.failures.append(Unresolved(message, loaded, wanted))
        if root and root in self._growth.new and not is_searched:
            self._growth.failures += self._other_python(root)
        return self._growth.finished(root)

    def _file_at(self, folder: str, base: str, adds_extension: bool) -> str | None:
        return self._searcher.file_in(folder or ".", library_name(base) if adds_extension else base)

    def _new_files(self) -> Iterator[Loaded]:
        """Yield each new file once all have their libraries. A forwarder may add more."""
        new = self._growth.new
        for loaded in new:
            while self._linked < len(new):
                consumer, self._linked = new[self._linked], self._linked + 1
                for name in consumer.image.needed:
                    self._growth.link(consumer, self._find_library(name, consumer))
            yield loaded

    def _resolves(self, consumer: Loaded, wanted: Import) -> bool:
        for _ in range(_MAX_FORWARDS):
            name = wanted.library or ""
            edge = next((e for e in self._growth.edges[consumer] if e.name == name), None)
            if edge is None:  # a forwarder's target is loaded only if that export is used
                self._growth.link(consumer, edge := self._find_library(name, consumer))
            if edge.provider is None or not edge.provider.image.satisfies([wanted]):
                return False
            consumer = edge.provider
            target = cast(ListedImage, consumer.image).tables.exports.get(wanted.name)
            if target is None:
                return True
            wanted = target
        return False

    def _find_library(self, name: str, consumer: Loaded | None) -> Edge:
        growth, system = self._growth, self._searcher.system
        if known := growth.names.get(name):
            return Edge(name, known, ASSUMED if known.route == ASSUMED else ALREADY_LOADED)
        if is_reserved(name):
            return Edge(name, growth.add(_assumed(name), name), ASSUMED)
        trail: list[SearchStep] = []
        foreign = None
        lists = self._searcher.lists(self._process, self._module, by_variable=self._by_variable)
        if consumer and (flags := consumer.image.search_flags):
            lists = self._searcher.restricted_lists(self._process, consumer, flags)
        for route, folders in () if name in self._absent else lists:
            if route == SYSTEM and self._is_assumed(name):
                return Edge(name, growth.add(_assumed(name), name), ASSUMED)
            paths = [self._searcher.file_in(folder, name) for folder in folders]
            self.has_tie |= route == ADDED and len(set(filter(None, paths))) > 1
            for folder, path in zip(folders, paths, strict=True):
                header = self._header(path) if path else None
                if path and header and (not header.processor or header.is_for(system.processor)):
                    return Edge(name, self._map(path, name, route, consumer), route)
                foreign = foreign or ((path, header) if path and header else None)
                trail.append(SearchStep(route, folder, "for another processor" if header else ""))
        if name not in self._absent:
            self._absent.add(name)
            message = BAD_FORMAT if foreign else NO_MODULE
            growth.failures.append(NotFound(message, name, consumer, tuple(trail), foreign))
        return Edge(name, None, NOT_FOUND)

    def _is_assumed(self, name: str) -> bool:
        """Whether a DLL counts as System32's. If that is unreadable, Visual C++'s do too."""
        if folder := self._searcher.system.folder:
            return is_the_systems(name) and bool(self._searcher.file_in(folder, name))
        return is_the_systems(name) or bool(re.fullmatch(LIBRARIES.redistributable, name))

    def _header(self, path: str) -> Header | None:
        try:
            header = self._reader.header(self._searcher.tree.locate(path))
        except (OSError, ValueError):
            return None
        return None if header.format is Format.DIRECTORY else header

    def _map(self, path: str, name: str, route: Route, consumer: Loaded | None) -> Loaded | None:
        growth, tree = self._growth, self._searcher.tree
        header = self._reader.header(tree.locate(path))
        if known := growth.by_identity.get(header.identity):
            return known
        if len(growth.new) > _MAX_FILES:
            raise LimitError.past(_MAX_FILES, "libraries")
        reason, detail = self._objection(header), ""
        try:
            image = None if reason else self._parse(header)
        except LimitError as error:
            raise error.of(path) from None
        except DamagedError as error:
            image, detail = None, str(error)
        if image is None:
            self._absent.add(name)
            reason = reason or Refusal.DAMAGED
            growth.failures.append(
                Refused(BAD_FORMAT, reason, path, header, consumer, route, detail)
            )
            return None
        loaded = Loaded(path, name, image, route, consumer, posixpath.dirname(tree.absolute(path)))
        return growth.add(loaded, loaded.file_name.lower())

    def _objection(self, header: Header) -> Refusal | None:
        if header.format is not Format.PE:
            return Refusal.OTHER_FORMAT
        if not header.processor:
            return Refusal.BAD_HEADER
        if not header.is_for(self._searcher.system.processor):
            return Refusal.OTHER_PLATFORM
        return Refusal.TRUNCATED if header.missing_bytes else None

    def _other_python(self, module: Loaded) -> Iterator[NotFound]:
        """Yield the failure for a module linked to another Python (CPython: GetPythonImport)."""
        name = next(filter(LIBRARIES.python_in, module.image.needed), "")
        is_module = module.file_name.lower().endswith(".pyd")
        if is_module and name in self._growth.names and name != python_library(self._process):
            message = f"Module use of {name} conflicts with this version of Python."
            yield NotFound(message, name, module, ())
