"""The steps that a program has taken in a simulated process, and what came of each."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple, Protocol

from symcheck.formats.names import stem_of
from symcheck.loading.failures import NotFound, Refused
from symcheck.loading.loader import Loader
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Load, Process
from symcheck.programs.steps import FindLibrary, Gap, LookUp, OpenLibrary, Site, Step

_MAX_GAPS = 200


class Fate(Enum):
    DONE = auto()
    CAUGHT = auto()  # it failed, and the program went on
    POSSIBLE = auto()  # it ends the program if it is reached, which cannot be told
    FATAL = auto()


class Context(NamedTuple):
    """The place in a program at which a step is taken."""

    chain: tuple[Site, ...] = ()  # the outermost first
    importer: str = ""  # the import of the user's that led here
    package: str = ""  # the top package of the code that takes it
    statement: Site | None = None  # the statement, of a module or function, that caught or took it
    is_certain: bool = True
    is_own: bool = False  # the user's own code takes it


class Event:
    __slots__ = ("context", "error", "fate", "has_traces", "is_handled", "load", "step")

    def __init__(
        self, step: Step, context: Context, error: str | None, load: Load | None = None
    ) -> None:
        self.step, self.context, self.error, self.load = step, context, error, load
        self.fate = Fate.DONE if error is None else Fate.CAUGHT
        self.has_traces = False  # of the compiled file that is not found
        self.is_handled = False  # a handler has caught it, whatever came of that

    @property
    def stem(self) -> str:
        """The name of its library, without version or suffix; empty for a missing module."""
        return stem_of(self.step.name) if isinstance(self.step, OpenLibrary | FindLibrary) else ""

    @property
    def is_damage(self) -> bool:
        """Whether it is about a file that is there or should be, not one that was only tried."""
        failures = self.load.failures if self.load else ()
        is_refused = any(isinstance(failure, Refused) for failure in failures)
        return self.has_traces or is_refused or bool(self.load and self.load.root)


def kept_loads(events: Iterable[Event]) -> tuple[tuple[str, Load], ...]:
    """Return the loads that succeed or are fatal, each with the import that led to it."""
    kept = Fate.DONE, Fate.FATAL
    return tuple([(e.context.importer, e.load) for e in events if e.load and e.fate in kept])


class Opener(Protocol):
    def __call__(self, process: Process, step: OpenLibrary, caller: Loaded | None) -> Load: ...


class History:
    def __init__(
        self, loader: Loader, opener: Opener, process: Process, refused: Mapping[str, str]
    ) -> None:
        self._loader, self._opener, self._refused = loader, opener, refused
        self.start = self.process = process
        self.events: list[Event] = []
        self.takes_defaults = False  # of the program's options
        self.restarts_with: dict[str, str] | None = None  # the variables, if it executes itself
        self.gaps: dict[Gap, None] = {}
        self.modules: frozenset[str] = frozenset()  # those that have been imported, at the end
        # The files of the executed modules, each with whether its syntax error would be fatal.
        self.sources: dict[str, bool] = {}
        self.absent_files: dict[str, Context] = {}  # those that it is sure to read, unguarded
        self.raises: list[Context] = []  # where the program raises an error of its own

    def open(self, step: OpenLibrary, context: Context) -> Event:
        load = self._opener(self.process, step, self._caller(step))
        if (
            load.root is None
        ):  # the program asks for it; the library that makes the call is innocent
            missing = (one for one in load.failures if isinstance(one, NotFound | Refused))
            failures = (failure._replace(consumer=None) for failure in missing)
            load = load._replace(failures=tuple(failures))
        error = self._refused.get(step.name) if step.module else None
        if load.verdict in ("fails", "crashes"):
            error = load.error or f"{step.name}: the loader crashes"
        self.process = self._loader.after_failure(load) if load.failures else load.after
        return self.record(step, context, error, load)

    def has_loaded(self, step: OpenLibrary) -> bool:
        """Whether the library is in the process already, as RTLD_NOLOAD asks."""
        load = self._opener(self.process, step, self._caller(step))
        return load.root is not None and load.root not in load.new

    def would_load(self, step: OpenLibrary) -> bool:
        return not self._opener(self.process, step, self._caller(step)).failures

    def add_folder(self, folder: str) -> None:
        if folder not in self.process.added_folders:
            self.process = replace(
                self.process, added_folders=(*self.process.added_folders, folder)
            )

    def drop_folder(self, folder: str) -> None:
        kept = tuple(one for one in self.process.added_folders if one != folder)
        self.process = replace(self.process, added_folders=kept)

    def set_variable(self, name: str, value: object) -> None:
        """Set a variable of the simulated process, for a loader that reads it each time."""
        if isinstance(value, str) and value != self.process.variables.get(name):
            self.process = replace(self.process, variables={**self.process.variables, name: value})

    def look_up(self, library: Event, function: str, context: Context) -> Event | None:
        """Look a function up in a library. Return the failed event, or None if it is there."""
        assert library.load and isinstance(library.step, OpenLibrary)
        failure = self._loader.look_up(library.load, function)
        if failure is None:
            return None
        load = library.load._replace(failures=(failure,))
        return self.record(LookUp(library.step, function), context, failure.message, load)

    def miss_library(self, name: str, message: str, context: Context) -> Event:
        """Record that the program's own search for a library finds nothing."""
        failure = NotFound(message, name, None, (), reason="No such file or directory")
        load = Load(self.process, self.process, None, (), (failure,))
        return self.record(FindLibrary(name), context, message, load)

    def record(
        self, step: Step, context: Context, error: str | None, load: Load | None = None
    ) -> Event:
        self.events.append(Event(step, context, error, load))
        return self.events[-1]

    def end_with(self, event: Event) -> None:
        """Mark the event fatal. What it mapped stays, so that later faults can be found."""
        event.fate = Fate.FATAL
        if event.load and event is self.events[-1] and isinstance(event.step, OpenLibrary):
            self.process = event.load.after

    def note(self, gap: Gap) -> None:
        if len(self.gaps) < _MAX_GAPS or gap.is_decisive:
            self.gaps[gap] = None

    def summary(self) -> object:
        """Return plain data that is the same for two runs that import and load the same."""
        events = [
            (e.step, e.fate.name, e.error, e.context[1:3], e.context.is_certain)
            + ((e.load.before.added_folders, [one.path for one in e.load.new]) if e.load else ())
            + ([site.path for site in e.context.chain],)
            for e in self.events
        ]
        gaps = [(gap.package, gap.site.path) for gap in self.gaps if gap.package and gap.site]
        process = self.process.added_folders, dict(self.process.variables)
        return events, gaps, process, self.modules, [*self.sources], self.raises

    def _caller(self, step: OpenLibrary) -> Loaded | None:
        if step.caller is None:
            return None
        named = (
            loaded
            for loaded in self.process.objects
            if loaded.path.startswith(step.caller) or loaded.file_name.startswith(step.caller)
        )
        return next(named, self.process.executable)
