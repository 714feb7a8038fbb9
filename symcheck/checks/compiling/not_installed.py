"""Which faults may be gone by the time that a build's files are installed and imported."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from symcheck.causes import python_abi, unresolved_symbol
from symcheck.frameworks import nvidia
from symcheck.judging.suppression import Suppression
from symcheck.report.types import Finding, Result, Trait
from symcheck.targets.target import Target
from symcheck.wording import listing


class Unknowns(NamedTuple):
    """The facts that a build cannot know about the place where its files will be imported."""

    libraries: str  # why a library that is missing now may be there later; empty if it may not
    imports: tuple[str, ...]  # meant to come first, but not installed
    requirements: tuple[str, ...]  # declared, but not installed


def absent_requirements(target: Target, declared: Iterable[str]) -> tuple[str, ...]:
    """Return the declared requirements that are not installed. They come after the build."""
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
    result: Result, unknowns: Unknowns, shipped: Collection[str]
) -> Suppression | None:
    """Return a suppression of the findings that the install may resolve, or None."""
    reasons = {f: why for f in result.findings if (why := _why_it_may_go(f, unknowns, shipped))}
    notes = {finding: f"this does not fail the build: {why}" for finding, why in reasons.items()}
    return Suppression(deferred=notes, leaves_doubt=result.verdict != "loads") if notes else None


def _why_it_may_go(finding: Finding, unknowns: Unknowns, shipped: Collection[str]) -> str:
    absent = (*unknowns.imports, *unknowns.requirements)
    not_installed = f"{listing(absent, last='or')} may supply it, once installed" if absent else ""
    names = finding.libraries
    if names or finding.severity == "warning":  # the warnings are about what it opens later
        is_own = any("/" in name or name in shipped for name in names)
        if is_own or Trait.MAY_COME_WITH_INSTALL not in finding.traits:
            return ""
        if names and all(map(nvidia.is_driver, names)):
            return "the GPU driver belongs to the machine that runs it"
        return not_installed or unknowns.libraries
    # An import can make any symbol global, so only a proof outweighs one that is missing.
    is_guess = finding.confidence != "proven" and not python_abi.CAUSE.made(finding)
    if unresolved_symbol.CAUSE.made(finding) or (unknowns.imports and finding.symbols and is_guess):
        return not_installed
    return ""
