"""Explains an import that finds no module."""

from itertools import islice

from symcheck.causes.cause import Stage
from symcheck.diagnosis.engine import finding_of, offer
from symcheck.evidence.session import Session
from symcheck.programs.steps import FindModule
from symcheck.report.details import DetailedFinding


def diagnose_missing(session: Session, step: FindModule) -> tuple[DetailedFinding, ...]:
    stages = (Stage.MODULE_HIDDEN, Stage.MODULE_ELSEWHERE, Stage.MODULE_ABSENT)
    offers = (offered for stage in stages for offered in offer(stage, session.target, step))
    return tuple(finding_of(code, found) for code, found in islice(offers, 1))
