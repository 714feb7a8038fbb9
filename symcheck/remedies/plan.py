"""Makes one plan of a report's fixes, so that none undoes another."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from symcheck.catalogue.history import numbers
from symcheck.packages.distributions import Distribution, project_in
from symcheck.remedies.plan_conflicts import clash, limits, outcomes
from symcheck.remedies.ranking import fix_for_owner
from symcheck.remedies.remedy import installs_of, with_install_replaced
from symcheck.remedies.system_packages import with_one_system_install
from symcheck.report.types import Finding, Fix, Result, any_of, choices_of
from symcheck.simulation.changes import Install
from symcheck.targets.target import Target
from symcheck.wording import listing

Choices = dict[Finding, list[Fix]]  # each finding's fixes, best first

_SEVERITIES = ("error", "warning", "note")
_FLOOR = re.compile(r">=([\d.]+)")
_APART = "give it an environment of its own"


def planned(target: Target, results: Sequence[Result]) -> tuple[Result, ...]:
    # A wheel is checked as if installed, but what really lies at those paths is not its own.
    choices = {
        finding: choices_of(fix)
        for result in results
        for finding in result.findings
        if (fix := finding.fix if result.subject.wheel else fix_for_owner(target, finding))
    }
    here = [one for r in results if not r.subject.wheel for one in r.findings if one in choices]
    broken = {_owner(target, finding) for finding in here if finding.severity == "error"}
    choices |= {one: [_harmless(target, fix, broken) for fix in choices[one]] for one in here}
    choices = _with_highest_floors(choices)
    moves = (install.moves for fixes in choices.values() for install in installs_of(*fixes))
    for package in dict.fromkeys(map(_project_name, filter(None, moves))):
        choices |= _agreed(choices, package)
    choices |= _superseded(target, choices)
    choices |= _consistent(target, {finding: choices[finding] for finding in here})
    by_system = with_one_system_install(target, {one: choices[one][0] for one in here})
    choices |= {one: [first, *choices[one][1:]] for one, first in by_system.items()}
    firsts = {
        severity: installs_of(*(own[0] for one, own in choices.items() if one.severity == severity))
        for severity in _SEVERITIES
    }
    every = [install for installs in firsts.values() for install in installs]
    fixes = {
        finding: any_of(_joined(first, firsts[finding.severity], every), *others)
        for finding, (first, *others) in choices.items()
    }
    return tuple(_with_fixes(result, fixes) for result in results)


def _with_highest_floors(choices: Choices) -> Choices:
    """Replace moves that differ only in their lower bound by the highest, which suits them all."""
    moves = {install.moves for fixes in choices.values() for install in installs_of(*fixes)}
    floors = {move: numbers(found[1]) for move in moves if (found := _FLOOR.search(move))}
    highest = {_FLOOR.sub("", move): move for move in sorted(floors, key=floors.__getitem__)}

    def raised(fix: Fix) -> Fix:
        for old in (one for one in installs_of(fix) if one.moves in floors):
            move = highest[_FLOOR.sub("", old.moves)]
            wanted = tuple(move if one == old.moves else one for one in old.requirements)
            fix = with_install_replaced(fix, old, old._replace(requirements=wanted, moves=move))
        return fix

    return {finding: list(map(raised, fixes)) for finding, fixes in choices.items()}


def _project_name(requirement: str) -> str:
    name = project_in(requirement)
    return {"pytorch": "torch"}.get(name, name)  # conda's name for it


def _requirement_that_moves(fix: Fix, package: str) -> str | None:
    return next(
        (one.moves for one in installs_of(fix) if _project_name(one.moves) == package), None
    )


def _holds(fix: Fix, package: str) -> bool:
    return any(package in map(_project_name, one.held) for one in installs_of(fix))


def _agreed(choices: Choices, package: str) -> Choices:
    """Make the fixes agree on a package: it stays, unless one release suits every finding."""
    concerned = {
        finding: fixes
        for finding, fixes in choices.items()
        if any(_requirement_that_moves(fix, package) or _holds(fix, package) for fix in fixes)
    }
    offers = (
        {_requirement_that_moves(fix, package) for fix in fixes} - {None}
        for fixes in concerned.values()
    )
    common = set.intersection(*offers)
    deciding = [f for f in concerned if f.severity == "error"] or list(concerned)
    is_moved = any(
        _requirement_that_moves(concerned[finding][0], package) in common for finding in deciding
    )

    if is_moved:
        return {
            finding: _fixes_if_moved(fixes, package, common) for finding, fixes in concerned.items()
        }
    return {finding: _fixes_if_held(fixes, package, common) for finding, fixes in concerned.items()}


def _fixes_if_moved(fixes: list[Fix], package: str, agreed: set[str | None]) -> list[Fix]:
    moving = [fix for fix in fixes if _requirement_that_moves(fix, package) in agreed]
    others = (f for f in fixes if not (_requirement_that_moves(f, package) or _holds(f, package)))
    return [*moving, *others]


def _fixes_if_held(fixes: list[Fix], package: str, agreed: set[str | None]) -> list[Fix]:
    kept = [fix for fix in fixes if _requirement_that_moves(fix, package) in (None, *agreed)]
    if wanted := _requirement_that_moves(fixes[0], package):
        apart = f"{_APART}, with `{wanted}`: other packages here differ"
        return [Fix(apart), *kept]
    return kept


def _owner(target: Target, finding: Finding) -> Distribution | None:
    return target.installed.owner(finding.file or "")


def _harmless(target: Target, fix: Fix, broken: Collection[Distribution | None]) -> Fix:
    """Keep each install within what working packages require, or else give advice in its place."""
    for install in installs_of(fix):
        found = list(limits(target, install, broken))
        for user, asked, can_be_met in found:
            if not can_be_met:
                wanted = listing(install.requirements)
                return Fix(f"{_APART}, with {wanted}: {user} here requires `{asked}`")
        names = {
            _project_name(one): project_in(one) for one in install.requirements
        }  # the tool's own
        bounds = (names[_project_name(asked.name)] + str(asked.specifier) for _, asked, _ in found)
        bounded = install._replace(bounds=tuple(dict.fromkeys((*install.bounds, *bounds))))
        fix = with_install_replaced(fix, install, bounded)
    return fix


def _superseded(target: Target, choices: Choices) -> Choices:
    """Put the install that replaces a package before the fixes for that package's old files."""
    writers: dict[str, list[Fix]] = {}
    for first, *_ in choices.values():
        for name in {one.package for one in outcomes(target, first) if one.tool}:
            writers.setdefault(name, []).append(first)
    found: Choices = {}
    for finding, fixes in choices.items():
        owner = _owner(target, finding)
        upgraded = (n for one in installs_of(fixes[0]) if one.upgrades for n in one.requirements)
        names = map(_project_name, (*([owner.name] if owner else ()), *upgraded))
        rivals = (rival for name in names for rival in writers.get(name, ()))
        if winner := next(
            (rival for rival in rivals if _supersedes(target, rival, fixes[0])), None
        ):
            found[finding] = [winner, *fixes]
    return found


def _supersedes(target: Target, writer: Fix, fix: Fix) -> bool:
    """Whether an install of a package leaves no use for another fix of that package."""
    installs, own = installs_of(writer), installs_of(fix)
    if own and all(one.upgrades for one in own):  # a named release is an upgrade too
        named = (one for one in installs if not (one.upgrades or one.restores))
        moved = {project_in(name) for one in named for name in one.requirements}
        is_covered = moved.issuperset(project_in(n) for one in own for n in one.requirements)
        return is_covered and not clash(target, writer, fix)
    if own:  # any other release brings fresh files too
        return all(one.restores for one in own) and not any(one.restores for one in installs)
    # Any install undoes a patch. An add-on's other faults may well go with its release.
    return fix.is_patch or any(install.held for install in installs)


def _consistent(target: Target, choices: Choices) -> Choices:
    """Drop the fixes that clash with another finding's step. Errors choose first."""
    steps: dict[Finding, Fix] = {}
    for finding in sorted(choices, key=lambda one: _SEVERITIES.index(one.severity)):
        clashes = [_clash(target, fix, steps.values()) for fix in choices[finding]]
        free = (fix for fix, name in zip(choices[finding], clashes, strict=True) if not name)
        advice = (
            f"take the other steps, then check again: its fix would undo one, in `{clashes[0]}`"
        )
        steps[finding] = next(free, Fix(advice))

    def is_offered(finding: Finding, fix: Fix) -> bool:
        # A move is left only if every finding offers it, so it stands in for the other steps too.
        is_agreed = any(install.moves for install in installs_of(fix))
        others = [step for other, step in steps.items() if other is not finding]
        return fix is not steps[finding] and (is_agreed or not _clash(target, fix, others))

    return {
        finding: [steps[finding], *(fix for fix in fixes if is_offered(finding, fix))]
        for finding, fixes in choices.items()
    }


def _clash(target: Target, fix: Fix, steps: Collection[Fix]) -> str | None:
    distinct = {step.commands: step for step in steps if step.commands != fix.commands}
    return next(filter(None, (clash(target, fix, step) for step in distinct.values())), None)


def _joined(fix: Fix, alike: list[Install], every: list[Install]) -> Fix:
    """Merge installs into one command, for one solve.

    Those are the installs for one framework's add-ons, or else for findings of one severity: a
    warning's must not be able to make an error's fail.
    """
    for own in installs_of(fix):
        key = own.start, own.held, own.removal
        is_plain = not (own.compiles or own.removal or own.displaces or "-e" in own.start)
        others = every if own.held else alike if is_plain else []
        if peers := [one for one in others if (one.start, one.held, one.removal) == key]:
            wanted = tuple(dict.fromkeys(name for one in peers for name in one.requirements))
            bounds = tuple(dict.fromkeys(bound for one in peers for bound in one.bounds))
            fix = with_install_replaced(fix, own, own._replace(requirements=wanted, bounds=bounds))
    return fix


def _with_fixes(result: Result, fixes: dict[Finding, Fix]) -> Result:
    findings = tuple(replace(one, fix=fixes.get(one)) for one in result.findings)
    # The conclusion is of the changes that were tried, and nobody can try an installation.
    is_untried = any(
        new.fix and old.fix and new.fix.summary != old.fix.summary and any(installs_of(new.fix))
        for old, new in zip(result.findings, findings, strict=True)
    )
    return replace(result, findings=findings, conclusion="" if is_untried else result.conclusion)
