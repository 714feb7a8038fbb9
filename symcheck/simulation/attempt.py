"""What came of loading a file under a scenario."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

from symcheck.loading.failures import Failure, failure_key
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Load
from symcheck.programs.history import Context, Event, Fate, History, kept_loads
from symcheck.programs.steps import LookUp, OpenLibrary
from symcheck.report.types import Verdict
from symcheck.simulation.scenario import Scenario


@dataclass(eq=False, repr=False)
class Attempt:
    """The file's own load, and those of the imports around it."""

    scenario: Scenario
    load: Load  # of the file itself
    imports: tuple[tuple[str, Load], ...]  # each load that an import makes, with its module
    later: tuple[tuple[str, Load], ...] = ()
    modules: frozenset[str] = frozenset()  # all that are imported
    step: OpenLibrary | None = None  # how a program opens the file
    context: Context = Context()  # noqa: RUF009 - where it does so; it is immutable

    @cached_property
    def loads(self) -> tuple[Load, ...]:
        return (*(load for _, load in self.imports), self.load, *(load for _, load in self.later))

    @cached_property
    def failures(self) -> dict[Hashable, Failure]:
        """All the failures, under keys that are the same in another attempt."""
        found: dict[Hashable, Failure] = {}
        for failure in (failure for load in self.loads for failure in load.failures):
            found.setdefault(failure_key(failure), failure)
        return found

    @property
    def own_failures(self) -> dict[Hashable, Failure]:
        """The failures to explain with this attempt. A program's other loads are left out."""
        if self.step is None:
            return self.failures
        return {failure_key(failure): failure for failure in self.load.failures}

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

        if self.step:
            return self.load
        return next(with_verdict("fails", "crashes"), next(with_verdict("unknown"), self.load))


def attempt_at(scenario: Scenario, history: History, event: Event) -> Attempt:
    """Return the attempt for one of a program's loads, with all the functions that it lacks."""
    assert event.load
    index, load = history.events.index(event), event.load
    if isinstance(event.step, LookUp):
        alike = (e for e in history.events if e.fate is event.fate and _is_same_lookup(e, event))
        load = load._replace(failures=tuple(f for e in alike if e.load for f in e.load.failures))
    before, after = kept_loads(history.events[:index]), kept_loads(history.events[index + 1 :])
    return Attempt(scenario, load, before, after, history.modules, _opening(event), event.context)


def attempt_for(scenario: Scenario, history: History, name: str) -> Attempt:
    """Return the attempt for a load in another run of the program, which may not make it."""
    events = [event for event in history.events if event.load and _opening(event).name == name]
    worst_first = (Fate.FATAL, Fate.POSSIBLE, Fate.DONE, Fate.CAUGHT)
    if events:
        return attempt_at(scenario, history, min(events, key=lambda e: worst_first.index(e.fate)))
    nothing = Load(history.process, history.process, None, (), ())
    loads = kept_loads(history.events)
    return Attempt(scenario, nothing, loads, (), history.modules, OpenLibrary(name))


def _opening(event: Event) -> OpenLibrary:
    step = event.step.library if isinstance(event.step, LookUp) else event.step
    return step if isinstance(step, OpenLibrary) else OpenLibrary(step.name)


def _is_same_lookup(one: Event, other: Event) -> bool:
    return isinstance(one.step, LookUp) and _opening(one) == _opening(other)
