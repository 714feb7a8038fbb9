"""Decides verdicts. Every `Result` is made here, and only this module changes its verdict."""

from dataclasses import replace

from symcheck.report.examined import Coverage, Examined, LoadError
from symcheck.report.types import Result, Subject, Verdict

_BEST_FIRST = ("loads", "unknown", "fails", "crashes")


def judge(examined: Examined) -> Result:
    """Return the result of a check: `loads` only with no load error and complete coverage."""
    error, coverage = examined.error, examined.coverage
    return Result(
        examined.subject.path,
        _verdict(error, coverage),
        error.message if error else None,
        findings=examined.findings,
        built_for=examined.built_for,
        not_followed=coverage.not_followed,
        subject=examined.subject,
        remark=coverage.reason or examined.remark,
        conclusion=examined.conclusion,
        logged=examined.logged,
    )


def _verdict(error: LoadError | None, coverage: Coverage) -> Verdict:
    if error and error.is_certain:
        return "crashes" if error.is_crash else "fails"
    return "loads" if error is None and coverage.is_complete else "unknown"


def not_examined(subject: Subject, reason: str) -> Result:
    """Return the `unknown` result of a subject that was skipped."""
    return judge(Examined(subject, coverage=Coverage(False, reason)))


def with_coverage(result: Result, coverage: Coverage) -> Result:
    """Add what else was not examined. That takes away the verdict `loads`, and no other."""
    result = replace(result, not_followed=(*coverage.not_followed, *result.not_followed))
    if result.verdict != "loads" or coverage.is_complete:
        return result
    return inconclusive(result, coverage.reason or result.remark)


def inconclusive(result: Result, remark: str) -> Result:
    """Make the verdict `unknown`, because the simulated load is not the one that counts."""
    return replace(result, verdict="unknown", loader_error=None, remark=remark)


def with_error(result: Result, error: LoadError) -> Result:
    """Give the result the verdict of an error that is known from outside the simulation."""
    return replace(result, verdict=_verdict(error, Coverage()), loader_error=error.message)


def is_better(result: Result, other: Result) -> bool:
    """Whether the result's verdict is nearer to `loads` than the other's."""
    return _BEST_FIRST.index(result.verdict) < _BEST_FIRST.index(other.verdict)
