"""Explains a file's failures one cause at a time, applying each fix to see what lies behind it."""

from dataclasses import replace
from typing import NamedTuple

from symcheck.causes import registry
from symcheck.causes.case import Case, Context, names_of
from symcheck.causes.cause import Explanation
from symcheck.fixes.simulation import Attempt, failure_key
from symcheck.loader import NotFound, Refused, Unresolved
from symcheck.report import Finding, Verdict
from symcheck.report.types import Symbol
from symcheck.report.wording import count

_SEVERITIES = ("error", "warning", "note")
_MAX_ROUNDS = 40  # past this many findings, what is left is listed without a cause


class Diagnosis(NamedTuple):
    verdict: Verdict
    error: str | None
    findings: tuple[Finding, ...]
    conclusion: str


def diagnose(context: Context, path: str, attempt: Attempt) -> Diagnosis:
    case = Case(context, path, attempt)
    explanations: list[Explanation] = []
    while case.pending and (found := _next_explanation(case, len(explanations))):
        explanations.append(found)
        mended = case.retry(found.mended) if found.mended else case.attempt
        case = Case(context, path, mended, case.settled.union(map(failure_key, found.covers)))
    findings = _with_leftovers(explanations, names_of(case.pending))

    verdict, error = attempt.verdict, attempt.error
    inspected = [found for run in registry.functions(registry.INSPECTORS) for found in run(case)]
    for found in inspected:
        if found.import_error and verdict in ("loads", "unknown"):
            verdict, error = "fails", found.import_error
    findings += [found.finding for found in inspected]
    is_mended = not case.attempt.failures and not any(found.import_error for found in inspected)
    conclusion = _conclusion(attempt, explanations) if is_mended else ""
    return Diagnosis(verdict, error, ranked(findings), conclusion)


def ranked(findings: list[Finding]) -> tuple[Finding, ...]:
    """The most important first."""

    def rank(finding: Finding) -> tuple[int, int]:
        return _SEVERITIES.index(finding.severity), registry.CODES.index(finding.cause)

    return tuple(sorted(findings, key=rank))


def _next_explanation(case: Case, rounds: int) -> Explanation | None:
    if rounds >= _MAX_ROUNDS:
        from symcheck.causes.unresolved_symbol import explain_rest

        return explain_rest(case)
    detectors = registry.functions(registry.DETECTORS)
    return next((found for detect in detectors for found in detect(case)), None)


def _with_leftovers(explanations: list[Explanation], leftovers: list[str]) -> list[Finding]:
    """Symbols that no cause has claimed may all be in a library that did not load."""
    findings = [replace(found.finding, _libraries=_libraries(found)) for found in explanations]
    gaps = [
        position
        for position, found in enumerate(explanations)
        if not found.mended and any(isinstance(f, NotFound | Refused) for f in found.covers)
    ]
    if leftovers and gaps:
        finding = findings[gaps[-1]]
        symbols = dict.fromkeys((*finding.symbols, *map(Symbol.named, leftovers)))
        findings[gaps[-1]] = replace(finding, symbols=tuple(symbols))
    return findings


def _libraries(found: Explanation) -> tuple[str, ...]:
    return tuple(
        f.name if isinstance(f, NotFound) else f.path if isinstance(f, Refused) else f.owner.path
        for f in found.covers
        if not isinstance(f, Unresolved)
    )


def _conclusion(attempt: Attempt, explanations: list[Explanation]) -> str:
    if not explanations:
        return ""
    changes = {1: "this change", 2: "both changes"}.get(len(explanations), "all these changes")
    total = len(set(names_of(attempt.failures.values())))
    outcome = f"all {count(total, 'symbol')} resolve" if total > 2 else "everything resolves"
    return f"With {changes}, {outcome}."
