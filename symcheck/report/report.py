"""The report: every result of one run."""

from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

from symcheck.report.types import EnvironmentSummary, Finding, Result, private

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
    summary: str | None = private(None)  # the last line, in place of the count of files
    caveats: tuple[str, ...] = private(())  # what was left out
    inventories: "tuple[Inventory, ...]" = private(())  # of its wheels, for their table
    is_strict: bool = private(False)  # whether a warning keeps it from being `ok`

    @property
    def findings(self) -> list[Finding]:
        return [finding for result in self.results for finding in result.findings]

    @property
    def ok(self) -> bool:
        """True if every target was checked and no finding is an error, or if strict a warning."""
        failing = ("error", "warning") if self.is_strict else ("error",)
        return not self.input_errors and not any(f.severity in failing for f in self.findings)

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
        return str(_output().report_html(self))

    def __str__(self) -> str:
        return str(_output().report_text(self))


def _output() -> ModuleType:
    from symcheck.output import report_text

    return report_text


class LinkError(Exception):
    """A check found errors. The text is the report."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
