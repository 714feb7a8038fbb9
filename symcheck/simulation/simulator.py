"""Loads a file under a scenario. The loader is pure, so a changed scenario proves a fix."""

from functools import cached_property

from symcheck.errors import LimitError
from symcheck.frameworks.base import Framework
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.simulation.attempt import Attempt
from symcheck.simulation.importer import Imported, Importer
from symcheck.simulation.scenario import Scenario
from symcheck.targets.target import Target


class Simulator:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.loader = target.platform.loader(target.tree, target.reader, target.system)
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
        edits = scenario.edits(self.target)
        load = self.loader.open(state.process, path, edits=edits)
        later = Imported(load.after, (), state.modules)
        for module in scenario.later_imports:
            later = self._importer.run(later, module, edits)
        return Attempt(scenario, load, state.loads, later.loads)

    def prepare(self, scenario: Scenario) -> Imported:
        """The process just before the file is opened."""
        plain = scenario._replace(rebuilds=(), later_imports=())
        if plain not in self._states:
            self._states[plain] = self._build(plain)
        state = self._states[plain]
        edited = scenario.edits(self.target) if scenario.imports else {}
        is_touched = any(loaded.identity in edited for loaded in state.process.objects)
        return self._build(scenario) if is_touched else state

    def _build(self, scenario: Scenario) -> Imported:
        if not scenario.imports:
            python = self.target.interpreter.path
            return Imported(self.loader.start(python, scenario.variables(self.target)))
        before = self.prepare(scenario._replace(imports=scenario.imports[:-1]))
        return self._importer.run(before, scenario.imports[-1], scenario.edits(self.target))
