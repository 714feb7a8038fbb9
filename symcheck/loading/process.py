"""What a process holds between loads, and what one load comes to."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from symcheck.loading.failures import Failure, NotFound
from symcheck.loading.objects import Edge, Loaded
from symcheck.report import Verdict


class TlsReserve(NamedTuple):
    """The room for thread-local blocks that must lie at a fixed offset."""

    free: int = 0
    alignment: int = 64
    placed: frozenset[Loaded] = frozenset()
    optional: int = 0  # how much of it TLS descriptors may still take
    # The real figure may be this much less than `free`, or `margin` more.
    doubtful: int = 0
    margin: int = 0
    sure_alignment: int = 64  # what every build allows; `alignment` is what some build does


class Process(NamedTuple):
    objects: tuple[Loaded, ...]  # in load order; the executable is the first
    edges: Mapping[Loaded, tuple[Edge, ...]]
    global_scope: tuple[Loaded, ...]
    # A library is reused under its SONAME too, but version requirements see only `requested`.
    names: Mapping[str, Loaded]
    requested: Mapping[str, Loaded]
    library_path: str = ""
    tls: TlsReserve = TlsReserve()
    executable_stack: bool = False
    preloads: tuple[Loaded, ...] = ()
    moved: tuple[Loaded, ...] = ()  # the loader's list, as it was when a filter last changed it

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
    def process(self) -> Process:
        """What is left afterwards: a failed load takes back the files that it mapped."""
        before = self.before
        if self.verdict in ("loads", "unknown"):
            return self.after
        # Its static TLS comes back only where the blocks happen to lie end to end, in order.
        taken = before.tls.free - self.after.tls.free
        relocated = not isinstance(self.failures[0], NotFound)
        return before._replace(
            names={**before.names, **dict(self.aliases)},
            requested={**before.requested, **dict(self.aliases)},
            tls=before.tls._replace(doubtful=before.tls.doubtful + taken * relocated),
        )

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
        """The loader reports only its first failure."""
        return next((failure.message for failure in self._certain()), None)

    def _certain(self) -> Iterator[Failure]:
        return (failure for failure in self.failures if failure.verdict != "unknown")
