"""Explains a file's failures one cause at a time, applying each fix to see what lies behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from symcheck.causes.cause import FAILURE_STAGES, Basis, Explanation, Stage
from symcheck.diagnosis import registry
from symcheck.diagnosis.engine import ask, finding_of, offer, ranked
from symcheck.errors import ChangedError, DamagedError, InputError
from symcheck.evidence.case import Case
from symcheck.evidence.session import Session
from symcheck.loading.failures import Failure, NotFound, Refused, Unresolved, failure_key, names_of
from symcheck.remedies.remedy import simulated_changes
from symcheck.report import Verdict
from symcheck.report.details import DetailedFinding, named_symbols
from symcheck.simulation.attempt import Attempt
from symcheck.simulation.changes import Change
from symcheck.wording import count

_MAX_FINDINGS = 40  # past this many findings, what is left is listed without a cause
_MAX_SYMBOLS, _MAX_TEXT = 10_000, 4 << 20  # and so are more symbols than this, or longer ones


class _Step(NamedTuple):
    finding: DetailedFinding
    covers: Sequence[Failure]
    changes: Sequence[Change]  # those that the search goes on with

    @property
    def leaves_gap(self) -> bool:
        """Whether a library is still missing after it."""
        return not self.changes and any(isinstance(f, NotFound | Refused) for f in self.covers)


class Diagnosis(NamedTuple):
    verdict: Verdict
    error: str | None
    findings: tuple[DetailedFinding, ...]
    conclusion: str


def diagnose(session: Session, path: str, attempt: Attempt) -> Diagnosis:
    try:
        return _diagnose(session, path, attempt)
    finally:
        session.deadline.stop()


def _diagnose(session: Session, path: str, attempt: Attempt) -> Diagnosis:
    session.deadline.start()
    case, steps = Case(session, path, attempt), list[_Step]()
    while case.pending and (step := _next_step(case, len(steps))):
        steps.append(step)
        mended = case.retry(*step.changes) if step.changes else case.attempt
        case = Case(session, path, mended, case.settled.union(map(failure_key, step.covers)))
    findings = _with_leftovers(case, steps)
    verdict, error = attempt.verdict, attempt.error
    if findings and all(finding.severity == "note" for finding in findings):
        verdict, error = "unknown", None  # it fails only where it is not meant to be loaded
    session.deadline.start()
    inspected = list(_inspect(case))
    findings += [finding_of(code, found, case) for code, found in inspected]
    refusal = next(filter(None, (found.import_error for _, found in inspected)), None)
    if refusal and verdict in ("loads", "unknown"):
        verdict, error = "fails", refusal
    is_mended = bool(steps) and not case.attempt.failures and not refusal
    return Diagnosis(
        verdict, error, ranked(findings), _conclusion(attempt, steps) if is_mended else ""
    )


def _next_step(case: Case, taken: int) -> _Step | None:
    try:
        if taken >= _MAX_FINDINGS:
            return _give_up(case, f"there are more than {_MAX_FINDINGS} findings")
        if not is_too_much(names_of(case.pending)):
            return _first_explained(case)
        # Mending a library may yet account for all of them.
        symbols = map(failure_key, case.failures(Unresolved))
        others = Case(case.session, case.path, case.attempt, case.settled.union(symbols))
        step = _first_explained(others) if others.pending else None
        return step or _give_up(case, "the symbols are too many, or too long")
    except ChangedError as error:
        raise error.refusing(case.path) from None
    except DamagedError as error:  # a limit, or damage in a file that was searched for evidence
        return _give_up(case, str(error))


def _first_explained(case: Case) -> _Step | None:
    for stage in FAILURE_STAGES:
        case.session.deadline.check()
        for code, found in offer(stage, case):
            is_applied = found.applies_fix or found.basis is Basis.TESTABLE
            changes = simulated_changes(found.fix) if is_applied else ()
            return _Step(finding_of(code, found, case), found.covers, changes)
    return None


def _give_up(case: Case, reason: str = "") -> _Step:
    from symcheck.causes.unresolved_symbol import CAUSE, explain_rest

    found = explain_rest(case, reason and f"the search for a cause was given up: {reason}")
    return _Step(finding_of(CAUSE.code, found), found.covers, ())


def _inspect(case: Case) -> Iterator[tuple[str, Explanation]]:
    causes = registry.causes_for(Stage.FILE, case.platform.name)
    searches = [ask(cause, Stage.FILE, case) for cause in causes]
    for search in (*searches, _opened_later(case)):
        try:
            yield from search
        except DamagedError as error:
            # Or it would be said to load, without having been read.
            if isinstance(error, ChangedError) or not case.attempt.failures:
                raise InputError(f"{case.path}: cannot be checked: {error}") from None


def _opened_later(case: Case) -> Iterator[tuple[str, Explanation]]:
    for name in case.missing_at_run_time:
        yield from offer(Stage.OPENED_LATER, case, name)


def _with_leftovers(case: Case, steps: list[_Step]) -> list[DetailedFinding]:
    """Symbols that no cause has claimed may all be in a library that did not load."""
    findings = [step.finding for step in steps]
    gaps = [place for place, step in enumerate(steps) if step.leaves_gap]
    if case.pending and not gaps:  # no failure may go unreported
        findings.append(_give_up(case).finding)
    elif leftovers := names_of(case.pending):
        finding = findings[gaps[-1]]
        symbols = dict.fromkeys((*finding.symbols, *named_symbols(leftovers)))
        findings[gaps[-1]] = replace(finding, symbols=tuple(symbols))
    return findings


def is_too_much(names: list[str]) -> bool:
    from symcheck.symbols import demangle

    sizes = accumulate(len(demangle(name)) for name in names)
    return len(names) > _MAX_SYMBOLS or any(size > _MAX_TEXT for size in sizes)


def _conclusion(attempt: Attempt, steps: list[_Step]) -> str:
    changes = {1: "this change", 2: "both changes"}.get(len(steps), "all these changes")
    total = len(set(names_of(attempt.failures.values())))
    outcome = f"all {count(total, 'symbol')} resolve" if total > 2 else "everything resolves"
    return f"With {changes}, {outcome}."
