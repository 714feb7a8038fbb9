"""Offers a topic to the causes, and makes findings of what they say. Files and logs share it."""

from collections.abc import Iterable, Iterator, Sequence

from symcheck.causes.cause import Basis, Cause, Explanation, Stage, Topic
from symcheck.diagnosis import registry
from symcheck.evidence.case import Case
from symcheck.loading.failures import Failure, MissingFunction, NotFound, Refused, Unresolved
from symcheck.remedies.remedy import simulated_changes
from symcheck.report import Confidence
from symcheck.report.details import DetailedFinding, DetailedResult, named_symbols
from symcheck.targets.target import Target

_SEVERITIES = ("error", "warning", "note")


def offer(topic: Topic, *subject: object) -> Iterator[tuple[str, Explanation]]:
    """Each explanation with its cause's code. A cause is asked only when the one before is done."""
    for cause in registry.causes_for(topic):
        yield from ask(cause, topic, *subject)


def ask(cause: Cause, topic: Topic, *subject: object) -> Iterator[tuple[str, Explanation]]:
    for rule in cause.rules.get(topic, ()):
        for found in rule(*subject):
            yield cause.code, found


def findings_at(stage: Stage, *subject: object) -> list[DetailedFinding]:
    return [finding_of(code, found) for code, found in offer(stage, *subject)]


def finding_of(code: str, found: Explanation, case: Case | None = None) -> DetailedFinding:
    """`case` is where a testable fix is tried. Without one, it cannot be proven."""
    return DetailedFinding(
        code,
        found.severity,
        _confidence(found, case),
        found.message,
        tuple(named_symbols(dict.fromkeys(found.symbols))),
        tuple(dict.fromkeys(filter(None, found.notes))),
        found.fix,
        tuple(found.contrasts),
        found.symbols_are,
        found.subject,
        (*found.libraries, *filter(None, map(_library_of, found.covers))),
    )


def ranked(findings: Iterable[DetailedFinding]) -> tuple[DetailedFinding, ...]:
    """The most important first."""
    codes = list(registry.CAUSES)
    return tuple(
        sorted(findings, key=lambda f: (_SEVERITIES.index(f.severity), codes.index(f.cause)))
    )


def with_plan(target: Target, results: Sequence[DetailedResult]) -> tuple[DetailedResult, ...]:
    """The results of one report, with fixes that suit each file's owner and one another."""
    if not any(finding.fix for result in results for finding in result.findings):
        return tuple(results)
    from symcheck.remedies.plan import planned

    return planned(target, results)


def _confidence(found: Explanation, case: Case | None) -> Confidence:
    if found.basis is Basis.TESTABLE and case:
        changes = (*simulated_changes(found.fix), *found.counting_on)
        return "proven" if changes and case.cures(changes, found.covers) else "likely"
    if found.basis is Basis.SEEN:
        return "proven"
    return "possible" if found.basis is Basis.POSSIBLE else "likely"


def _library_of(failure: Failure) -> str | None:
    if isinstance(failure, NotFound):
        return failure.name
    if isinstance(failure, Refused):
        return failure.path
    return None if isinstance(failure, Unresolved | MissingFunction) else failure.consumer.path
