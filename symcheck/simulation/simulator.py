"""Loads a file under a scenario. The loader is pure, so a changed scenario proves a fix."""

from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from symcheck.errors import LimitError
from symcheck.frameworks.base import Framework
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.loading.process import Process
from symcheck.programs.history import History, kept_loads
from symcheck.simulation.attempt import Attempt, attempt_for
from symcheck.simulation.changes import SetVariable
from symcheck.simulation.runner import Runner
from symcheck.simulation.scenario import Scenario
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from symcheck.host.cache import PartialCache


class Simulator:
    def __init__(self, target: Target, stored: "PartialCache | None" = None) -> None:
        self.target, self._stored = target, stored
        self.loader = target.platform.loader(target.tree, target.reader, target.system)
        self.runner = Runner(target, self.loader, lambda: self.frameworks)
        self._started = cache(self._start)
        self._histories: dict[Scenario, History] = {}

    @cached_property
    def frameworks(self) -> dict[str, Framework]:
        """The installed frameworks, by module name."""
        found = (kind.locate(self.target) for kind in FRAMEWORKS)
        return {framework.module: framework for framework in found if framework}

    def can_import(self, module: str) -> bool:
        finder = self.target.module_finder(self.runner.folders)
        return module.partition(".")[0] in self.frameworks or bool(finder.find(module))

    def add_import_folder(self, folder: str) -> None:
        """Add a folder to sys.path, as running a script from it does."""
        if folder not in self.runner.folders:
            self.runner.folders.append(folder)

    def attempt(self, path: str, scenario: Scenario) -> Attempt:
        try:
            return self._attempt(path, scenario)
        except LimitError as error:
            raise error.refusing(path) from None

    def _attempt(self, path: str, scenario: Scenario) -> Attempt:
        history = self.prepare(scenario)
        if scenario.program:
            return attempt_for(scenario, history, path)
        edits = scenario.edits(self.target)
        load = self.loader.open(history.process, path, edits=edits)
        later = self.runner.run_imports(load.after, scenario.later_imports, edits, history.modules)
        return Attempt(
            scenario, load, kept_loads(history.events), kept_loads(later.events), later.modules
        )

    def prepare(self, scenario: Scenario) -> History:
        """Run all that comes before the file is opened; for a program, all that it does."""
        plain = scenario._replace(rebuilds=(), later_imports=())
        if plain not in self._histories:
            self._histories[plain] = self._run(plain)
        history = self._histories[plain]
        edited = scenario.edits(self.target) if history.events else {}
        mapped = (loaded for event in history.events if event.load for loaded in event.load.new)
        is_touched = edited and any(loaded.identity in edited for loaded in mapped)
        return self._run(scenario) if is_touched else history

    def _run(self, scenario: Scenario) -> History:
        process, edits = self._started(scenario.settings), scenario.edits(self.target)
        # A run that tries a fix is not stored, nor a program's second: they rest on the subject.
        is_plain = not (edits or scenario.settings or scenario.added_folders)
        if stored := self._stored if is_plain else None:
            stored.start()
        if scenario.program:
            self._stored = None
        if scenario.added_folders:
            process = replace(process, added_folders=process.added_folders + scenario.added_folders)
        if scenario.program and scenario.program.recorded and scenario.imports:
            imported = self.prepare(scenario._replace(program=None))
            return self.runner.replay_after(imported, scenario.program, edits)
        if scenario.program:
            return self.runner.run_program(
                process, scenario.program, scenario.imports, edits, stored
            )
        if stored and scenario.imports:
            return self.runner.run_stored_imports(process, scenario.imports, stored)
        return self.runner.run_imports(process, scenario.imports, edits)

    def _start(self, settings: tuple[SetVariable, ...]) -> Process:
        variables = Scenario(settings=settings).variables(self.target)
        return self.loader.start(
            self.target.interpreter.program or self.target.interpreter.path, variables
        )
