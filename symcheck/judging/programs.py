"""How much a failed load matters to the program that makes it."""

from symcheck.programs.history import Event, Fate, History
from symcheck.programs.steps import OpenLibrary
from symcheck.report.types import Severity

_GOES_ON = "the program catches this failure, and goes on"
_WITHOUT_OPERATORS = f"{_GOES_ON} without the library's operators"
_MAY_NOT_REACH = "it is not known whether the program gets this far"


def severity_limit(history: History, event: Event) -> tuple[Severity, str]:
    """Return the highest severity for the findings of a failed step, and a note that says why."""
    if event.fate is Fate.FATAL:
        return "error", ""
    if event.fate is Fate.POSSIBLE:
        return "note", _MAY_NOT_REACH
    return ("warning", _WITHOUT_OPERATORS) if is_swallowed(history, event) else ("note", _GOES_ON)


def is_swallowed(history: History, event: Event) -> bool:
    """Whether a library of operators fails to load, and no other build takes its place."""

    def has_operators(one: Event) -> bool:
        return isinstance(one.step, OpenLibrary) and one.step.has_operators

    later = history.events[history.events.index(event) :]
    others = (one for one in later if one.context.package == event.context.package)
    is_replaced = any(has_operators(one) and one.fate is Fate.DONE for one in others)
    is_there = bool(event.load and event.load.root) and event.context.is_certain
    return has_operators(event) and is_there and not is_replaced
