"""The result types, and their plain text."""

from symcheck.report.errors import InputError, LinkError
from symcheck.report.types import (
    BuiltFor,
    Confidence,
    EnvironmentSummary,
    Finding,
    Fix,
    Flags,
    Report,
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
    "InputError",
    "LinkError",
    "Report",
    "Result",
    "Severity",
    "Verdict",
]
