"""What `import something` leaves in the process, for a framework or for any other package."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from symcheck.frameworks.base import Framework
from symcheck.loading.process import Load, Process
from symcheck.packages.distributions import is_library_name
from symcheck.platforms.linux.loader import Edits, Loader
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from symcheck.programs.source import Action, Import, OpenLibraries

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
        self.finder = target.module_finder((*target.import_path.folders, os.getcwd()))
        self.actions = cache(self._read_actions)
        self.libraries_in = cache(self._list_libraries)

    def add_folder(self, folder: str) -> None:
        if folder not in self.finder.folders:
            self.finder = self.target.module_finder((*self.finder.folders, folder))

    def run(self, before: Imported, module: str, edits: Edits) -> Imported:
        run = _Run(self, before, module, edits)
        run.import_module(module, certain=True, depth=0)
        return Imported(run.process, (*before.loads, *run.loads), frozenset(run.modules))

    def _read_actions(self, path: str) -> "tuple[Action, ...]":
        from symcheck.programs.source import read_actions

        return read_actions(self.target.tree.read_text(path, 1 << 21))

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


class _Run:
    def __init__(self, importer: Importer, before: Imported, module: str, edits: Edits) -> None:
        self._importer, self._root, self._edits = importer, module, edits
        self.process, self.modules = before.process, set(before.modules)
        self.loads: list[tuple[str, Load]] = []
        self._is_global = self._lazy = False
        self._lookups, self._opened = iter(range(_MAX_LOOKUPS)), iter(range(_MAX_OPENED))

    def open(
        self, path: str, *, is_global: bool = False, lazy: bool = False, required: bool = True
    ) -> Load:
        load = self._importer.loader.open(
            self.process, path, is_global=is_global, lazy=lazy, edits=self._edits
        )
        if required or load.verdict == "loads":
            # What a failed load mapped is kept, so that the faults behind it can be found too.
            self.process = load.after
            self.loads.append((self._root, load))
        return load

    def import_module(self, dotted: str, *, certain: bool, depth: int) -> None:
        parts = dotted.split(".")[:_MAX_DEPTH]
        for name in (".".join(parts[:count]) for count in range(1, len(parts) + 1)):
            if name in self.modules or len(self.modules) > _MAX_MODULES or depth > _MAX_DEPTH:
                continue
            if framework := self._importer.frameworks().get(parts[0]):
                if parts[0] not in self.modules:
                    self.modules.add(parts[0])
                    framework.load(self.open)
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
            self.open(path, is_global=self._is_global, lazy=self._lazy, required=certain)
        elif path:
            self._follow(name, package, path, certain, depth)

    def _follow(self, name: str, package: str, path: str, certain: bool, depth: int) -> None:
        from symcheck.programs.source import Import, SetFlags

        for action in self._importer.actions(path):
            if isinstance(action, Import):
                self._import(action, package, certain and action.certain, depth + 1)
            elif isinstance(action, SetFlags):
                self._is_global, self._lazy = action
            else:
                self._open_named(action, name)

    def _import(self, statement: "Import", package: str, certain: bool, depth: int) -> None:
        relative = statement.module.lstrip(".")
        dots = len(statement.module) - len(relative)
        base = package.rsplit(".", dots - 1)[0] if dots else ""
        module = ".".join(filter(None, (base, relative)))
        names = chain([module], (f"{module}.{name}" for name in statement.names))
        for name, _ in zip(names, self._lookups, strict=False):
            self.import_module(name, certain=certain, depth=depth)

    def _open_named(self, action: "OpenLibraries", module: str) -> None:
        """Which file a computed path leads to cannot be known, so the names in the text decide."""
        top = self._importer.finder.find(module.partition(".")[0]) or ""
        target = self._importer.target
        if top.startswith(target.interpreter.standard_library) and "-packages" not in top:
            return
        if target.tree.is_dir(top):
            libraries = self._importer.libraries_in(top)
        else:
            libraries = target.tree.glob(os.path.dirname(top), "*.so*")
        for stem, _ in zip(action.stems, self._opened, strict=False):
            named = (
                p for p in libraries if os.path.basename(p).startswith((f"{stem}.", f"{stem}-"))
            )
            if path := next(named, None):
                self.open(path, is_global=action.is_global, required=False)
