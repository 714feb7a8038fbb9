"""What a cause module declares, and what it hands back."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from symcheck.report import Confidence, Finding, Fix, Severity
from symcheck.report.types import Contrast, named_symbols

if TYPE_CHECKING:
    from symcheck.loading.failures import Failure
    from symcheck.simulation.simulator import Scenario


class Cause(NamedTuple):
    code: str
    summary: str
    explanation: str  # Markdown, for `symcheck causes CODE` and the manual alike

    def finding(
        self,
        message: str,
        confidence: Confidence,
        *,
        severity: Severity = "error",
        symbols: Iterable[str] = (),
        symbols_are: str = "unresolved",
        contrasts: Iterable[Contrast] = (),
        notes: Iterable[str | None] = (),
        fix: Fix | None = None,
        subject: str | None = None,
    ) -> Finding:
        """Empty notes are dropped."""
        named = tuple(named_symbols(dict.fromkeys(symbols)))
        evidence = tuple(dict.fromkeys(note for note in notes if note))
        return Finding(
            *(self.code, severity, confidence, message, named, evidence, fix),
            _contrasts=tuple(contrasts),
            _symbols_are=symbols_are,
            _subject=subject,
        )


class Explanation(NamedTuple):
    finding: Finding
    # The failures that are settled by it, and need no other explanation.
    covers: "Sequence[Failure]" = ()
    # The scenario with the fix applied, where the loader can run that.
    mended: "Scenario | None" = None
    # For a file that dlopen takes, but that Python then refuses: Python's message.
    import_error: str | None = None
