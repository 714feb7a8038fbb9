"""Explains a logged error: each of its leads is offered to the causes, the likeliest first."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from symcheck.causes.cause import Basis
from symcheck.diagnosis.engine import finding_of, offer
from symcheck.evidence.leads.frameworks import framework_of_symbol
from symcheck.evidence.leads.kinds import leads_for
from symcheck.evidence.leads.libraries import framework_with, releases_with
from symcheck.evidence.log_case import LogCase, file_name
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.logs.kinds import ErrorKind
from symcheck.remedies.logged_commands import with_corrected_command
from symcheck.report import BuiltFor, Severity
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.report.types import Symbol

MAX_CAUSES = 3
_ABOUT_A_SYMBOL = (
    ErrorKind.UNDEFINED_SYMBOL,
    ErrorKind.SYMBOL_LOOKUP_FAILED,
    ErrorKind.UNDEFINED_REFERENCE,
)


def diagnose_logged(
    case: LogCase, severity: Severity, ignore: Collection[str] = (), notes: Sequence[str] = ()
) -> DetailedResult:
    """The notes go to the first finding. No worse guess takes an ignored cause's place."""
    error = case.error
    ranked = list(islice(_candidates(case), MAX_CAUSES))
    kept = [] if ranked[0].cause in ignore else [f for f in ranked if f.cause not in ignore]
    named = [one.symbol for one in (error, *error.effects) if one.kind in _ABOUT_A_SYMBOL]
    findings: list[DetailedFinding] = []
    for finding in kept:
        lead_in = () if findings else (*notes, *_remarks(case))
        finding = replace(
            finding,
            message=finding.message.removeprefix("is ").removeprefix("was "),
            severity=severity,
            symbols=tuple(map(Symbol.named, dict.fromkeys(filter(None, named)))),
            evidence=(*lead_in, *finding.evidence),
        )
        is_said = any(earlier.fix == finding.fix for earlier in kept[: len(findings)])
        findings.append(finding if is_said else with_corrected_command(case, finding))
    return DetailedResult(
        case.path,
        "fails" if error.kind.is_load_error else "unknown",
        error.text if error.kind.is_load_error else None,
        findings=tuple(findings),
        built_for=tuple(_built_for(case)),
        remark=", ".join(_setting(case)),
        logged=error.text,
    )


def _candidates(case: LogCase) -> Iterator[DetailedFinding]:
    for lead in leads_for(case):
        for code, found in offer(lead.topic, case, lead):
            yield finding_of(code, found._replace(basis=Basis.LIKELY) if lead.is_likely else found)


def _remarks(case: LogCase) -> Iterator[str]:
    error = case.error
    if error.truncated:
        yield "the symbol is cut short in the log, and the whole of it would tell more"
    for effect in error.effects:
        yield f"this follows from it, and is no fault of its own\n{effect.text}"
        if effect.kind is ErrorKind.SYMBOL_LOOKUP_FAILED and effect.path:
            blamed = file_name(effect.path)
            yield f"`{case.library}` was never opened; `{blamed}`, which is blamed, is fine"
    if not error.fatal and not any(effect.fatal for effect in error.effects):
        yield "the log gives this only as a warning, and the program went on"


def _built_for(case: LogCase) -> Iterator[BuiltFor]:
    """The releases that have the symbol or the library, where that rules any out."""
    if case.error.kind in _ABOUT_A_SYMBOL:
        framework = framework_of_symbol(case)
        for package, releases in case.having.items():
            is_meant = (framework and framework.module) == package or not any(
                package == kind.module for kind in FRAMEWORKS
            )
            if is_meant and package not in ("glibc", "libstdc++") and not case.is_in_every(package):
                yield BuiltFor(package, releases)
    elif (kind := framework_with(case.library)) and (releases := releases_with(case, kind)):
        yield BuiltFor(kind.module, releases)


def _setting(case: LogCase) -> Iterator[str]:
    yield "judged from the text"
    if case.python:
        yield f"Python {case.python}"
    for kind in FRAMEWORKS:
        if version := case.version_of(kind):
            yield f"{kind.title} {version}"
    if case.is_conda:
        yield "conda"
