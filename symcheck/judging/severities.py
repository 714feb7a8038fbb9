"""Adjusts the severity that a cause has stated to where the fault is met."""

from collections.abc import Iterable
from dataclasses import replace

from symcheck.report.types import Finding, Result, Severity

_MILDEST_FIRST = ("note", "warning", "error")


def with_severity(findings: Iterable[Finding], severity: Severity) -> tuple[Finding, ...]:
    return tuple(replace(finding, severity=severity) for finding in findings)


def capped(result: Result, most: Severity) -> Result:
    """Return the result with no finding more severe than `most`."""
    findings = (
        replace(finding, severity=min(finding.severity, most, key=_MILDEST_FIRST.index))
        for finding in result.findings
    )
    return replace(result, findings=tuple(findings))


def with_warnings_as_errors(result: Result) -> Result:
    findings = (
        replace(finding, severity="error") if finding.severity == "warning" else finding
        for finding in result.findings
    )
    return replace(result, findings=tuple(findings))
