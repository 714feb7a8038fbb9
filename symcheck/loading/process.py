"""What a process holds between loads, and what one load comes to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from symcheck.loading.failures import Failure
from symcheck.loading.objects import Edge, Loaded
from symcheck.report.types import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class Process:
    """The state of a process. A load never changes one: it makes the next."""

    objects: tuple[Loaded, ...]  # in load order; the executable is the first
    edges: Mapping[Loaded, tuple[Edge, ...]]
    global_scope: tuple[Loaded, ...]
    names: Mapping[str, Loaded]  # each name under which a loaded library is reused
    requested: Mapping[str, Loaded]  # those of the names that something has asked for
    variables: Mapping[str, str]  # the environment that it was started in
    preloads: tuple[Loaded, ...] = ()  # put ahead of everything else, on purpose
    added_folders: tuple[str, ...] = ()  # by the program, to the loader's search; oldest first

    @property
    def executable(self) -> Loaded:
        return self.objects[0]


class Load(NamedTuple):
    before: Process
    after: Process  # with all that could be mapped, even if the load fails
    root: Loaded | None
    scope: tuple[Loaded, ...]  # the root and its dependencies, breadth first
    failures: tuple[Failure, ...]  # in the order in which the loader would meet them
    # Names under which the load found objects that were there already, before any search failed.
    aliases: tuple[tuple[str, Loaded], ...] = ()

    @property
    def new(self) -> tuple[Loaded, ...]:
        return self.after.objects[len(self.before.objects) :]

    @property
    def lookup_scope(self) -> tuple[Loaded, ...]:
        return tuple(dict.fromkeys((*self.before.global_scope, *self.scope)))

    @property
    def verdict(self) -> Verdict:
        first = next(self._certain(), None)
        return first.verdict if first else "unknown" if self.failures else "loads"

    @property
    def error(self) -> str | None:
        """The message of the first failure, which is the only one that the loader reports."""
        return next((failure.message for failure in self._certain()), None)

    def _certain(self) -> Iterator[Failure]:
        return (failure for failure in self.failures if failure.verdict != "unknown")
