"""Loads a file under a scenario. The loader is pure, so changing that proves a fix."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from symcheck.errors import LimitError
from symcheck.formats.elf.symbols import Image
from symcheck.frameworks import FRAMEWORKS, Framework
from symcheck.loading.failures import Failure, MissingVersion, NotFound, Refused, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Load, Process
from symcheck.platforms.linux.loader import Loader
from symcheck.report import Verdict
from symcheck.simulation.importer import Imported, Importer
from symcheck.targets.target import Target


@dataclass(frozen=True)
class Scenario:
    imports: tuple[str, ...] = ()
    # None leaves the variable as the environment has it.
    library_path: str | None = None
    preload: str | None = None
    edited: tuple[Image, ...] = ()  # files as they would be after a rebuild
    later_imports: tuple[str, ...] = ()  # made after the file is loaded

    def editing(self, image: Image) -> "Scenario":
        others = (old for old in self.edited if old.header.identity != image.header.identity)
        return replace(self, edited=(*others, image))


@dataclass(frozen=True, eq=False)
class Attempt:
    scenario: Scenario
    load: Load  # of the file itself
    imports: tuple[tuple[str, Load], ...]  # each load that an import makes, with its module
    later: tuple[tuple[str, Load], ...] = ()

    @cached_property
    def loads(self) -> tuple[Load, ...]:
        return (*(load for _, load in self.imports), self.load, *(load for _, load in self.later))

    @cached_property
    def failures(self) -> dict[Hashable, Failure]:
        """Keyed so that the same failure has the same key in another attempt."""
        found: dict[Hashable, Failure] = {}
        for failure in (failure for load in self.loads for failure in load.failures):
            found.setdefault(failure_key(failure), failure)
        return found

    @property
    def verdict(self) -> Verdict:
        return self._decisive.verdict

    @property
    def error(self) -> str | None:
        return self._decisive.error

    def load_of(self, loaded: Loaded) -> Load:
        """The load that first brought the object in."""
        return next((load for load in self.loads if loaded in load.new), self.load)

    def importer_of(self, loaded: Loaded) -> str | None:
        return next((module for module, load in self.imports if loaded in load.new), None)

    @property
    def _decisive(self) -> Load:
        def with_verdict(*verdicts: Verdict) -> Iterator[Load]:
            return (load for load in self.loads if load.verdict in verdicts)

        return next(with_verdict("fails", "crashes"), next(with_verdict("unknown"), self.load))


def failure_key(failure: Failure) -> Hashable:
    if isinstance(failure, NotFound):
        return "not found", failure.name
    if isinstance(failure, Refused):
        return failure.reason, failure.header.identity
    owner = failure.owner.image.header.identity
    if isinstance(failure, Unresolved):
        return owner, failure.reference.name, failure.reference.version
    return owner, failure.version if isinstance(failure, MissingVersion) else None


class Simulator:
    def __init__(self, target: Target, stand_in: Process | None = None) -> None:
        """`stand_in` takes the place of the process that the interpreter would start."""
        self.target, self._stand_in = target, stand_in
        self.loader = Loader(target.tree, target.reader, target.system, target.variables)
        self._importer = Importer(target, self.loader, lambda: self.frameworks)
        self._states: dict[Scenario, Imported] = {}

    @cached_property
    def frameworks(self) -> dict[str, Framework]:
        """Those that are installed, by module name."""
        found = (kind.locate(self.target) for kind in FRAMEWORKS)
        return {framework.module: framework for framework in found if framework}

    def can_import(self, module: str) -> bool:
        return module.partition(".")[0] in self.frameworks or bool(
            self._importer.finder.find(module)
        )

    def add_import_folder(self, folder: str) -> None:
        """A folder that is on sys.path when a script is run from it."""
        self._importer.add_folder(folder)

    def attempt(self, path: str, scenario: Scenario) -> Attempt:
        try:
            return self._attempt(path, scenario)
        except LimitError as error:
            raise error.refusing(path) from None

    def _attempt(self, path: str, scenario: Scenario) -> Attempt:
        state = self.prepare(scenario)
        edits = {image.header.identity: image for image in scenario.edited}
        load = self.loader.open(state.process, path, edits=edits)
        later = Imported(load.after, (), state.modules)
        for module in scenario.later_imports:
            later = self._importer.run(later, module, edits)
        return Attempt(scenario, load, state.loads, later.loads)

    def prepare(self, scenario: Scenario) -> Imported:
        """The process just before the file is opened."""
        plain = replace(scenario, edited=(), later_imports=())
        if plain not in self._states:
            self._states[plain] = self._build(plain)
        state = self._states[plain]
        loaded = {known.image.header.identity for known in state.process.objects}
        touched = any(image.header.identity in loaded for image in scenario.edited)
        return self._build(scenario) if touched and scenario.imports else state

    def _build(self, scenario: Scenario) -> Imported:
        if not scenario.imports:
            python = self.target.interpreter.path
            variables = {"library_path": scenario.library_path, "preload": scenario.preload}
            return Imported(self._stand_in or self.loader.start(python, **variables))
        before = self.prepare(replace(scenario, imports=scenario.imports[:-1]))
        edits = {image.header.identity: image for image in scenario.edited}
        return self._importer.run(before, scenario.imports[-1], edits)
