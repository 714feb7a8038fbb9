"""What a wheel's own Python code imports and opens after a fresh install of it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum, auto
from functools import cached_property
from itertools import takewhile

from symcheck.context.fresh_install import FreshInstall
from symcheck.context.session import Session
from symcheck.context.wheel_sources import WheelSources
from symcheck.errors import LimitError
from symcheck.formats.header import Identity
from symcheck.packages import standard_library
from symcheck.packages.dependencies import Dependencies
from symcheck.packages.distributions import canonical_name
from symcheck.packages.module_names import is_named_for, requirement_for
from symcheck.packages.wheel import Wheel
from symcheck.programs.history import Context, Event, Fate, History
from symcheck.programs.newer_syntax import Refusal, may_be_newer, refusal_by
from symcheck.programs.steps import FindLibrary, FindModule, Gap, OpenLibrary, Program
from symcheck.simulation.scenario import Scenario
from symcheck.targets.target import Target
from symcheck.wording import listing

_MAX_IMPORTS, _SITES_SHOWN = 20, 4
_PARSED_WHOLE = 1 << 19  # past this much source, only files with signs of new syntax are parsed


class Reach(IntEnum):
    """Which of a wheel's users come to some line of it."""

    CONDITIONAL = auto()
    SOME_ENTRIES = auto()  # those who run a command, or import a package other than its main one
    ALWAYS = auto()


class PackageImports:
    """The imports of a wheel's public packages and of its commands, on one Python."""

    def __init__(
        self,
        session: Session,
        sources: WheelSources,
        dependencies: Dependencies,
        install: FreshInstall,
    ) -> None:
        self._session, self._dependencies, self._wheel = session, dependencies, sources.wheel
        self._site = session.target.import_path.site_packages[0]
        self.sources, self.install = sources, install
        self.python = session.target.interpreter.version[:2]

    @property
    def missing(self) -> list[Event]:
        """The failed imports and loads of the wheel's own modules and libraries."""
        return [] if self.absent_relatives else self._lacking

    @property
    def assumes(self) -> tuple[str, ...]:
        """An assumption that an absent, similarly named requirement supplies what is missing."""
        if not (self.absent_relatives and self._lacking):
            return ()
        return (f"{listing(self.absent_relatives, last='or')} supplies the rest of its package",)

    @cached_property
    def _lacking(self) -> list[Event]:
        found: dict[str, Event] = {}
        for history in self._all_histories:
            fatal = (event for event in self._failures([history]) if event.fate is Fate.FATAL)
            # Without an outside package, its own modules may well lack names that they would have.
            for event in takewhile(lambda event: not self._is_outside(event), fatal):
                if name := self._own_name(event):
                    found.setdefault(name, event)
        return list(found.values())

    @cached_property
    def unsupplied(self) -> list[tuple[Event, Reach]]:
        """The failed imports and loads of what lies outside the wheel, each with who meets it."""
        found: dict[str, tuple[Event, Reach]] = {}
        for history, is_main in self._entries:
            for event in self._failures([history]):
                reach = Reach.ALWAYS if is_main else Reach.SOME_ENTRIES
                reach = reach if event.fate is Fate.FATAL else Reach.CONDITIONAL
                name = getattr(event.step, "name", "")
                if self._is_outside(event) and (name not in found or reach > found[name][1]):
                    found[name] = event, reach
        return list(found.values())

    def _is_outside(self, event: Event) -> bool:
        if isinstance(event.step, FindModule):
            is_outside = event.step.name.partition(".")[0] not in self.sources.tops
            return is_outside and not self._own_name(event)
        return not event.is_damage and "/" not in getattr(event.step, "name", "/")

    def refused_sources(self) -> Iterator[tuple[str, Refusal, bool]]:
        """Yield each imported source that this Python refuses, and whether that ends the import."""
        is_fatal: dict[str, bool] = {}
        for history, is_main in self._entries:
            for path, is_sure in history.sources.items():
                is_fatal[path] = is_fatal.get(path, False) or (is_main and is_sure)
        room, sources = _PARSED_WHOLE, self._session.simulator.runner.sources
        for path in (path for path in is_fatal if path.startswith(f"{self._site}/")):
            text = sources.text(path) or ""
            is_parsed = (room := room - len(text)) > 0 or may_be_newer(text, self.python)
            if is_parsed and (refusal := refusal_by(text, self.python)):
                yield path.removeprefix(f"{self._site}/"), refusal, is_fatal[path]

    @property
    def absent_files(self) -> dict[str, Context]:
        """The files of its own packages that its main import reads, and that are not in it."""
        mains = (
            history for history, is_main in self._entries if is_main and not self.absent_relatives
        )
        own = tuple(f"{self._site}/{top}/" for top in self.sources.tops)
        found = (item for history in mains for item in history.absent_files.items())
        return {path[len(self._site) + 1 :]: place for path, place in found if path.startswith(own)}

    @property
    def wrapped_library(self) -> Event | None:
        """The first load of a library named like the wheel, unless a requirement has that."""
        names = (self._wheel.name, *self.sources.tops)
        mains = (event for history, is_main in self._entries if is_main for event in history.events)
        own = [e for e in mains if e.stem and any(is_named_for(name, e.stem) for name in names)]
        paths = (event.load.root.path for event in own if event.load and event.load.root)
        is_supplied = self.absent_relatives or any(p.startswith(self._site) for p in paths)
        return None if is_supplied else next(iter(own), None)

    @property
    def own_exception(self) -> Context | None:
        """The place where its main import raises, if no failed import or load leads there."""
        mains = (history for history, is_main in self._entries if is_main)
        sound = (one for one in mains if not any(e.fate is Fate.FATAL for e in one.events))
        return next((context for history in sound for context in history.raises), None)

    def chain_to(self, context: Context) -> str:
        """Return a note that says which imports lead to a place."""
        own = (site for site in context.chain if site.path.startswith("/"))
        sites = [f"{site.path.removeprefix(f'{self._site}/')}:{site.line}" for site in own]
        return f"it is reached by {' -> '.join(sites[-_SITES_SHOWN:])}" if sites else ""

    def is_optional(self, module: str) -> bool:
        """Whether its code seems to test for the module: it tries it, or names it in a string."""
        events = (event for history, _ in self._entries for event in history.events)
        tried = (getattr(event.step, "name", "") for event in events if event.is_handled)
        return module in tried or self.sources.names_in_string(module)

    def command_behind(self, event: Event) -> str | None:
        """Return the name of the wheel's script whose own import is the event."""
        chain, history = event.context.chain, self._of_commands
        is_first = chain and not any(site.path.startswith("/") for site in chain)
        is_ours = is_first and history and event in history.events
        return self._commands[chain[0].line - 1] if is_ours else None

    @property
    def unknown_loads(self) -> list[Gap]:
        """The places where its import opens a library whose name cannot be worked out."""
        return [gap for history, _ in self._entries for gap in history.gaps if gap.package]

    def is_conditional(self, identity: Identity) -> bool:
        """Whether the file is seen to be loaded, but only where some condition holds."""
        own = self._loads_of(identity)
        return bool(own) and not any(event.context.is_certain for event in own)

    def is_loaded(self, identity: Identity) -> bool:
        return bool(self._loads_of(identity))

    def fails_to_open(self, path: str) -> bool:
        """Whether an import opens the file, and ends if that fails."""
        steps = (e.step for e in self._failures(self._all_histories) if e.fate is Fate.FATAL)
        return any(isinstance(s, OpenLibrary) and posixpath.normpath(s.name) == path for s in steps)

    def _loads_of(self, identity: Identity) -> list[Event]:
        events = (event for history in self._all_histories for event in history.events)
        return [e for e in events if e.load and any(o.identity == identity for o in e.load.new)]

    def _failures(self, histories: Sequence[History]) -> Iterator[Event]:
        for history in histories:
            for event in history.events:
                if event.fate is Fate.CAUGHT and event.load and event.load.root:
                    break  # it goes on down a path that it would not take if that had loaded
                if event.fate in (Fate.FATAL, Fate.POSSIBLE):
                    yield event
                if event.fate is Fate.FATAL and event.is_handled:
                    break  # its handler has given up, so what follows is never run

    @cached_property
    def _entries(self) -> list[tuple[History, bool]]:
        """The import of each outermost package and each command, with whether it is a main one."""
        modules = self.sources.outermost
        named = [m for m in modules if canonical_name(m) == self._wheel.name]
        named = named or [m for m in modules if is_named_for(self._wheel.name, m.partition(".")[0])]
        ordered = list(dict.fromkeys((*named, *modules)))[:_MAX_IMPORTS]
        found = ((self._follow(Program(module=module)), module) for module in ordered)
        imports = [(history, module in (named or modules)) for history, module in found if history]
        return [*imports, (self._of_commands, False)] if self._of_commands else imports

    @cached_property
    def _commands(self) -> list[str]:
        """The name of one command for each module that has any."""
        first = {module: name for name, (module, _) in reversed(self._wheel.commands.items())}
        return sorted(first.values())[:_MAX_IMPORTS]

    @cached_property
    def _of_commands(self) -> History | None:
        """The imports of the commands, a line for each, so that their package is followed once."""
        lines = ("from {} import {}\n".format(*self._wheel.commands[n]) for n in self._commands)
        return self._follow(Program(code="".join(lines))) if self._commands else None

    @cached_property
    def _all_histories(self) -> list[History]:
        doubtful = self.sources.doubtful_entries()[:_MAX_IMPORTS]
        others = filter(None, (self._follow(Program(module=module)) for module in doubtful))
        return [*(history for history, _ in self._entries), *others]

    def _follow(self, program: Program) -> History | None:
        # With no package of its own, a wheel's commands are still not followed into others.
        program = program._replace(within=self.sources.tops or ("",), lacks=self.install.lacks)
        try:
            return self._session.simulator.prepare(Scenario(program=program))
        except LimitError:  # that member's own check has said so
            return None

    def _own_name(self, event: Event) -> str | None:
        step = event.step
        if isinstance(step, FindModule):
            is_own = self._should_hold(step.name) or (
                self.command_behind(event) and not self._dependencies.absent
            )
            return step.name if is_own else None
        if not isinstance(step, OpenLibrary | FindLibrary) or (event.load and event.load.root):
            return None
        if isinstance(step, FindLibrary) and step.is_relative_folder:
            return step.name
        path = posixpath.normpath(step.name)
        folders = (f"{self._site}/{name.replace('.', '/')}/" for name in self.sources.outermost)
        is_own = path.startswith(tuple(folders)) and not self._session.target.tree.exists(path)
        return path if is_own else None

    def _should_hold(self, module: str) -> bool:
        if any(module.startswith(f"{package}.") for package in self.sources.outermost):
            return True
        if standard_library.is_standard(module) or requirement_for(module):
            return False
        # A private module beside the package, as SWIG and cffi make them.
        is_named_after_it = module[1:].startswith(self.sources.tops)
        return bool(re.fullmatch(r"_\w+", module)) and (
            is_named_after_it or not self._dependencies.absent
        )

    @cached_property
    def absent_relatives(self) -> list[str]:
        """The absent requirements that are named after the wheel, and may complete it."""
        own = {f"-{canonical_name(name)}-" for name in (self._wheel.name, *self.sources.tops)}
        names = (canonical_name(found.name) for found in self._dependencies.absent)
        return [name for name in names if any(words in f"-{name}-" for words in own)]


def on_each_python(target: Target, wheel: Wheel) -> list[Target]:
    """Return the target as if it had the oldest and the newest Python that the wheel admits.

    The target itself comes first if it is admitted. Only a stated floor counts as the oldest.
    """
    own = target.interpreter
    if wheel.tags.builds or own.version < (3,):
        return [target]
    every = [(3, n) for n in range(standard_library.OLDEST[1], standard_library.NEWEST[1] + 1)]
    admitted = [v for v in every if wheel.allows_python(v) and v >= (wheel.tags.stable_from or ())]
    has_floor = wheel.tags.stable_from or wheel.requires_python
    versions = {*admitted[: bool(has_floor)], *admitted[-1:]} - {own.version[:2]}
    others = [replace(target, interpreter=own._replace(version=(*v, 99))) for v in sorted(versions)]
    return [target, *others] if wheel.allows_python(own.version) or not others else others
