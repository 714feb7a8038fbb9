"""Which faults may be gone by the time that a build's files are installed and imported."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from symcheck.frameworks import nvidia
from symcheck.report import Finding, Result
from symcheck.targets.target import Target
from symcheck.wording import listing

_ABSENCES = ("library-not-found", "library-unreachable", "cudnn-version", "framework-version")


class Doubts(NamedTuple):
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
        if found is None and (wanted.marker is None or wanted.marker.evaluate()):
            absent.append(wanted.name)
    return tuple(absent)


def with_doubts(result: Result, doubts: Doubts, shipped: Collection[str]) -> Result:
    """A doubtful finding becomes a note. With no error left, the verdict is `unknown`."""
    reasons = [(finding, _reason(finding, doubts, shipped)) for finding in result.findings]
    noted = [
        replace(f, severity="note", evidence=(f"this does not fail the build: {why}",), fix=None)
        for f, why in reasons
        if why
    ]
    if not noted:
        return result
    firm = [finding for finding, why in reasons if not why]
    result = replace(result, findings=(*firm, *noted), _conclusion="")
    if result.verdict == "loads" or any(finding.severity == "error" for finding in firm):
        return result
    return replace(result, verdict="unknown", loader_error=None)


def _reason(finding: Finding, doubts: Doubts, shipped: Collection[str]) -> str:
    absent = (*doubts.imports, *doubts.requirements)
    not_installed = f"{listing(absent, last='or')} may supply it, once installed" * bool(absent)
    names = finding._libraries
    if names or finding.severity == "warning":  # the warnings are about what it opens later
        if finding.cause not in _ABSENCES or any("/" in name or name in shipped for name in names):
            return ""
        if names and all(map(nvidia.is_driver, names)):
            return "the GPU driver belongs to the machine that runs it"
        return not_installed or doubts.libraries
    # An import can make any symbol global, so only a proof outweighs one that is missing.
    is_guess = finding.confidence != "proven" and finding.cause != "python-abi"
    if finding.cause == "unresolved-symbol" or (doubts.imports and finding.symbols and is_guess):
        return not_installed
    return ""
