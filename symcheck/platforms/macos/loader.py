"""dyld: maps every library of a dlopen, and then binds the symbols. [dlopen_from]"""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from symcheck.errors import DamagedError, InputError
from symcheck.formats.assumed import AssumedImage
from symcheck.formats.header import Header
from symcheck.formats.image import Image, Import
from symcheck.formats.listed import Reference
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.loading.failures import MissingFunction
from symcheck.loading.growth import Growth
from symcheck.loading.loader import Edits
from symcheck.loading.objects import ALREADY_LOADED, BY_PATH, Edge, Loaded, Route
from symcheck.loading.process import Load, Process
from symcheck.platforms.macos.binding import first_definers, unresolved_in
from symcheck.platforms.macos.libraries import LOADED_BY_PYTHON
from symcheck.platforms.macos.mapping import Mapper, assumed
from symcheck.platforms.macos.refusals import objection_to
from symcheck.platforms.macos.search import candidates, opened_candidates, run_paths
from symcheck.platforms.macos.spelling import PRELOAD_VARIABLE, split_preloads
from symcheck.platforms.macos.system import MacSystem


class MacLoader:
    def __init__(self, tree: FileTree, reader: Reader, system: MacSystem) -> None:
        self._tree, self._reader, self._system = tree, reader, system
        # Hashing its pages is the slow part, and each file needs that only once.
        self._judge = cache(lambda header, opened: objection_to(header, system, is_opened=opened))

    def start(self, executable: str, variables: Mapping[str, str]) -> Process:
        main = self._executable(executable)
        growth = Growth(Process((main,), {main: ()}, (), {}, {}, variables))
        for path in LOADED_BY_PYTHON:
            growth.add(assumed(self._system, path), path)
        self._mapper(growth, {}).load_dependents(main)
        load = growth.finished(main)
        if load.failures:
            raise InputError(f"{executable} cannot start: {load.error or 'a signature is broken'}")
        process = replace(load.after, global_scope=load.after.objects)
        for path in split_preloads(variables.get(PRELOAD_VARIABLE, "")):
            process = self.after_failure(self.open(process, path))
        return process

    def open(
        self,
        process: Process,
        name: str,
        *,
        is_global: bool = False,
        lazy: bool = False,
        by_variable: bool = False,
        caller: Loaded | None = None,
        edits: Edits | None = None,
    ) -> Load:
        growth = Growth(process)
        mapper = self._mapper(growth, edits or {})
        places = opened_candidates(name, caller, process) if caller else [(BY_PATH, name)]
        # A loaded install name needs no search, and a bare name stands for `@rpath/` and it.
        install_name = name if "/" in name else f"@rpath/{name}"
        known = process.names.get(install_name) if caller else None
        found = Edge(name, known, ALREADY_LOADED) if known else mapper.find(name, None, places)
        root = found.provider if isinstance(found, Edge) else None
        growth.failures += [] if isinstance(found, Edge) else [found]
        if root and root in growth.new:
            mapper.load_dependents(root)
        load = growth.finished(root)
        failures = (
            f._replace(message=f"dlopen({name}, 0x0002): {f.message}") if f.message else f
            for f in (*load.failures, *unresolved_in(load))
        )
        # An import passes no RTLD_LOCAL, and ctypes' hides only the image that it opens.
        shown = load.scope if is_global or caller is None else load.scope[1:]
        visible = tuple(dict.fromkeys((*process.global_scope, *shown)))
        return load._replace(
            after=replace(load.after, global_scope=visible), failures=tuple(failures)
        )

    def after_failure(self, load: Load) -> Process:
        return load.after if load.verdict in ("loads", "unknown") else load.before

    def look_up(self, load: Load, function: str) -> MissingFunction | None:
        """Look a function up in a library and its dependencies. System ones have any name."""
        if load.root is None:
            return None
        wanted = Reference(function, load.root.path if len(load.scope) == 1 else None)
        if first_definers([wanted], load.scope):
            return None
        return MissingFunction(f"dlsym({function}): symbol not found", load.root, wanted)

    def find(self, process: Process, name: str, caller: Loaded) -> str | None:
        if known := process.names.get(name):
            return known.path
        paths = (path for _, path in candidates(name, caller, process))
        return next(filter(self._tree.is_file, paths), None)

    def search_lists(
        self, process: Process, caller: Loaded
    ) -> Iterable[tuple[Route, tuple[str, ...]]]:
        return run_paths(caller, process)

    def bind(self, imports: Iterable[Import], scope: Iterable[Loaded]) -> dict[Import, Loaded]:
        wanted, libraries = list(imports), list(scope)
        found = first_definers((one for one in wanted if not one.library), libraries)
        for library in reversed(libraries):
            names = {posixpath.basename(n) for n in (library.name, library.image.name or "")}
            own = (one for one in wanted if posixpath.basename(one.library or "/") in names - {""})
            found |= dict.fromkeys(library.image.satisfies(own), library)
        return found

    def _mapper(self, growth: Growth, edits: Edits) -> Mapper:
        def parse(header: Header) -> Image:
            return edits.get(header.identity) or self._reader.parse(header)

        return Mapper(self._tree, self._reader, self._system, self._judge, parse, growth)

    def _executable(self, path: str) -> Loaded:
        if python := self._system.python:
            own = AssumedImage.named("python", lambda wanted: bool(python.has(wanted.name)))
            return Loaded("python", "python", own, BY_PATH, None, "/nowhere/bin")
        try:
            header = self._reader.header(self._tree.locate(path))
            image = self._reader.parse(header.slice_for(self._system.processor))
        except (OSError, DamagedError) as error:
            raise InputError(f"cannot read {path}: {error}") from None
        return Loaded(
            path, path, image, BY_PATH, None, posixpath.dirname(self._tree.real_path(path))
        )
