"""What a wheel's own Python code imports and opens, with all other packages passed over."""

import posixpath
import re
from functools import cached_property

from symcheck.context.session import Session
from symcheck.context.wheel_sources import WheelSources
from symcheck.errors import LimitError
from symcheck.formats.header import Identity
from symcheck.packages.dependencies import Dependencies
from symcheck.packages.distributions import canonical_name
from symcheck.packages.wheel import Wheel
from symcheck.programs.history import Event, Fate, History
from symcheck.programs.steps import FindLibrary, FindModule, OpenLibrary, Program
from symcheck.simulation.scenario import Scenario
from symcheck.wording import listing

_MAX_IMPORTS = 20


class PackageImports:
    def __init__(self, session: Session, wheel: Wheel, dependencies: Dependencies) -> None:
        self._session, self._wheel, self._dependencies = session, wheel, dependencies
        self._site = session.target.import_path.site_packages[0]
        self.sources = WheelSources(wheel)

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
        for history in self._histories:
            for event in history.events:
                if event.fate is Fate.CAUGHT and event.load and event.load.root:
                    break  # it goes on down a path that it would not take if that had loaded
                if event.fate is Fate.FATAL and (name := self._own_name(event)):
                    found.setdefault(name, event)
        return list(found.values())

    def is_conditional(self, identity: Identity) -> bool:
        """Whether the file is seen to be loaded, but only where some condition holds."""
        events = (event for history in self._histories for event in history.events)
        own = [e for e in events if e.load and any(o.identity == identity for o in e.load.new)]
        return bool(own) and not any(event.context.is_certain for event in own)

    @cached_property
    def _histories(self) -> list[History]:
        sources, histories = self.sources, []
        for module in (*sources.outermost, *sources.doubtful_entries())[:_MAX_IMPORTS]:
            try:
                program = Program(module=module, within=sources.tops)
                histories.append(self._session.simulator.prepare(Scenario(program=program)))
            except LimitError:  # that member's own check has said so
                continue
        return histories

    def _own_name(self, event: Event) -> str | None:
        step = event.step
        if isinstance(step, FindModule):
            return step.name if self._should_hold(step.name) else None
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
