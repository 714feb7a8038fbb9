"""Runs imports and programs in a simulated process."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from symcheck.frameworks.base import Framework
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.loading.loader import Edits, Loader
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Load, Process
from symcheck.programs.history import Context, Event, History
from symcheck.programs.steps import LookUp, OpenLibrary, Outside, Program
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from symcheck.host.cache import PartialCache
    from symcheck.programs.evaluator import Evaluator
    from symcheck.programs.sources import Sources


class Runner:
    """Runs imports and programs. It imports the evaluator late, as many files need none."""

    def __init__(
        self, target: Target, loader: Loader, frameworks: Callable[[], Mapping[str, Framework]]
    ) -> None:
        self._target, self._loader, self._frameworks = target, loader, frameworks
        self.folders = [*target.import_path.folders, target.tree.cwd]
        self._loads: dict[tuple[Process, OpenLibrary], Load] = {}

    @cached_property
    def sources(self) -> "Sources":
        from symcheck.programs.sources import Sources

        return Sources(self._target)

    def run_imports(
        self,
        process: Process,
        modules: Sequence[str],
        edits: Edits,
        done: frozenset[str] = frozenset(),
    ) -> History:
        """Import modules in a process, to prepare a load. Those in `done` are imported already."""
        history = History(self._loader, partial(self._open, edits), process, {})
        history.modules = done
        if modules:
            evaluator = self._evaluator(history, list(self.folders))
            evaluator.imports.is_brief = True
            evaluator.imports.assume_imported(done)
            self._import(evaluator, modules)
            history.modules = frozenset(evaluator.imports.modules)
        return history

    def run_stored_imports(
        self, process: Process, modules: Sequence[str], stored: "PartialCache"
    ) -> History:
        """Import modules in a new process, or take the outcome from the cache."""
        from symcheck.programs.stored_histories import history_codec, state_of

        history = self.run_imports(process, (), {})
        state = stored.through(
            ("imports", modules, self.folders),
            history_codec(self._target),
            lambda: state_of(self.run_imports(process, modules, {})),
        )
        vars(history).update(state)
        return history

    def run_program(
        self,
        process: Process,
        program: Program,
        first: Sequence[str],
        edits: Edits,
        stored: "PartialCache | None" = None,
    ) -> History:
        history = self._run_once(process, program, first, edits, stored)
        if history.restarts_with is None:
            return history
        python = self._target.interpreter
        again = self._loader.start(python.program or python.path, history.restarts_with)
        return self._run_once(again, program, first, edits)

    def replay_after(self, earlier: History, program: Program, edits: Edits) -> History:
        """Return a history that goes on from an earlier one with a program's recorded loads."""
        history = History(self._loader, partial(self._open, edits), earlier.process, {})
        history.start, history.events = earlier.start, list(earlier.events)
        history.modules = earlier.modules
        self._replay(history, program)
        return history

    def _run_once(
        self,
        process: Process,
        program: Program,
        first: Sequence[str],
        edits: Edits,
        stored: "PartialCache | None" = None,
    ) -> History:
        history = History(self._loader, partial(self._open, edits), process, dict(program.refused))
        if not program.recorded:
            tree = self._target.tree
            folder = (
                posixpath.dirname(tree.real_path(program.script)) if program.script else tree.cwd
            )
            is_safe = process.variables.get(
                "PYTHONSAFEPATH"
            ) and self._target.interpreter.version >= (3, 11)
            # A wheel's users do not import it from its checkout, which is where it is checked.
            here = [] if is_safe or program.within else [folder]
            evaluator = self._evaluator(history, [*here, *self._target.import_path.folders])
            evaluator.imports.within, evaluator.imports.lacks = program.within, program.lacks
            self._import(evaluator, (*first, program.module) if program.module else first)
            if program.script:
                evaluator.run_script(program.script, stored)
                evaluator.note_uncalled()
            elif program.code:
                evaluator.run_code(program.code)
            history.modules = frozenset(evaluator.imports.modules)
        self._replay(history, program)
        return history

    def _replay(self, history: History, program: Program) -> None:
        opened: dict[OpenLibrary, Event] = {}
        for step in program.recorded:
            library = step.library if isinstance(step, LookUp) else step
            package = self._target.package_of(library.name)[1].partition(".")[0]
            context = Context(importer=package, package=package)
            history.modules |= {package}
            if isinstance(step, LookUp):
                event = history.look_up(opened[library], step.function, context)
            else:
                event = opened[step] = history.open(step, context)
            if event and event.error and (library.name in program.ended_by or library is not step):
                history.end_with(event)

    def _evaluator(self, history: History, path: list[str]) -> "Evaluator":
        from symcheck.programs.evaluator import Evaluator

        outside = Outside(tuple(kind.operator_calls for kind in FRAMEWORKS), self._last_loads)
        evaluator = Evaluator(self.sources, history, outside, path)
        evaluator.start_up()
        return evaluator

    def _import(self, evaluator: "Evaluator", modules: Sequence[str]) -> None:
        for module in modules:
            evaluator.import_module(module)

    def _last_loads(self, module: str) -> tuple[OpenLibrary, ...]:
        is_framework = any(kind.module == module for kind in FRAMEWORKS)
        framework = self._frameworks().get(module) if is_framework else None
        return framework.last_loads() if framework else ()

    def _open(
        self, edits: Edits, process: Process, step: OpenLibrary, caller: Loaded | None
    ) -> Load:
        """Load a file, with a cache, since a program is run again for each fix."""

        def is_untouched(load: Load) -> bool:
            return not edits or all(loaded.identity not in edits for loaded in load.new)

        load = self._loads.get((process, step))
        if load is None or not is_untouched(load):
            load = self._loader.open(
                process,
                step.name,
                is_global=step.is_global,
                lazy=step.lazy,
                by_variable=step.by_variable,
                caller=caller,
                edits=edits,
            )
            if is_untouched(load):
                self._loads[process, step] = load
        return load
