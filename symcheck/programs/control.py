"""Where the evaluation stands: its frames, what would catch an exception, and what is in doubt."""

import ast
import builtins
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from symcheck.packages.module_names import requirement_for
from symcheck.programs.budget import ITEM, NODE, RECORD, Budget, size_of
from symcheck.programs.history import Context, Event, Fate, History
from symcheck.programs.outline import Piece
from symcheck.programs.steps import FindLibrary, FindModule, Gap, OpenLibrary, Site
from symcheck.programs.values import (
    CONTAINERS,
    SCALARS,
    SECRET,
    UNKNOWN,
    Function,
    Origin,
    Raised,
    Scope,
    Unknown,
    Value,
)

T = TypeVar("T")
ANY_KIND = frozenset(["BaseException"])
_VAGUE = frozenset(["Exception", "BaseException", "object"])
# Larger data is treated as unknown. Some of Python's functions take quadratic time on text.
_MAX_PARTS, MAX_TEXT = 5000, 1 << 16


def kinds_of(name: str) -> frozenset[str]:
    """Return the names of an exception's class and its bases. An unknown one is an Exception."""
    kind = getattr(builtins, name, None)
    bases = kind.__mro__ if isinstance(kind, type) else Exception.__mro__
    return frozenset((name, *(base.__name__ for base in bases)))


def _is_installable(event: Event) -> bool:
    return isinstance(event.step, FindModule) and bool(requirement_for(event.step.name))


class Frame:
    __slots__ = (
        "function",
        "line",
        "on_yield",
        "outermost",
        "piece",
        "results",
        "scope",
        "yielded",
    )

    def __init__(self, scope: Scope, piece: Piece, function: Function | None = None) -> None:
        self.scope, self.piece, self.function = scope, piece, function
        self.line = 1  # within the piece
        self.outermost = 1, 0  # the lines of the statement that the current one is, or is within
        self.results: list[Value] = []
        self.yielded: list[Value] = []
        self.on_yield: Callable[[Value], object] = self.yielded.append

    @property
    def site(self) -> Site:
        return Site(self.piece.path, self.piece.line + self.line - 1, self.piece.cell)

    @property
    def statement(self) -> Site:
        return self.site._replace(line=self.piece.line + self.outermost[0] - 1)

    def enter(self, node: ast.stmt) -> None:
        self.line = node.lineno
        if node.lineno > self.outermost[1]:
            self.outermost = node.lineno, node.end_lineno or node.lineno


class Catcher:
    """A `try`, or with no `kinds` a branch that may not be taken, which stops any exception."""

    __slots__ = ("kinds", "possible")

    def __init__(self, kinds: frozenset[str] | None) -> None:
        self.kinds = kinds
        self.possible: Raised | None = None  # what a branch within it may have raised

    def catches(self, raised: Raised) -> bool:
        return self.kinds is None or not self.kinds.isdisjoint(raised.kinds)


class Control:
    def __init__(self, history: History) -> None:
        self.history, self.budget = history, Budget()
        self.frames: list[Frame] = []
        self.importer = ""  # as in `Context`
        self.handling: list[Raised] = []
        self.doubts = 0  # the open branches, within this module, that may not be taken
        self.guesses = 0  # the calls and attributes so far, within this module, that were unknown
        self.asides = 0  # the open evaluations of code that does not bear on loading
        self.options: list[Value] = []  # what argparse has returned
        self.options_read = 0
        self.has_failed = False
        self.may_make_files = False  # the program has run a command, or written a file
        self._catchers: list[Catcher] = []
        self._fallen_back_from: list[Raised] = []  # as `handling`, but across modules
        self._incomplete: dict[int, Value] = {}
        # Whether an incomplete container is sure to lack an item.
        self.cannot_hold: Callable[[Value, Value], bool] = lambda container, item: False
        self.argv: list[Value] = self.mark_incomplete(["-c"])  # only its first item is known

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def _callers(self) -> tuple[Site, ...]:
        """The sites that lead to the current frame, the outermost first."""
        return tuple(frame.site for frame in self.frames[:-1])

    @property
    def is_own(self) -> bool:
        return bool(self.frames) and self.frame.scope.module.origin is Origin.OWN

    @property
    def is_certain(self) -> bool:
        return all(catcher.kinds is not None for catcher in self._catchers)

    @property
    def context(self) -> Context:
        self.budget.owe(RECORD + ITEM * len(self.frames))
        if not self.frames:
            return Context(importer=self.importer)
        chain = tuple(frame.site for frame in self.frames)
        package, statement = self.frame.scope.module.top, self.frame.statement
        return Context(chain, self.importer, package, statement, self.is_certain, self.is_own)

    def note(self, reason: str, *, is_decisive: bool = False) -> None:
        self.budget.owe(RECORD)
        site = self.frame.site if self.frames else None
        self.history.note(Gap(site, reason, is_decisive and self.is_certain))

    def lose_track(self, what: str, *, is_rare: bool = False) -> None:
        """Record that a value cannot be worked out, except in a package's doubtful branches.

        In a package, the gap stands or falls with the package's compiled files.
        """
        if self.is_own or self.is_certain or is_rare:
            self.budget.owe(RECORD)
            site = self.frame.site if self.frames else None
            names = self.frame.scope.module.names if self.frames else {}
            package = self.frame.scope.module.top if names.get("__package__") else ""
            is_decisive = not package and (self.is_own or self.is_certain)
            self.history.note(Gap(site, f"{what} cannot be worked out", is_decisive, package))

    def guess(self, name: str = "") -> Unknown:
        self.guesses += 1
        return Unknown(name) if name else UNKNOWN

    # Exceptions.

    def is_expected(self, raised: Raised) -> bool:
        """Whether the program has a handler for the exception."""
        return any(catcher.kinds and catcher.catches(raised) for catcher in self._catchers)

    def throw(self, raised: Raised) -> None:
        """Raise the exception if the program catches it. Else mark it fatal, and go on."""
        if any(catcher.catches(raised) for catcher in self._catchers):
            raise raised
        for event in (*self._root_causes(raised.events), *raised.events):
            self.history.end_with(event)
        self.has_failed = self.has_failed or bool(raised.events)

    def _root_causes(self, last: tuple[Event, ...]) -> list[Event]:
        """Return the broken files that the program tried before it looked for something absent.

        They are those that it fell back from, that the same call has tried, or that the same module
        has tried for that library. Without any, a well-known module that it fell back from is the
        better one to install.
        """
        if not last or any(event.is_damage for event in last):
            return []
        context = last[-1].context
        tried = [event for raised in self._fallen_back_from for event in raised.events]
        installable = [] if _is_installable(last[-1]) else list(filter(_is_installable, tried))
        beside = (e for e in self.history.events if e.context.chain[:-1] == context.chain[:-1])
        is_in_call, stems = self.frames and self.frame.function, {event.stem for event in last}
        tried += (event for event in beside if is_in_call or (event.stem and event.stem in stems))
        causes = [event for event in tried if event.fate is Fate.CAUGHT and event.is_damage]
        causes = causes or [e for e in installable if isinstance(last[-1].step, FindModule)]
        for event in causes:
            event.context = event.context._replace(statement=context.statement)
        return causes

    @contextmanager
    def within_handler(self, raised: Raised) -> Iterator[None]:
        self.handling.append(raised)
        self._fallen_back_from.append(raised)
        try:
            yield
        finally:
            self.handling.pop()
            self._fallen_back_from.pop()

    def fail(self, kind: str, event: Event) -> None:
        if event.load and event.load.verdict == "crashes":
            self.throw(Raised(frozenset(), (event,)))
        else:
            self.throw(Raised(kinds_of(kind), (event,)))

    def probe_fails(self, kind: str) -> Unknown:
        """Raise an error only if the program catches that very kind. Else return unknown."""
        raised = Raised(kinds_of(kind))
        innermost = self._catchers[-1] if self._catchers else None
        if innermost and innermost.kinds and not innermost.kinds.isdisjoint(raised.kinds - _VAGUE):
            raise raised
        return self.guess()

    def blame(self) -> tuple[Event, ...]:
        """Return the failures that a `raise` or an exit at this point is about."""
        self.budget.owe(NODE * len(self.history.events))
        if self.handling and self.handling[-1].events:
            last = self.handling[-1].events
        elif self.doubts or self.asides:
            return ()
        else:
            last = tuple(filter(self._is_ours, self.history.events))[-1:]
        statements, blamed = {event.context.statement for event in last}, set(last)
        # Beside a load that has failed, a library that was only looked for is not the reason.
        has_opened = any(event.load and event.load.root for event in last)
        # What an earlier call of this function tried was for another purpose.
        outer = self._callers
        call = outer if all(event.context.chain[: len(outer)] == outer for event in last) else ()

        def is_variant(event: Event) -> bool:
            is_alike = event.fate is Fate.CAUGHT and event.context.statement in statements
            is_alike &= event.context.chain[: len(call)] == call
            return is_alike and not (has_opened and isinstance(event.step, FindLibrary))

        return tuple(event for event in self.history.events if event in blamed or is_variant(event))

    def last_failed_load(self) -> tuple[Event, ...]:
        """Return the last load that this call has tried, if that has failed and was caught."""
        outer = self._callers
        tried = (
            event for event in reversed(self.history.events) if event.context.chain[:-1] == outer
        )
        last = next((e for e in tried if e.has_traces or isinstance(e.step, OpenLibrary)), None)
        return (last,) if last and last.error and last.fate is Fate.CAUGHT else ()

    def _is_ours(self, event: Event) -> bool:
        """Whether this package, or the user's code, has caught it."""
        module, statement = self.frame.scope.module, event.context.statement
        if event.fate is not Fate.CAUGHT or statement is None:
            return False
        is_here = any(statement.path == frame.piece.path for frame in self.frames[-2:])
        is_optional = isinstance(event.step, FindModule) and not event.has_traces
        if is_optional and isinstance(event.step, FindModule) and self.frame.function:
            # An optional import of another function is the reason only if this one names it.
            outer = self._callers
            is_within = event.context.chain[: len(outer)] == outer
            name = event.step.name.partition(".")[0].lower()
            is_here &= is_within or name in self.frame.piece.text.lower()
        return is_here or (event.context.package == module.top and not is_optional)

    @contextmanager
    def catching(self, kinds: frozenset[str] | None) -> Iterator[Catcher]:
        self._catchers.append(Catcher(kinds))
        try:
            yield self._catchers[-1]
        finally:
            self._catchers.pop()

    def caught(self, raised: Raised) -> None:
        """Assign the failures to the catching statement, which makes them variants."""
        for event in raised.events:
            event.context = event.context._replace(statement=self.frame.statement)
            event.is_handled = True

    def perhaps(self, branch: Callable[[], T]) -> T | Raised:
        """Follow a branch that may not be taken. Return its value, or what it raised."""
        self.doubts += 1
        try:
            with self.catching(None):
                return branch()
        except Raised as raised:
            return raised
        finally:
            self.doubts -= 1

    def may_throw(self, raised: Raised) -> None:
        for catcher in reversed(self._catchers):
            if catcher.kinds and catcher.catches(raised):
                if raised.is_about_loading and not catcher.possible:
                    catcher.possible = raised
                return
        # If a fallback may fail, then so may the program, for what it has fallen back from.
        earlier = (e for one in self._fallen_back_from for e in one.events if e.is_damage)
        for event in (*raised.events, *(earlier if raised.is_about_loading else ())):
            if event.fate is Fate.CAUGHT:
                event.fate = Fate.POSSIBLE

    # Values.

    def mark_incomplete(self, container: T) -> T:
        """Mark a container's contents as partly unknown, and return it."""
        self._incomplete[id(container)] = container
        return container

    def after_restoring(self) -> None:
        """Mark again the containers that have come from the cache, with new identities."""
        self._incomplete = {id(container): container for container in self._incomplete.values()}

    def is_incomplete(self, value: Value) -> bool:
        return id(value) in self._incomplete

    def is_known(self, *values: Value) -> bool:
        """Whether the values are plain data all through, and small enough to work with."""
        return self.known_size(*values) is not None

    def known_size(self, *values: Value) -> int | None:
        """Return the bytes in the values, counting a shared part each time; None if not known."""
        parts, size = list(values), 0
        try:
            for part in parts:  # it grows as we go
                if isinstance(part, SCALARS):
                    if (length := size_of(part)) > MAX_TEXT:
                        return None
                    size += ITEM + length
                elif (
                    not isinstance(part, CONTAINERS)
                    or self.is_incomplete(part)
                    or len(parts) + len(part) > _MAX_PARTS
                ):
                    return None
                else:
                    parts += (*part, *part.values()) if isinstance(part, dict) else part
            return size
        finally:
            self.budget.owe(size // NODE + len(parts))

    def truth(self, value: Value) -> bool | None:
        if isinstance(value, Unknown) or self.is_incomplete(value):
            return value is SECRET or None
        return bool(value)
