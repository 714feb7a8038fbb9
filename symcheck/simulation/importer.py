"""Runs the steps of an import, a framework's or any other package's, in a simulated process."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import chain
from typing import NamedTuple

from symcheck.formats.names import is_library_name
from symcheck.frameworks.base import Framework
from symcheck.loading.loader import Edits, Loader
from symcheck.loading.process import Load, Process
from symcheck.programs.steps import ImportModule, OpenLibrary, OpenNamed, SetFlags, Step
from symcheck.targets.target import Target

_MAX_SOURCE = 1 << 21

_MAX_MODULES, _MAX_DEPTH = 5000, 100
_MAX_LOOKUPS, _MAX_OPENED = 200_000, 2000  # of names that may be modules, and may be libraries


class Imported(NamedTuple):
    """A process after some imports."""

    process: Process
    loads: tuple[tuple[str, Load], ...] = ()  # each with the import that made it
    modules: frozenset[str] = frozenset()


class Importer:
    def __init__(
        self,
        target: Target,
        loader: Loader,
        frameworks: Callable[[], Mapping[str, Framework]],
    ) -> None:
        self.target, self.loader, self.frameworks = target, loader, frameworks
        self.finder = target.module_finder((*target.import_path.folders, target.tree.cwd))
        self.steps_in = cache(self._read_steps)
        self.libraries_in = cache(self._list_libraries)

    def add_folder(self, folder: str) -> None:
        if folder not in self.finder.folders:
            self.finder = self.target.module_finder((*self.finder.folders, folder))

    def run(self, before: Imported, module: str, edits: Edits) -> Imported:
        run = _Run(self, before, module, edits)
        run.import_module(module, certain=True, depth=0)
        return Imported(run.process, (*before.loads, *run.loads), frozenset(run.modules))

    def _read_steps(self, path: str) -> tuple[Step, ...]:
        from symcheck.programs.source import read_steps

        return read_steps(self.target.tree.read_text(path, _MAX_SOURCE))

    def _list_libraries(self, folder: str) -> list[str]:
        """Those in a package, and in the folder where a wheel keeps its vendored ones."""
        tree = self.target.tree
        tops = (folder, *tree.glob(os.path.dirname(folder), f"{os.path.basename(folder)}*.libs"))
        return [
            os.path.join(parent, name)
            for top in tops
            for parent, _, names in tree.walk(top)
            for name in names
            if is_library_name(name)
        ]


class _Place(NamedTuple):
    """The module whose steps are being run."""

    module: str
    package: str
    certain: bool
    depth: int


class _Run:
    def __init__(self, importer: Importer, before: Imported, module: str, edits: Edits) -> None:
        self._importer, self._root, self._edits = importer, module, edits
        self.process, self.modules = before.process, set(before.modules)
        self.loads: list[tuple[str, Load]] = []
        self._is_global = self._lazy = False
        self._lookups, self._opened = iter(range(_MAX_LOOKUPS)), iter(range(_MAX_OPENED))

    def import_module(self, dotted: str, *, certain: bool, depth: int) -> None:
        parts = dotted.split(".")[:_MAX_DEPTH]
        for name in (".".join(parts[:count]) for count in range(1, len(parts) + 1)):
            if name in self.modules or len(self.modules) > _MAX_MODULES or depth > _MAX_DEPTH:
                continue
            if framework := self._importer.frameworks().get(parts[0]):
                if parts[0] not in self.modules:
                    self.modules.add(parts[0])
                    self._run(framework.import_steps(), _Place(name, name, True, depth))
                return
            path = self._importer.finder.find(name)
            if path is None:
                return
            self.modules.add(name)
            self._execute(name, path, certain, depth)

    def _execute(self, name: str, path: str, certain: bool, depth: int) -> None:
        package = name.rpartition(".")[0]
        if not path.endswith((".so", ".py")):
            package, path = name, self._importer.finder.start_of(path) or ""
        if path.endswith(".so"):
            self._open(OpenLibrary(path, self._is_global, self._lazy, certain))
        elif path:
            self._run(self._importer.steps_in(path), _Place(name, package, certain, depth))

    def _run(self, steps: Iterable[Step], place: _Place) -> None:
        for step in steps:
            certain = place.certain and step.certain
            if isinstance(step, ImportModule):
                self._import(step, place.package, certain, place.depth + 1)
            elif isinstance(step, SetFlags):
                self._is_global, self._lazy = step.is_global, step.lazy
            elif isinstance(step, OpenLibrary):
                self._open(step._replace(certain=certain))
            elif isinstance(step, OpenNamed):
                self._open_named(step, place.module)
            else:
                loads = self._open(step.step._replace(certain=False))
                branch = step.on_success if loads else step.on_failure
                self._run(branch, place._replace(certain=certain))

    def _open(self, step: OpenLibrary) -> bool:
        """Whether it loads."""
        if step.only_with and not any(step.only_with in o.path for o in self.process.objects):
            return False
        load = self._importer.loader.open(
            self.process, step.path, is_global=step.is_global, lazy=step.lazy, edits=self._edits
        )
        if step.certain or load.verdict == "loads":
            # What a failed load mapped is kept, so that the faults behind it can be found too.
            self.process = load.after
            self.loads.append((self._root, load))
        return load.verdict == "loads"

    def _import(self, statement: ImportModule, package: str, certain: bool, depth: int) -> None:
        relative = statement.module.lstrip(".")
        dots = len(statement.module) - len(relative)
        base = package.rsplit(".", dots - 1)[0] if dots else ""
        module = ".".join(filter(None, (base, relative)))
        names = chain([module], (f"{module}.{name}" for name in statement.names))
        for name, _ in zip(names, self._lookups, strict=False):
            self.import_module(name, certain=certain, depth=depth)

    def _open_named(self, step: OpenNamed, module: str) -> None:
        """Which file a computed path leads to cannot be known, so the names in the text decide."""
        top = self._importer.finder.find(module.partition(".")[0]) or ""
        target = self._importer.target
        if top.startswith(target.interpreter.standard_library) and "-packages" not in top:
            return
        if target.tree.is_dir(top):
            libraries = self._importer.libraries_in(top)
        else:
            libraries = target.tree.glob(os.path.dirname(top), "*.so*")
        for stem, _ in zip(step.stems, self._opened, strict=False):
            named = (
                p for p in libraries if os.path.basename(p).startswith((f"{stem}.", f"{stem}-"))
            )
            if path := next(named, None):
                self._open(OpenLibrary(path, step.is_global, certain=step.certain))
