"""Finds and maps the libraries of one dlopen. A bad candidate never ends a search. [getLoader]"""

import posixpath
from collections.abc import Callable, Iterable
from functools import partial
from typing import cast

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.assumed import AssumedImage
from symcheck.formats.header import Header
from symcheck.formats.image import Image
from symcheck.formats.macho.header import Dylib, MachHeader
from symcheck.formats.macho.image import MachImage
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.loading.failures import MissingVersion, NotFound, Refusal, Refused
from symcheck.loading.growth import Growth
from symcheck.loading.objects import (
    ALREADY_LOADED,
    ASSUMED,
    NOT_FOUND,
    Edge,
    Loaded,
    Route,
    SearchStep,
)
from symcheck.platforms.macos.libraries import is_in_cache, system_has
from symcheck.platforms.macos.refusals import Objection
from symcheck.platforms.macos.search import candidates
from symcheck.platforms.macos.system import MacSystem
from symcheck.wording import dotted

_MAX_FILES, _MAX_TRIES = 5000, 200_000
_LAST_TO_COMPARE_VERSIONS = (12,)
Judge = Callable[[Header, bool], Objection | None]


def assumed(system: MacSystem, path: str) -> Loaded:
    image = AssumedImage.named(path, partial(system_has, system.version, path))
    return Loaded(path, path, image, ASSUMED, None, posixpath.dirname(path))


class Mapper:
    def __init__(
        self,
        tree: FileTree,
        reader: Reader,
        system: MacSystem,
        judge: Judge,
        parse: Callable[[Header], Image],
        growth: Growth,
    ) -> None:
        self._tree, self._reader, self._system = tree, reader, system
        self._judge, self._parse, self._growth = judge, parse, growth
        self._tries = 0

    def load_dependents(self, root: Loaded) -> None:
        """Map an image's own libraries, and then those of each in turn. [loadDependents]"""
        growth, pending = self._growth, [root]
        while pending:
            consumer, known = pending.pop(), len(growth.new)
            for dylib in consumer.image.dylibs if isinstance(consumer.image, MachImage) else ():
                edge = self._dependency(dylib, consumer)
                if edge.provider or not dylib.is_weak:
                    growth.link(consumer, edge)
            pending += reversed(growth.new[known:])

    def find(
        self, name: str, consumer: Loaded | None, places: Iterable[tuple[Route, str]]
    ) -> Edge | NotFound | Refused:
        trail: list[SearchStep] = []
        tried, refused = [], list[Refused]()
        for route, path in places:
            found = self._try_path(name, consumer, route, path)
            if isinstance(found, Loaded):
                return Edge(name, found, ASSUMED if found.route == ASSUMED else route)
            if found and found.verdict == "crashes":
                return found
            refused += [found] if found else []
            tried.append(f"'{path}' ({found.detail if found else 'no such file'})")
            trail.append(SearchStep(route, posixpath.dirname(path), found.detail if found else ""))
        message = f"tried: {', '.join(tried)}" if tried else "no LC_RPATH's found"
        if consumer:
            message = (
                f"Library not loaded: {name}; Referenced from: {consumer.path}; Reason: {message}"
            )
        if refused:
            return refused[0]._replace(message=message)
        return NotFound(message, name, consumer, tuple(trail), reason="No such file")

    def _dependency(self, dylib: Dylib, consumer: Loaded) -> Edge:
        growth, name = self._growth, dylib.name
        if name.startswith(("@rpath/", "/")) and (known := growth.names.get(name)):  # [matchesPath]
            return Edge(name, known, ASSUMED if known.route == ASSUMED else ALREADY_LOADED)
        found = self.find(name, consumer, candidates(name, consumer, growth.before))
        if not isinstance(found, Edge):
            growth.failures += [found] if not dylib.is_weak or found.verdict == "crashes" else []
            return Edge(name, None, NOT_FOUND)
        provider = cast(Loaded, found.provider)
        header = provider.image.header
        offered = header.own.compatibility if isinstance(header, MachHeader) and header.own else ()
        is_compared = self._system.version < _LAST_TO_COMPARE_VERSIONS
        if is_compared and offered and offered < dylib.compatibility:  # dyld-852: ImageLoader.cpp
            wanted = dotted(dylib.compatibility)
            message = f"Library not loaded: {name}; Reason: Incompatible library version"
            growth.failures.append(MissingVersion(message, consumer, provider, wanted))
        return found

    def _try_path(
        self, name: str, consumer: Loaded | None, route: Route, path: str
    ) -> Loaded | Refused | None:
        growth, self._tries = self._growth, self._tries + 1
        if len(growth.new) > _MAX_FILES or self._tries > _MAX_TRIES:
            raise LimitError.past(_MAX_FILES, "libraries, or too many places to look for them")
        tidy = posixpath.normpath(path)
        if is_in_cache(tidy, is_named=consumer is not None and path == name):
            return growth.names.get(tidy) or growth.add(assumed(self._system, tidy), tidy)
        try:
            header = self._reader.header(self._tree.locate(path)).slice_for(self._system.processor)
        except (OSError, ValueError):
            return None
        if known := growth.by_identity.get(header.identity):
            return known
        objection = self._judge(header, consumer is None)
        try:
            image = None if objection else self._parse(header)
        except LimitError as error:
            raise error.of(path) from None
        except DamagedError as error:
            image, objection = None, Objection(Refusal.DAMAGED, str(error))
        if image is None:
            reason, words = cast(Objection, objection)
            failure = Refused(None, reason, path, header, consumer, route, words)
            return failure if words else failure._replace(verdict="crashes")
        origin = posixpath.dirname(self._tree.real_path(path))
        loaded = Loaded(path, name, image, route, consumer, origin)
        return growth.add(loaded, *filter(None, [image.name]))
