"""Explains a file's failures one cause at a time, applying each fix to see what lies behind it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from symcheck.causes.cause import Explanation
from symcheck.diagnosis import registry
from symcheck.errors import DamagedError, InputError
from symcheck.evidence.case import Case, Session, names_of
from symcheck.loading.failures import NotFound, Refused, Unresolved
from symcheck.report import Finding, Verdict
from symcheck.report.types import named_symbols
from symcheck.simulation.simulator import Attempt, failure_key
from symcheck.wording import count

_SEVERITIES = ("error", "warning", "note")
_MAX_ROUNDS = 40  # past this many findings, what is left is listed without a cause
_MAX_SYMBOLS, _MAX_TEXT = 10_000, 4 << 20  # and so are more symbols than this, or longer ones


class Diagnosis(NamedTuple):
    verdict: Verdict
    error: str | None
    findings: tuple[Finding, ...]
    conclusion: str


def diagnose(session: Session, path: str, attempt: Attempt) -> Diagnosis:
    try:
        return _diagnose(session, path, attempt)
    finally:
        session.deadline.stop()


def _diagnose(session: Session, path: str, attempt: Attempt) -> Diagnosis:
    session.deadline.start()
    case = Case(session, path, attempt)
    explanations: list[Explanation] = []
    while case.pending and (found := _next_explanation(case, len(explanations))):
        explanations.append(found)
        mended = case.retry(found.mended) if found.mended else case.attempt
        case = Case(session, path, mended, case.settled.union(map(failure_key, found.covers)))
    findings = _with_leftovers(explanations, names_of(case.pending))
    if case.pending and not any(map(_is_gap, explanations)):  # no failure may go unreported
        findings.append(_give_up(case).finding)

    verdict, error = attempt.verdict, attempt.error
    session.deadline.start()
    inspected = list(_inspect(case))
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
    try:
        if rounds >= _MAX_ROUNDS:
            return _give_up(case, f"there are more than {_MAX_ROUNDS} findings")
        if not is_too_much(names_of(case.pending)):
            return _detect(case)
        # Mending a library may yet account for all of them.
        symbols = map(failure_key, case.failures(Unresolved))
        others = Case(case.session, case.path, case.attempt, case.settled.union(symbols))
        found = _detect(others) if others.pending else None
        return found or _give_up(case, "the symbols are too many, or too long")
    except DamagedError as error:  # a limit, or damage in a file that was searched for evidence
        return _give_up(case, str(error))


def _detect(case: Case) -> Explanation | None:
    for detect in registry.functions(registry.DETECTORS):
        case.session.deadline.check()
        for found in detect(case):
            return found
    return None


def is_too_much(names: list[str]) -> bool:
    from symcheck.symbols import demangle

    sizes = accumulate(len(demangle(name)) for name in names)
    return len(names) > _MAX_SYMBOLS or any(size > _MAX_TEXT for size in sizes)


def _give_up(case: Case, reason: str = "") -> Explanation:
    from symcheck.causes.unresolved_symbol import explain_rest

    return explain_rest(case, reason and f"the search for a cause was given up: {reason}")


def _inspect(case: Case) -> Iterator[Explanation]:
    for inspect in registry.functions(registry.INSPECTORS):
        try:
            yield from inspect(case)
        except DamagedError as error:
            if not case.attempt.failures:  # or it would be said to load, without having been read
                raise InputError(f"{case.path}: cannot be checked: {error}") from None


def _with_leftovers(explanations: list[Explanation], leftovers: list[str]) -> list[Finding]:
    """Symbols that no cause has claimed may all be in a library that did not load."""
    findings = [replace(found.finding, _libraries=_libraries(found)) for found in explanations]
    gaps = [position for position, found in enumerate(explanations) if _is_gap(found)]
    if leftovers and gaps:
        finding = findings[gaps[-1]]
        symbols = dict.fromkeys((*finding.symbols, *named_symbols(leftovers)))
        findings[gaps[-1]] = replace(finding, symbols=tuple(symbols))
    return findings


def _is_gap(found: Explanation) -> bool:
    return not found.mended and any(isinstance(f, NotFound | Refused) for f in found.covers)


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
