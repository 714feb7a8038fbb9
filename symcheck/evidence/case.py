"""One file under diagnosis, and what is shared between files."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from symcheck.frameworks import FRAMEWORKS, Framework, nvidia
from symcheck.host.deadline import Deadline
from symcheck.loading.failures import Failure, Refusal, Refused, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.packages.distributions import Distribution
from symcheck.platforms.linux.binding import bind
from symcheck.report import Confidence
from symcheck.simulation.simulator import Attempt, Scenario, Simulator, failure_key
from symcheck.targets.target import Target
from symcheck.wording import listing

if TYPE_CHECKING:
    from symcheck.catalogue.queries import Catalogue
    from symcheck.evidence.libraries import LibraryFinder
    from symcheck.evidence.near_misses import NearMisses

F = TypeVar("F", bound=Failure)

_SECONDS, _SECONDS_WITH_LIEF = 20, 200  # to look for the causes of one file's failures


class Session:
    """Holds the searches, so that a thousand files pay for each only once."""

    def __init__(self, target: Target, gpus: Sequence[str] | None = None) -> None:
        self.target = target
        self.simulator = Simulator(target)
        self._gpus = gpus
        self.deadline = Deadline(_SECONDS_WITH_LIEF if target.reader.always_lief else _SECONDS)

    @cached_property
    def gpus(self) -> Sequence[str]:
        return nvidia.local_gpus() if self._gpus is None else self._gpus

    @cached_property
    def catalogue(self) -> "Catalogue":
        from symcheck.catalogue.queries import Catalogue

        return Catalogue()

    @cached_property
    def libraries(self) -> "LibraryFinder":
        from symcheck.evidence.libraries import LibraryFinder

        return LibraryFinder(self.target)

    @cached_property
    def near_misses(self) -> "NearMisses":
        from symcheck.evidence.near_misses import NearMisses

        return NearMisses(self.deadline)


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
        self.root = attempt.load.root
        self.pending = [failure for key, failure in attempt.failures.items() if key not in settled]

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
            if wanted(failure.reference.name):
                groups.setdefault(failure.owner, []).append(failure)
        return {o: group for o, group in groups.items() if not only_complete or self.is_complete(o)}

    def is_complete(self, owner: Loaded) -> bool:
        """Whether every library that could serve the owner was found and accepted."""
        edges = self.attempt.load_of(owner).after.edges
        return all(edge.provider for seen in self.scope_of(owner) for edge in edges[seen])

    def scope_of(self, owner: Loaded) -> tuple[Loaded, ...]:
        """Where the owner's symbols are looked up; the libraries that it names come first."""
        self.session.deadline.check()  # every search comes by here, often
        load = self.attempt.load_of(owner)
        direct = (edge.provider for edge in load.after.edges[owner] if edge.provider)
        return tuple(dict.fromkeys((*direct, *load.lookup_scope)))

    def retry(self, scenario: Scenario) -> Attempt:
        return self.session.simulator.attempt(self.path, scenario)

    def cures(self, scenario: Scenario, failures: Iterable[Failure]) -> bool:
        """Whether those failures are gone in that scenario, with no new one in their place."""
        left = self.retry(scenario).failures.keys()
        return left <= self.attempt.failures.keys() and left.isdisjoint(map(failure_key, failures))

    def cured_in(self, attempt: Attempt, failures: Iterable[F]) -> list[F]:
        return [failure for failure in failures if failure_key(failure) not in attempt.failures]

    def proof(self, scenario: Scenario, failures: Iterable[Failure]) -> Confidence:
        return "proven" if self.cures(scenario, failures) else "likely"

    def distribution_of(self, loaded: Loaded | None) -> Distribution | None:
        return self.target.installed.owner(loaded.path) if loaded else None

    def about(self, owner: Loaded | None, predicate: str) -> str:
        """A headline, which names its subject only if that is not the file under check."""
        if owner is None or owner is self.root:
            return predicate.removeprefix("is ").removeprefix("was ")
        return f"`{owner.file_name}` {predicate}"

    def framework_of(self, library: Loaded) -> Framework | None:
        identity = library.image.header.identity
        for framework in self.session.simulator.frameworks.values():
            if any(own.header.identity == identity for own in framework.images.values()):
                return framework
        return None

    def is_part_of_framework(self, loaded: Loaded) -> bool:
        real = self.target.tree.real_path
        folders = (real(found.folder) for found in self.session.simulator.frameworks.values())
        return any(real(loaded.path).startswith(f"{folder}/") for folder in folders)

    def releases_for(self, owner: Loaded) -> dict[str, tuple[str, ...]]:
        """For each catalogued package that the file uses, the releases that have all it imports."""
        wanted = [reference for reference in owner.image.references if not reference.weak]
        project = self.distribution_of(owner)
        own = (
            library
            for library in self.attempt.load_of(owner).scope
            if library is not owner and library.route.way in ("RPATH", "RUNPATH")
            if self.distribution_of(library) is project and not self.is_part_of_framework(library)
            if not nvidia.family(library.name)
        )
        supplied = bind(wanted, own)
        names = [reference.name for reference in wanted if reference not in supplied]
        fits = self.session.catalogue.built_for(names, owner.image.needed)
        for kind in FRAMEWORKS:  # a name in its namespace that no release has is from a later one
            if kind.module in fits and not kind.shares_namespace and self._has_unknown(kind, names):
                fits[kind.module] = ()
        return fits

    def _has_unknown(self, kind: type[Framework], names: list[str]) -> bool:
        """An installed library outranks the catalogue, which knows only the official builds."""
        unknown = self.session.catalogue.unknown_imports(names).get(kind.module, ())
        installed = self.session.simulator.frameworks.get(kind.module) if unknown else None
        images = installed.images.values() if installed else ()
        return not all(any(b.symbols.defines(name) for b in images) for name in unknown)

    def title_of(self, libraries: Iterable[Loaded]) -> str:
        """What to call some libraries in a headline: by their framework, if they have one."""
        distinct = list(dict.fromkeys(libraries))
        framework = self.framework_of(distinct[0])
        return str(framework) if framework else listing(lib.file_name for lib in distinct)

    def describe(self, path: str) -> str:
        """A file's path, and the distribution that it came with."""
        owner = self.target.installed.owner(path)
        return self.tidy(path) + (f" (from {owner})" if owner else "")

    def tidy(self, path: str) -> str:
        """Without the `..` that search paths are full of, where that changes nothing."""
        short, tree = os.path.normpath(path), self.target.tree
        return short if tree.real_path(short) == tree.real_path(path) else path


def names_of(failures: Iterable[Failure]) -> list[str]:
    return [failure.reference.name for failure in failures if isinstance(failure, Unresolved)]
