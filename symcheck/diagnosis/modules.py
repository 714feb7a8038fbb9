"""Explains an import that finds no module."""

from itertools import islice

from symcheck.context.session import Session
from symcheck.diagnosis.engine import ask, finding_of
from symcheck.programs.steps import FindModule
from symcheck.report.types import Finding


def diagnose_missing(session: Session, step: FindModule) -> tuple[Finding, ...]:
    """Return the first explanation of a module that is not found, if there is one."""
    from symcheck.diagnosis.rules.failures import MISSING_MODULE

    explained = islice(ask(MISSING_MODULE, session.target, step), 1)
    return tuple(finding_of(cause, found) for cause, found in explained)
