"""A report as the library hands it out: of the public types, wherever its text needs no more."""

import os
from dataclasses import fields, is_dataclass, replace
from typing import Any, cast

from symcheck.host.paths import with_native_paths
from symcheck.report.details import Record, recast
from symcheck.report.report import Report
from symcheck.report.types import Finding, Fix, Result


def published(report: Report) -> Report:
    results = tuple(map(_result, report.results))
    return for_this_machine(_narrowed(Report, replace(report, results=results)))


def for_this_machine(value: Record) -> Record:
    """With the paths in all its text as Windows spells them, if this is Windows."""
    return cast(Record, _respelled(value)) if os.name == "nt" else value


def _respelled(value: Any) -> Any:
    if isinstance(value, str):
        return with_native_paths(value)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_respelled, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _respelled(getattr(value, f.name)) for f in fields(value)})
    return value


def _result(result: Result) -> Result:
    return _narrowed(Result, replace(result, findings=tuple(map(_finding, result.findings))))


def _finding(finding: Finding) -> Finding:
    return _narrowed(Finding, replace(finding, fix=finding.fix and _fix(finding.fix)))


def _fix(fix: Fix) -> Fix:
    return recast(Fix, fix, alternatives=tuple(map(_fix, fix.alternatives)))


def _narrowed(public: type[Record], value: Record) -> Record:
    details = fields(value)[len(fields(public)) :]
    has_details = any(getattr(value, field.name) != field.default for field in details)
    return value if has_details else recast(public, value)
