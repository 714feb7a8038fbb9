"""One file under diagnosis."""

import posixpath
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from symcheck.context.session import Session
from symcheck.formats.image import Import
from symcheck.formats.kinds import Format
from symcheck.formats.names import is_searched_for, version_in
from symcheck.frameworks import nvidia
from symcheck.frameworks.base import Framework
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.loading.failures import Failure, Refusal, Refused, Unresolved, failure_key
from symcheck.loading.objects import ASSUMED, Loaded, Source
from symcheck.packages.distributions import Distribution
from symcheck.simulation.attempt import Attempt
from symcheck.simulation.changes import Change
from symcheck.wording import listing

if TYPE_CHECKING:
    from symcheck.catalogue.queries import Catalogue

F = TypeVar("F", bound=Failure)
_TRACED = 3


class Case:
    """An attempt to load a file, with the fixes found so far, and the failures left to explain."""

    def __init__(
        self,
        session: Session,
        path: str,
        attempt: Attempt,
        settled: frozenset[Hashable] = frozenset(),
    ) -> None:
        self.session, self.path, self.attempt, self.settled = session, path, attempt, settled
        self.target, self.scenario = session.target, attempt.scenario
        self.platform, self.root = session.target.platform, attempt.load.root
        self._retries: dict[tuple[Change, ...], Attempt] = {}
        self._scopes: dict[Loaded, tuple[Loaded, ...]] = {}
        self.pending = [one for key, one in attempt.own_failures.items() if key not in settled]

    @property
    def catalogue(self) -> "Catalogue":
        return self.session.catalogue

    @property
    def is_readable(self) -> bool:
        """Whether the file itself was mapped, and its imports can be read."""
        failures = self.attempt.failures.values()
        reasons = (Refusal.DAMAGED, Refusal.TRUNCATED)
        damaged = (f.path for f in failures if isinstance(f, Refused) and f.reason in reasons)
        return self.root is not None and self.root.path not in damaged

    def failures(self, kind: type[F]) -> list[F]:
        return [failure for failure in self.pending if isinstance(failure, kind)]

    def unresolved(
        self, wanted: Callable[[str], object] = bool, *, only_complete: bool = False
    ) -> dict[Loaded, list[Unresolved]]:
        """The pending symbols that pass the test, by the file that refers to them.

        `only_complete` leaves out files with a library missing, which might have had any symbol.
        """
        groups: dict[Loaded, list[Unresolved]] = {}
        for failure in self.failures(Unresolved):
            if wanted(failure.name):
                groups.setdefault(failure.consumer, []).append(failure)
        return {o: group for o, group in groups.items() if not only_complete or self.is_complete(o)}

    def is_complete(self, consumer: Loaded) -> bool:
        """Whether every library that could serve the consumer was found and accepted."""
        edges = self.attempt.load_of(consumer).after.edges
        return all(edge.provider for seen in self.scope_of(consumer) for edge in edges[seen])

    def scope_of(self, consumer: Loaded) -> tuple[Loaded, ...]:
        """Return a file's look-up scope, with the libraries that it names first."""
        self.session.deadline.check()  # every search comes by here, often
        if consumer not in self._scopes:
            load = self.attempt.load_of(consumer)
            direct = (edge.provider for edge in load.after.edges[consumer] if edge.provider)
            self._scopes[consumer] = tuple(dict.fromkeys((*direct, *load.lookup_scope)))
        return self._scopes[consumer]

    def retry(self, *changes: Change) -> Attempt:
        """Simulate the load again with these changes too."""
        if changes not in self._retries:
            scenario = self.scenario.changed(*changes)
            self._retries[changes] = self.session.simulator.attempt(self.path, scenario)
        return self._retries[changes]

    def cures(self, changes: Sequence[Change], failures: Iterable[Failure]) -> bool:
        """Whether the changes end those failures, and bring no new one."""
        left = self.retry(*changes).failures.keys()
        return left <= self.attempt.failures.keys() and left.isdisjoint(map(failure_key, failures))

    def cured_in(self, attempt: Attempt, failures: Iterable[F]) -> list[F]:
        return [failure for failure in failures if failure_key(failure) not in attempt.failures]

    def bind(self, imports: Iterable[Import], scope: Iterable[Loaded]) -> dict[Import, Loaded]:
        return self.session.simulator.loader.bind(imports, scope)

    def is_runtime(self, library: Loaded) -> bool:
        """Whether it is part of the C or C++ runtime, or of Python itself."""
        return library.route == ASSUMED or self.platform.libraries.is_runtime(library.path)

    def copies_of(self, name: str) -> list[str]:
        """The files of that name that could be used, wherever on the machine they are."""
        self.session.deadline.check()
        copies = self.session.libraries.named(name, self.path) if is_searched_for(name) else []
        return [path for path in copies if not nvidia.is_stub(path)]

    @cached_property
    def missing_at_run_time(self) -> list[str]:
        """CUDA libraries that the file opens by name once it runs, and will not find."""
        root, loader = self.root, self.session.simulator.loader
        if root is None or not self.is_readable:
            return []
        missing = []
        for spellings in nvidia.opened_by(root.image):
            self.session.deadline.check()
            versioned = list(filter(version_in, spellings))
            found = (loader.find(self.attempt.load.after, name, root) for name in spellings)
            if versioned and not any(found):
                fitting = [one for one in versioned if nvidia.cuda_major([one]) == self.cuda]
                missing.append(min(reversed(fitting or versioned), key=lambda n: n.count(".")))
        return missing

    @property
    def cuda(self) -> int | None:
        """The major version of CUDA that the libraries in the process ask for."""
        edges = self.attempt.load.after.edges.values()
        return nvidia.cuda_major([edge.name for group in edges for edge in group])

    def distribution_of(self, loaded: Loaded | None) -> Distribution | None:
        return self.target.installed.owner(loaded.path) if loaded else None

    def about(self, consumer: Loaded | None, predicate: str) -> str:
        """Return a headline, with the consumer's name unless it is the file under check."""
        if consumer is None or consumer is self.root:
            return predicate.removeprefix("is ").removeprefix("was ")
        return f"`{consumer.file_name}` {predicate}"

    def naming(self, path: str) -> str:
        """Return "the file" for the file under check, and any other's name in backticks."""
        return "the file" if path == self.path else f"`{posixpath.basename(path)}`"

    def framework_of(self, library: Loaded) -> Framework | None:
        identity = library.identity
        for framework in self.session.simulator.frameworks.values():
            if any(own.header.identity == identity for own in framework.images.values()):
                return framework
        return None

    def is_part_of_framework(self, loaded: Loaded) -> bool:
        real = self.target.tree.real_path
        folders = (real(found.folder) for found in self.session.simulator.frameworks.values())
        return any(real(loaded.path).startswith(f"{folder}/") for folder in folders)

    def releases_for(self, consumer: Loaded) -> dict[str, tuple[str, ...]]:
        """Map each catalogued package that a file uses to the releases with all its imports."""
        if self.platform.format is not Format.ELF:  # the catalogue is of Linux builds
            return {}
        wanted = [one for one in consumer.image.imports if not one.weak]
        project = self.distribution_of(consumer)
        own = (
            library
            for library in self.attempt.load_of(consumer).scope
            if library is not consumer and library.route.source is Source.FILE
            if self.distribution_of(library) is project and not self.is_part_of_framework(library)
            if not nvidia.family(library.name)
        )
        supplied = self.bind(wanted, own)
        names = [one.name for one in wanted if one not in supplied]
        fits = self.session.catalogue.built_for(names, consumer.image.needed)
        for kind in FRAMEWORKS:  # a name in its namespace that no release has is from a later one
            if kind.module in fits and not kind.shares_namespace and self._has_unknown(kind, names):
                fits[kind.module] = ()
        return fits

    def _has_unknown(self, kind: type[Framework], names: list[str]) -> bool:
        """Whether a name in the framework's namespace is in no release, nor installed."""
        unknown = self.session.catalogue.unknown_imports(names).get(kind.module, ())
        installed = self.session.simulator.frameworks.get(kind.module) if unknown else None
        images = installed.images.values() if installed else ()
        return not all(any(b.exports.defines(name) for b in images) for name in unknown)

    def title_of(self, libraries: Iterable[Loaded]) -> str:
        """Return a title for some libraries: their framework's, or else a list of their names."""
        distinct = list(dict.fromkeys(libraries))
        framework = self.framework_of(distinct[0])
        return str(framework) if framework else listing(lib.file_name for lib in distinct)

    def describe(self, path: str) -> str:
        """A file's path, and the distribution that it came with."""
        owner = self.target.installed.owner(path)
        return f"{self.tidy(path)} (from {owner})" if owner else self.tidy(path)

    def traces(self, consumer: Loaded, names: Sequence[str]) -> list[str]:
        """Return notes on where the sources use the first few names, from debug information."""
        from symcheck.symbols import readable

        users = consumer.image.referring_sources(names[:_TRACED], self.target.reader.sandbox)
        return [f"{place} refers to `{readable(name)[:120]}`" for name, place in users.items()]

    def tidy(self, path: str) -> str:
        """Return the path without `..`, if that leads to the same file."""
        short, tree = posixpath.normpath(path), self.target.tree
        return short if tree.real_path(short) == tree.real_path(path) else path
