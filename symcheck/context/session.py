"""What the files of one run share: the target, its simulator, and the searches for evidence."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from symcheck.host.deadline import Deadline
from symcheck.simulation.simulator import Simulator
from symcheck.targets.modules import ModuleFinder
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from symcheck.catalogue.queries import Catalogue
    from symcheck.host.cache import PartialCache
    from symcheck.search.clashes import Clashes
    from symcheck.search.libraries import LibraryFinder
    from symcheck.search.near_misses import NearMisses

_SECONDS, _SECONDS_WITH_LIEF = 20, 200  # to look for the causes of one file's failures


class Session:
    """Holds the searches, so that a thousand files pay for each only once.

    A file that loads needs none of them, so each is imported when it is first asked for.
    """

    def __init__(self, target: Target, cache: "PartialCache | None" = None) -> None:
        self.target, self.cache = target, cache
        self.simulator = Simulator(target, cache)
        self.deadline = Deadline(_SECONDS_WITH_LIEF if target.reader.always_lief else _SECONDS)

    @cached_property
    def catalogue(self) -> "Catalogue":
        from symcheck.catalogue.queries import Catalogue

        return Catalogue()

    @cached_property
    def libraries(self) -> "LibraryFinder":
        from symcheck.search.libraries import LibraryFinder

        return LibraryFinder(self.target)

    @cached_property
    def clashes(self) -> "Clashes":
        from symcheck.search.clashes import Clashes

        return Clashes(self.target, self.simulator.loader)

    @cached_property
    def modules(self) -> ModuleFinder:
        return self.target.module_finder(self.target.import_path.folders)

    @cached_property
    def near_misses(self) -> "NearMisses":
        from symcheck.search.near_misses import NearMisses

        return NearMisses(self.deadline)

    @cached_property
    def defining_objects(self) -> Callable[[tuple[str, ...], tuple[str, ...]], dict[str, str]]:
        """A cached search of a project's objects, which may be hundreds of megabytes."""
        from symcheck.search.definitions import defining_objects

        return cache(partial(defining_objects, self.target))
