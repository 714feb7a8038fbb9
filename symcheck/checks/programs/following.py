"""Checks a program: follows it, and diagnoses each of its loads in the order that it makes them."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from symcheck.checks.core.file import result_of
from symcheck.checks.programs.places import chain_note, subject_of, variants_note
from symcheck.context.session import Session
from symcheck.diagnosis.files import diagnose
from symcheck.diagnosis.modules import diagnose_missing
from symcheck.errors import LimitError
from symcheck.formats.kinds import Format
from symcheck.formats.names import stem_of
from symcheck.judging.programs import severity_limit
from symcheck.judging.severities import capped
from symcheck.judging.verdicts import judge
from symcheck.loading.failures import Refused, failure_key
from symcheck.packages.module_names import requirement_for
from symcheck.programs.history import Event, Fate, History
from symcheck.programs.steps import FindLibrary, FindModule, Gap, LookUp, OpenLibrary, Program
from symcheck.report.examined import Examined, LoadError, with_subject
from symcheck.report.types import Result, Subject
from symcheck.simulation.attempt import Attempt, attempt_at
from symcheck.simulation.scenario import Scenario
from symcheck.wording import count

T = TypeVar("T")
_MAX_ROUNDS = 5  # each refusal by Python may send the program down another path
_MAX_DIAGNOSED = 12  # failed loads; a program that is past its first is only a guess anyway


class ProgramLoad(NamedTuple):
    """One thing that a program has loaded, or failed to."""

    event: Event
    attempt: Attempt | None  # None for a module that is not found
    result: Result


class Followed(NamedTuple):
    history: History
    loads: list[ProgramLoad]  # the failures first, the worst first


def follow(session: Session, program: Program, first: tuple[str, ...] | None) -> Followed:
    """Evaluate a program after the imports in `first`, and diagnose each of its loads."""
    try:
        scenario, history, sound = _evaluate_with_refusals(
            session, Scenario(first or (), program=program)
        )
    except LimitError as error:
        raise error.refusing(program.script or program.module or "the program") from None
    faults = _faults(history)
    # A missing module costs nothing to diagnose. Neither it nor one package may crowd out the rest.
    failed = [variants for variants in faults if any(event.load for event in variants)]
    if left := _by_turns(failed)[_MAX_DIAGNOSED:]:
        history.note(Gap(None, f"{count(len(left), 'more failed load')} went undiagnosed"))
    chosen = [variants for variants in faults if variants not in left]
    loads = [_diagnose_failed_load(session, scenario, history, variants) for variants in chosen]
    return Followed(history, [*loads, *sound])


def _by_turns(faults: list[list[Event]]) -> list[list[Event]]:
    """Return each package's first fault, then each one's second, and so on."""
    packages: dict[str, list[list[Event]]] = {}
    for variants in faults:
        packages.setdefault(variants[0].context.package, []).append(variants)
    turns = [variants for turn in zip_longest(*packages.values()) for variants in turn if variants]
    return sorted(turns, key=lambda variants: variants[0].fate is not Fate.FATAL)


def _evaluate_with_refusals(
    session: Session, scenario: Scenario
) -> tuple[Scenario, History, list[ProgramLoad]]:
    """Evaluate until each module that Python would refuse is refused. Return the good loads too."""
    for _ in range(_MAX_ROUNDS):
        history = session.simulator.prepare(scenario)
        sound = list(_inspect_successful_loads(session, scenario, history))
        refused = [
            (one.event.step.name, one.result.loader_error or "")
            for one in sound
            if isinstance(one.event.step, OpenLibrary) and one.event.step.module
            if one.result.verdict == "fails"
        ]
        if not refused or not scenario.program or scenario.program.recorded:
            break
        program = scenario.program._replace(refused=(*scenario.program.refused, *refused))
        scenario = scenario._replace(program=program)
    return scenario, session.simulator.prepare(scenario), sound


def _inspect_successful_loads(
    session: Session, scenario: Scenario, history: History
) -> Iterator[ProgramLoad]:
    done = (event for event in history.events if event.fate is Fate.DONE)
    events = [event for event in done if event.load and event.load.new and event.load.root]
    attempts = [attempt_at(scenario, history, event) for event in events]
    results = stored_for(
        session, history, "loads", lambda: [_inspect(session, attempt) for attempt in attempts]
    )
    for event, attempt, result in zip(events, attempts, results, strict=True):
        yield ProgramLoad(event, attempt, _with_chain(session, result, [event]))


def _inspect(session: Session, attempt: Attempt) -> Result:
    assert attempt.step and attempt.load.root
    examined = diagnose(session, attempt.step.name, attempt)
    is_refused = bool(examined.error and examined.error.is_certain)
    if is_refused and not attempt.step.module:  # Python refuses only what it imports
        others = tuple(f for f in examined.findings if f.severity != "error")
        examined, is_refused = examined._replace(error=None, findings=others), False
    result = judge(examined._replace(subject=Subject(attempt.load.root.path), conclusion=""))
    return result if is_refused or attempt.context.is_certain else capped(result, "note")


def stored_for(session: Session, history: History, name: str, make: Callable[[], T]) -> T:
    """Return results that follow from the history and the disk alone, from the cache if there."""
    if session.cache is None:
        return make()
    from symcheck.checks.caching import RESULTS

    return session.cache.through((name, history.summary()), RESULTS, make)


def _faults(history: History) -> list[list[Event]]:
    """Group the failed steps: each fault once, with the variants tried for the same purpose."""
    done = (event.step for event in history.events if event.fate is Fate.DONE)
    opened = {step.name for step in done if isinstance(step, OpenLibrary)}
    fatal = {event.stem for event in history.events if event.fate is Fate.FATAL} - {""}
    groups: dict[Hashable, list[Event]] = {}
    seen: set[Hashable] = set()
    for fate in (Fate.FATAL, Fate.POSSIBLE, Fate.CAUGHT):
        for event in (event for event in history.events if event.fate is fate):
            if fate is Fate.CAUGHT and event.stem in fatal and not event.is_damage:
                continue  # one more place where a library that is reported already is absent
            keys = set(map(failure_key, event.load.failures)) if event.load else set()
            keys = keys or {getattr(event.step, "name", event.step)}
            if not keys <= seen and (fate is Fate.FATAL or _is_worth_reporting(event, opened)):
                step = event.step
                place = step.library if isinstance(step, LookUp) else event.context.statement
                key = (fate, place) if place else _key_of_traced(event)
                groups.setdefault(key, []).append(event)
                seen |= keys
    return [part for group in groups.values() for part in _apart(group)]


def _apart(group: list[Event]) -> list[list[Event]]:
    """Split the modules of one `import a, b`, which are no variants of each other."""
    is_plain = all(isinstance(one.step, FindModule) and not one.is_handled for one in group)
    return [[event] for event in group] if is_plain else [group]


def _key_of_traced(event: Event) -> Hashable:
    """Return one key for all the absent names and places that a traced run tries for a library."""
    is_absent = event.load and not event.is_damage
    return stem_of(event.step.name) if is_absent and isinstance(event.step, OpenLibrary) else event


def _is_worth_reporting(event: Event, opened: set[str]) -> bool:
    """Whether a failure that is not fatal matters. Programs look for much that is optional."""
    step = event.step
    if isinstance(step, FindModule):
        return event.has_traces
    if isinstance(step, OpenLibrary):
        failures = event.load.failures if event.load else ()
        if any(
            isinstance(f, Refused) and f.header.format is Format.LINKER_SCRIPT for f in failures
        ):
            return stem_of(step.name) not in map(stem_of, opened)  # it went on to the real library
        return step.name not in opened
    return event.fate is Fate.POSSIBLE and not isinstance(step, FindLibrary)


def _diagnose_failed_load(
    session: Session, scenario: Scenario, history: History, variants: list[Event]
) -> ProgramLoad:
    event = min(variants, key=_distance)
    if isinstance(event.step, FindModule):
        findings = diagnose_missing(session, event.step)
        attempt, result = None, judge(Examined(Subject(), findings, LoadError(event.error)))
    else:
        attempt = attempt_at(scenario, history, event)
        result = result_of(session, attempt.step.name if attempt.step else "", attempt)
        root = attempt.load.root
        result = with_subject(result, Subject(root.path if root else None))
    most, reason = severity_limit(history, event)
    result = _with_chain(session, capped(result, most), [event, *variants], reason)
    conclusion = result.conclusion if event.fate is Fate.FATAL else ""
    return ProgramLoad(event, attempt, replace(result, conclusion=conclusion))


def _distance(event: Event) -> tuple[int, int]:
    """Return a sort key that puts first the variant that comes nearest to loading."""
    if event.load and event.load.root:
        return 0, len(event.load.failures)
    is_known = isinstance(event.step, FindModule) and requirement_for(event.step.name)
    return 1 if event.has_traces else 2, not is_known


def _with_chain(session: Session, result: Result, events: list[Event], reason: str = "") -> Result:
    """Add notes on how the program reaches the first event, and on the variants that it tries."""
    if not result.findings:
        return result
    chain = chain_note(session.target, events[0], subject_of(events[0]))
    notes = tuple(filter(None, (chain, reason, variants_note(events[0], events[1:]))))
    findings = (replace(f, evidence=(*notes, *f.evidence)) for f in result.findings)
    return replace(result, findings=tuple(findings))
