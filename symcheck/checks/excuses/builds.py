"""Which faults may be gone by the time that a build's files are installed and imported."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from symcheck.checks.excuses.excuse import Excuse
from symcheck.frameworks import nvidia
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.targets.target import Target
from symcheck.wording import listing

_ABSENCES = ("library-not-found", "library-unreachable", "cudnn-version", "framework-version")


class Unknowns(NamedTuple):
    """What a build cannot know of the place where its files will be imported."""

    libraries: str  # why a library that is missing now may be there later; empty if it may not
    imports: tuple[str, ...]  # meant to come first, but not installed
    requirements: tuple[str, ...]  # declared, but not installed


def absent_requirements(target: Target, declared: Iterable[str]) -> tuple[str, ...]:
    """Installers fetch these only after the build."""
    from packaging.requirements import InvalidRequirement, Requirement

    absent = []
    for text in declared:
        try:
            wanted = Requirement(text)
        except InvalidRequirement:  # the build backend will say so
            continue
        found = target.installed.get(wanted.name)
        if found is None and (wanted.marker is None or wanted.marker.evaluate(target.markers)):
            absent.append(wanted.name)
    return tuple(absent)


def not_yet_installed(
    result: DetailedResult, unknowns: Unknowns, shipped: Collection[str]
) -> Excuse | None:
    """Makes a note of each finding that may be gone by then."""
    reasons = {f: why for f in result.findings if (why := _reason(f, unknowns, shipped))}
    notes = [
        replace(f, severity="note", evidence=(f"this does not fail the build: {why}",), fix=None)
        for f, why in reasons.items()
    ]
    return Excuse(dict.fromkeys(reasons), notes, result.verdict != "loads") if notes else None


def _reason(finding: DetailedFinding, unknowns: Unknowns, shipped: Collection[str]) -> str:
    absent = (*unknowns.imports, *unknowns.requirements)
    not_installed = f"{listing(absent, last='or')} may supply it, once installed" if absent else ""
    names = finding.libraries
    if names or finding.severity == "warning":  # the warnings are about what it opens later
        if finding.cause not in _ABSENCES or any("/" in name or name in shipped for name in names):
            return ""
        if names and all(map(nvidia.is_driver, names)):
            return "the GPU driver belongs to the machine that runs it"
        return not_installed or unknowns.libraries
    # An import can make any symbol global, so only a proof outweighs one that is missing.
    is_guess = finding.confidence != "proven" and finding.cause != "python-abi"
    if finding.cause == "unresolved-symbol" or (unknowns.imports and finding.symbols and is_guess):
        return not_installed
    return ""
