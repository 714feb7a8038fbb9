"""The result types."""

from symcheck.report.report import LinkError, Report
from symcheck.report.types import (
    BuiltFor,
    Confidence,
    EnvironmentSummary,
    Finding,
    Fix,
    Flags,
    Result,
    Severity,
    Verdict,
)

__all__ = [
    "BuiltFor",
    "Confidence",
    "EnvironmentSummary",
    "Finding",
    "Fix",
    "Flags",
    "LinkError",
    "Report",
    "Result",
    "Severity",
    "Verdict",
]
