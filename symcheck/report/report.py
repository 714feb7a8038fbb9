"""The report: every result of one run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from symcheck.report.details import DetailedResult, detailed_result, recast
from symcheck.report.layout import SCREEN, layout
from symcheck.report.text import Line, plain_text
from symcheck.report.types import EnvironmentSummary, Finding, Result

if TYPE_CHECKING:
    from symcheck.report.inventory import Inventory

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Report:
    """The results of one call. It is true if it is `ok`, and prints as the command's text."""

    environment: EnvironmentSummary
    results: tuple[Result, ...]
    # Why some targets could not be checked, when others could.
    input_errors: tuple[str, ...] = ()

    @property
    def findings(self) -> list[Finding]:
        return [finding for result in self.results for finding in result.findings]

    @property
    def ok(self) -> bool:
        """True if every target was checked and no finding is an error."""
        errors = any(finding.severity == "error" for finding in self.findings)
        return not errors and not self.input_errors

    def __bool__(self) -> bool:
        return self.ok

    def raise_for_errors(self) -> None:
        if not self.ok:
            raise LinkError(self)

    def to_dict(self) -> dict[str, Any]:
        entries: dict[str, Any] = {
            "schema": SCHEMA_VERSION,
            "environment": self.environment._asdict(),
            "results": [result.to_dict() for result in self.results],
        }
        if self.input_errors:
            entries["input_errors"] = list(self.input_errors)
        return entries

    def _repr_html_(self) -> str:
        from symcheck.report.html import as_html

        return as_html(detailed_report(self).lines())

    def __str__(self) -> str:
        return plain_text(detailed_report(self).lines())


@dataclass(frozen=True, eq=False, repr=False)
class DetailedReport(Report):
    """With the words that close its text."""

    results: tuple[DetailedResult, ...]
    summary: str | None = None  # in place of the count of files
    caveats: tuple[str, ...] = ()  # what was left out
    inventories: "tuple[Inventory, ...]" = ()  # of its wheels, for their table
    is_strict: bool = False  # whether a warning keeps it from being `ok`

    @property
    def ok(self) -> bool:
        has_warning = any(finding.severity == "warning" for finding in self.findings)
        return super().ok and not (self.is_strict and has_warning)

    def lines(self, verbosity: int = 0) -> list[Line]:
        paths = {result.path for result in self.results}
        wheels = [inventory for inventory in self.inventories if inventory.path in paths]
        if len(wheels) > 1:
            from symcheck.report.release_text import release_layout

            lines = release_layout(self.results, wheels, verbosity)
        elif self.summary is not None:
            return layout(self.results, (self.summary, *self.caveats), verbosity)
        else:
            lines = layout(self.results, None, verbosity, SCREEN - len(self.caveats))
        return lines + [[(caveat, "dim")] for caveat in self.caveats if verbosity >= 0]


def detailed_report(report: Report) -> DetailedReport:
    """A caller may have put the report together from the public types."""
    return recast(DetailedReport, report, results=tuple(map(detailed_result, report.results)))


class LinkError(Exception):
    """A check found errors. The text is the report."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
