"""The types that a cause declares, and that its rules return."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from symcheck.loading.failures import Failure
from symcheck.report.types import Contrast, Finding, Fix, Severity, Trait
from symcheck.simulation.changes import Change

if TYPE_CHECKING:
    from symcheck.context.log_case import LogCase
    from symcheck.leads.lead import Lead, Suspicion
    from symcheck.logs.kinds import ErrorKind


class Basis(Enum):
    """The strength of an explanation's evidence, from which the engine derives a confidence."""

    SEEN = auto()  # the fault stands in the file, or in the loader's own objection
    TESTABLE = auto()  # if the fix's changes end the failures, no other cause is open
    LIKELY = auto()  # the evidence points to this cause, but no run could confirm it
    POSSIBLE = auto()  # it is one candidate among several


class Explanation(NamedTuple):
    message: str
    basis: Basis
    severity: Severity = "error"
    symbols: Iterable[str] | None = None  # by default, those of `covers`
    symbols_are: str = "unresolved"
    contrasts: Iterable[Contrast] = ()
    notes: Iterable[str | None] = ()  # empty ones are dropped
    fix: Fix | None = None
    file: str | None = None  # the file at fault; by default that of the first of `covers`
    covers: Sequence[Failure] = ()  # the failures that need no other explanation
    # The libraries that it is about, where no failure names them.
    libraries: Sequence[str] = ()
    # Whether the search goes on with the fix applied. It always does for a testable one.
    applies_fix: bool = False
    # Changes that a later explanation will give, and that the test of this one counts on.
    counting_on: Sequence[Change] = ()
    # For a file that the loader takes, but that Python then refuses: Python's message.
    import_error: str | None = None
    # Why it cannot be told whether a wheel with this finding loads.
    doubt: str = ""


LogRule = Callable[["LogCase", "Lead"], Iterable[Explanation]]


class Cause:
    """One kind of fault. Its module holds its rules, and names it `CAUSE`."""

    def __init__(self, code: str, summary: str, page: str, traits: Trait = Trait.NONE) -> None:
        """Declare a cause. `page` is Markdown, shown by `symcheck causes CODE` and the manual."""
        self.code, self.summary, self.page, self.traits = code, summary, page, traits
        self.log_rules: dict[Suspicion | ErrorKind, list[LogRule]] = {}

    def on(self, *topics: "Suspicion | ErrorKind") -> Callable[[LogRule], LogRule]:
        """Return a decorator that registers a rule for logged errors with these topics."""

        def add(rule: LogRule) -> LogRule:
            for topic in topics:
                self.log_rules.setdefault(topic, []).append(rule)
            return rule

        return add

    def made(self, finding: Finding) -> bool:
        """Whether the finding has this cause."""
        return finding.cause == self.code
