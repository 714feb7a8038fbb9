"""What came of loading a file under a scenario."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

from symcheck.loading.failures import Failure, failure_key
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Load
from symcheck.report import Verdict
from symcheck.simulation.scenario import Scenario


@dataclass(eq=False, repr=False)
class Attempt:
    """The file's own load, and those of the imports around it."""

    scenario: Scenario
    load: Load  # of the file itself
    imports: tuple[tuple[str, Load], ...]  # each load that an import makes, with its module
    later: tuple[tuple[str, Load], ...] = ()

    @cached_property
    def loads(self) -> tuple[Load, ...]:
        return (*(load for _, load in self.imports), self.load, *(load for _, load in self.later))

    @cached_property
    def failures(self) -> dict[Hashable, Failure]:
        """Keyed so that the same failure has the same key in another attempt."""
        found: dict[Hashable, Failure] = {}
        for failure in (failure for load in self.loads for failure in load.failures):
            found.setdefault(failure_key(failure), failure)
        return found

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

        return next(with_verdict("fails", "crashes"), next(with_verdict("unknown"), self.load))
