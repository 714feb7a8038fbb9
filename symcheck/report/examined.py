"""What a check has found out about one subject. `judging/` makes a `Result` of it."""

from dataclasses import replace
from typing import NamedTuple

from symcheck.report.types import BuiltFor, Finding, Result, Subject, Verdict


class LoadError(NamedTuple):
    """The error with which a load ends, in the simulation, in a log or for real."""

    message: str | None = None
    is_crash: bool = False
    is_certain: bool = True  # false if the load may also succeed

    @classmethod
    def of(cls, outcome: Verdict, message: str | None) -> "LoadError | None":
        """Return the error for a loader's outcome, or None if the load succeeds."""
        if outcome == "loads":
            return None
        return cls(message, outcome == "crashes", outcome != "unknown")


class Coverage(NamedTuple):
    """The parts of a subject that a check has not examined."""

    is_complete: bool = True  # nothing that was skipped could make the load fail
    reason: str = ""  # why it is incomplete, if that is to be shown beside the verdict
    not_followed: tuple[str, ...] = ()


class Examined(NamedTuple):
    subject: Subject
    findings: tuple[Finding, ...] = ()
    error: LoadError | None = None
    coverage: Coverage = Coverage()
    # These pass to the result as they are.
    remark: str = ""
    conclusion: str = ""
    built_for: tuple[BuiltFor, ...] = ()
    logged: str = ""


def with_subject(result: Result, subject: Subject) -> Result:
    return replace(result, path=subject.path, subject=subject)


class Audit(NamedTuple):
    """The faults of the distributions whose code a program runs."""

    findings: tuple[Finding, ...] = ()
    error: LoadError | None = None  # that of a version check which ends the program
