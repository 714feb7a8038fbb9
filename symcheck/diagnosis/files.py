"""Explains a file's failures one cause at a time, applying each fix to see what lies behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.session import Session
from symcheck.diagnosis.engine import ask, finding_of, ranked
from symcheck.errors import ChangedError, DamagedError, InputError
from symcheck.evidence.abi.users import loaded_root
from symcheck.evidence.libraries.shared_data import SHARED_DATA
from symcheck.loading.failures import Failure, NotFound, Refused, Unresolved, failure_key, names_of
from symcheck.remedies.remedy import simulated_changes
from symcheck.report.examined import Examined, LoadError
from symcheck.report.types import Finding, Subject, named_symbols
from symcheck.simulation.attempt import Attempt
from symcheck.simulation.changes import Change
from symcheck.wording import count

_MAX_FINDINGS = 40  # past this many findings, what is left is listed without a cause
_MAX_SYMBOLS, _MAX_TEXT = 10_000, 4 << 20  # and so are more symbols than this, or longer ones


class _Step(NamedTuple):
    finding: Finding
    covers: Sequence[Failure]
    changes: Sequence[Change]  # those that the search goes on with

    def leaves_gap(self, attempt: Attempt) -> bool:
        """Whether its library is still missing in the attempt. A reinstall is not simulated."""
        libraries = (one for one in self.covers if isinstance(one, NotFound | Refused))
        return any(not self.changes or failure_key(one) in attempt.failures for one in libraries)


def diagnose(session: Session, path: str, attempt: Attempt) -> Examined:
    """Explain the failures of one attempt to load a file, and inspect it for other faults."""
    try:
        return _diagnose(session, path, attempt)
    finally:
        session.deadline.stop()


def _diagnose(session: Session, path: str, attempt: Attempt) -> Examined:
    session.deadline.start()
    case, steps = _steps_of(Case(session, path, attempt))
    findings = _with_leftovers(case, steps)
    error = LoadError.of(attempt.verdict, attempt.error)
    if findings and all(finding.severity == "note" for finding in findings):
        error = LoadError(is_certain=False)  # it fails only where it is not meant to be loaded
    session.deadline.start()
    inspected = list(_inspect(case))
    findings += [finding_of(cause, found, case) for cause, found in inspected]
    refusal = next(filter(None, (found.import_error for _, found in inspected)), None)
    if refusal and not (error and error.is_certain):
        error = LoadError(refusal)
    is_fixed = bool(steps) and not case.attempt.failures and not refusal
    conclusion = _conclusion(attempt, steps) if is_fixed else ""
    return Examined(Subject(path), ranked(findings), error, conclusion=conclusion)


def explain_failures(case: Case) -> list[Finding]:
    """Return the findings for a case's pending failures, and look for no other fault."""
    case.session.deadline.start()
    try:
        return _with_leftovers(*_steps_of(case))
    finally:
        case.session.deadline.stop()


def _steps_of(case: Case) -> tuple[Case, list[_Step]]:
    """Return the case with every fix applied, and the steps that lead there."""
    steps: list[_Step] = []
    while case.pending and (step := _next_step(case, len(steps))):
        steps.append(step)
        fixed = case.retry(*step.changes) if step.changes else case.attempt
        settled = case.settled.union(map(failure_key, step.covers))
        case = Case(case.session, case.path, fixed, settled)
    return case, steps


def _next_step(case: Case, taken: int) -> _Step | None:
    try:
        if taken >= _MAX_FINDINGS:
            return _step_without_cause(case, f"there are more than {_MAX_FINDINGS} findings")
        if not is_too_much(names_of(case.pending)):
            return _first_explained(case)
        # Fixing a library may yet account for all of them.
        symbols = map(failure_key, case.failures(Unresolved))
        others = Case(case.session, case.path, case.attempt, case.settled.union(symbols))
        step = _first_explained(others) if others.pending else None
        return step or _step_without_cause(case, "the symbols are too many, or too long")
    except ChangedError as error:
        raise error.refusing(case.path) from None
    except DamagedError as error:  # a limit, or damage in a file that was searched for evidence
        return _step_without_cause(case, str(error))


def _first_explained(case: Case) -> _Step | None:
    from symcheck.diagnosis.rules.failures import FAILED_LOAD

    for rule in FAILED_LOAD:
        case.session.deadline.check()
        for cause, found in ask([rule], case):
            is_applied = found.applies_fix or found.basis is Basis.TESTABLE
            changes = simulated_changes(found.fix) if is_applied else ()
            return _Step(finding_of(cause, found, case), found.covers, changes)
    return None


def _step_without_cause(case: Case, reason: str = "") -> _Step:
    from symcheck.causes.unresolved_symbol import CAUSE, explain_rest

    found = explain_rest(case, reason and f"the search for a cause was given up: {reason}")
    return _Step(finding_of(CAUSE, found), found.covers, ())


def _inspect(case: Case) -> Iterator[tuple[Cause, Explanation]]:
    from symcheck.diagnosis.rules.files import EVERY_FILE

    searches = [ask([rule], case) for rule in EVERY_FILE]
    for search in (*searches, _opened_later(case), _sharing_data(case)):
        try:
            yield from search
        except DamagedError as error:
            # Or it would be said to load, without having been read.
            if isinstance(error, ChangedError) or not case.attempt.failures:
                raise InputError(f"{case.path}: cannot be checked: {error}") from None


def _opened_later(case: Case) -> Iterator[tuple[Cause, Explanation]]:
    for name in case.missing_at_run_time:
        from symcheck.diagnosis.rules.failures import MISSING_AT_RUN_TIME

        yield from ask(MISSING_AT_RUN_TIME, case, name)


def _sharing_data(case: Case) -> Iterator[tuple[Cause, Explanation]]:
    root = loaded_root(case)
    for row in SHARED_DATA:
        if root and root.image.exports.defines(row.init_function):
            from symcheck.diagnosis.rules.failures import SHARING_DATA

            yield from ask(SHARING_DATA, case, row)


def _with_leftovers(case: Case, steps: list[_Step]) -> list[Finding]:
    """Return the steps' findings, with unexplained symbols put down to a missing library."""
    findings = [step.finding for step in steps]
    gaps = [place for place, step in enumerate(steps) if step.leaves_gap(case.attempt)]
    if case.pending and not gaps:  # no failure may go unreported
        findings.append(_step_without_cause(case).finding)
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
