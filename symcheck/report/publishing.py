"""A report as the library hands it out: of the public types, wherever its text needs no more."""

from dataclasses import fields, replace

from symcheck.report.details import Record, recast
from symcheck.report.report import Report
from symcheck.report.types import Finding, Fix, Result


def published(report: Report) -> Report:
    return _narrowed(Report, replace(report, results=tuple(map(_result, report.results))))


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
