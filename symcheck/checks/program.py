"""Checks a program: follows it, and diagnoses each of its loads in the order that it makes them."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from symcheck.checks.file import result_of
from symcheck.checks.program_text import chain_note, subject_of, variants_note
from symcheck.diagnosis.files import diagnose
from symcheck.diagnosis.modules import diagnose_missing
from symcheck.errors import LimitError
from symcheck.evidence.session import Session
from symcheck.loading.failures import failure_key
from symcheck.programs.history import Event, Fate, History
from symcheck.programs.steps import FindLibrary, FindModule, Gap, LookUp, OpenLibrary, Program
from symcheck.report import Severity
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.simulation.attempt import Attempt, attempt_at
from symcheck.simulation.scenario import Scenario
from symcheck.wording import count

_MAX_ROUNDS = 5  # each refusal by Python may send the program down another path
_MAX_DIAGNOSED = 12  # failed loads; a program that is past its first is only a guess anyway
_GOES_ON = "the program catches this failure, and goes on"
_WITHOUT_OPERATORS = f"{_GOES_ON} without the library's operators"
_MAY_NOT_REACH = "whether the program comes to this cannot be told"


class Loaded(NamedTuple):
    """One thing that a program has loaded, or failed to."""

    event: Event
    attempt: Attempt | None  # None for a module that is not found
    result: DetailedResult


class Followed(NamedTuple):
    history: History
    loads: list[Loaded]  # the failures first, the worst first


def follow(session: Session, program: Program, first: tuple[str, ...] | None) -> Followed:
    """`first` are imported before it starts."""
    try:
        scenario, history, sound = _settled(session, Scenario(first or (), program=program))
    except LimitError as error:
        raise error.refusing(program.script or program.module or "the program") from None
    faults = _faults(history)
    # A missing module costs nothing to diagnose, and must not crowd out a library that fails.
    failed = [variants for variants in faults if any(event.load for event in variants)]
    if left := failed[_MAX_DIAGNOSED:]:
        history.note(Gap(None, f"{count(len(left), 'more failed load')} went undiagnosed"))
    chosen = [variants for variants in faults if variants not in left]
    loads = [_diagnosed(session, scenario, history, variants) for variants in chosen]
    return Followed(history, [*loads, *sound])


def _settled(session: Session, scenario: Scenario) -> tuple[Scenario, History, list[Loaded]]:
    """The run in which every module that Python would refuse is refused, and its sound loads."""
    for _ in range(_MAX_ROUNDS):
        history = session.simulator.prepare(scenario)
        sound = list(_inspected(session, scenario, history))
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


def _inspected(session: Session, scenario: Scenario, history: History) -> Iterator[Loaded]:
    for event in history.events:
        if event.fate is Fate.DONE and event.load and event.load.new and event.load.root:
            attempt, path = attempt_at(scenario, history, event), event.load.root.path
            verdict, error, findings, _ = diagnose(
                session, attempt.step.name if attempt.step else path, attempt
            )
            # Python refuses only what it imports; a warning needs the load to be certain.
            is_refused = verdict == "fails" and attempt.step and attempt.step.module
            most: Severity = (
                "error" if is_refused else "warning" if event.context.is_certain else "note"
            )
            if verdict == "fails" and not is_refused:
                verdict, error = "loads", None
                findings = tuple(f for f in findings if f.severity != "error")
            findings = _placed(session, findings, [event], "error" if most == "warning" else most)
            yield Loaded(event, attempt, DetailedResult(path, verdict, error, findings=findings))


def _faults(history: History) -> list[list[Event]]:
    """Each fault once, with the variants that the program tried for the same purpose."""
    opened = {
        e.step.name
        for e in history.events
        if e.fate is Fate.DONE and isinstance(e.step, OpenLibrary)
    }
    groups: dict[Hashable, list[Event]] = {}
    seen: set[Hashable] = set()
    for fate in (Fate.FATAL, Fate.POSSIBLE, Fate.CAUGHT):
        for event in (event for event in history.events if event.fate is fate):
            keys = set(map(failure_key, event.load.failures)) if event.load else set()
            keys = keys or {getattr(event.step, "name", event.step)}
            if not keys <= seen and (fate is Fate.FATAL or _is_worth_telling(event, opened)):
                place = (
                    event.step.library
                    if isinstance(event.step, LookUp)
                    else event.context.statement
                )
                groups.setdefault((fate, place or event), []).append(event)
                seen |= keys
    return list(groups.values())


def _is_worth_telling(event: Event, opened: set[str]) -> bool:
    """Programs look for much that they can do without."""
    step = event.step
    if isinstance(step, FindModule):
        return event.has_traces
    if isinstance(step, OpenLibrary):
        return step.name not in opened
    return event.fate is Fate.POSSIBLE and not isinstance(step, FindLibrary)


def _diagnosed(
    session: Session, scenario: Scenario, history: History, variants: list[Event]
) -> Loaded:
    event = min(variants, key=_distance)
    if isinstance(event.step, FindModule):
        findings = diagnose_missing(session, event.step)
        attempt, result = None, DetailedResult(None, "fails", event.error, findings=findings)
    else:
        attempt = attempt_at(scenario, history, event)
        result = result_of(session, attempt.step.name if attempt.step else "", attempt)
        result = replace(result, path=attempt.load.root.path if attempt.load.root else None)
    most, remark = _excuse(history, event)
    findings = _placed(session, result.findings, [event, *variants], most, remark)
    conclusion = result.conclusion if event.fate is Fate.FATAL else ""
    return Loaded(event, attempt, replace(result, findings=findings, conclusion=conclusion))


def _distance(event: Event) -> tuple[int, int]:
    """Of several variants, the one that is nearest to loading is diagnosed."""
    if event.load and event.load.root:
        return 0, len(event.load.failures)
    return 1 if event.has_traces else 2, 0


def _excuse(history: History, event: Event) -> tuple[Severity, str]:
    """The worst that its findings may be, and why."""
    if event.fate is Fate.FATAL:
        return "error", ""
    if event.fate is Fate.POSSIBLE:
        return "note", _MAY_NOT_REACH
    return ("warning", _WITHOUT_OPERATORS) if is_swallowed(history, event) else ("note", _GOES_ON)


def is_swallowed(history: History, event: Event) -> bool:
    """Whether it is a library of operators that fails, with no other build to take its place."""

    def has_operators(one: Event) -> bool:
        return isinstance(one.step, OpenLibrary) and one.step.has_operators

    later = history.events[history.events.index(event) :]
    others = (one for one in later if one.context.package == event.context.package)
    is_replaced = any(has_operators(one) and one.fate is Fate.DONE for one in others)
    is_there = bool(event.load and event.load.root) and event.context.is_certain
    return has_operators(event) and is_there and not is_replaced


def _placed(
    session: Session,
    findings: tuple[DetailedFinding, ...],
    events: list[Event],
    most: Severity,
    remark: str = "",
) -> tuple[DetailedFinding, ...]:
    """With where the program comes to them, and no more severe than `most`."""
    if not findings:
        return ()
    target, order = session.target, ("note", "warning", "error")
    chain = chain_note(target, events[0], subject_of(events[0]))
    notes = tuple(filter(None, (chain, remark, variants_note(events[0], events[1:]))))
    return tuple(
        replace(f, severity=min(f.severity, most, key=order.index), evidence=(*notes, *f.evidence))
        for f in findings
    )
