"""Makes one plan of a report's fixes, so that none undoes another."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from symcheck.host.shell import for_this_shell
from symcheck.remedies.ranking import fix_for_owner
from symcheck.remedies.remedy import changes_of
from symcheck.report import Fix
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.report.types import any_of, choices_of
from symcheck.simulation.changes import Install
from symcheck.targets.target import Target
from symcheck.wording import listing

Choices = dict[DetailedFinding, list[Fix]]  # each finding's fixes, best first


def planned(target: Target, results: Sequence[DetailedResult]) -> tuple[DetailedResult, ...]:
    choices = {
        finding: choices_of(fix)
        for result in results
        for finding in result.findings
        if (fix := finding.fix if _is_of_wheel(result) else fix_for_owner(target, finding))
    }
    moves = (install.moves for fixes in choices.values() for install in _installs(*fixes))
    for package in dict.fromkeys(map(_name, filter(None, moves))):
        choices |= _agreed(choices, package)
    choices |= _superseded(target, choices)
    firsts = [install for fixes in choices.values() for install in _installs(fixes[0])]
    fixes = {
        finding: any_of(*map(_pastable, map(_if_forbidden, [_joined(first, firsts), *others])))
        for finding, (first, *others) in choices.items()
    }
    return tuple(_with(result, fixes) for result in results)


def _is_of_wheel(result: DetailedResult) -> bool:
    """It is checked as if installed, but whatever really lies at those paths is not its own."""
    return ".whl/" in f"{result.path}/"


def _installs(*fixes: Fix) -> Iterator[Install]:
    return (one for fix in fixes for one in changes_of(fix) if isinstance(one, Install))


def _name(requirement: str) -> str:
    name = re.split(r"[^\w.-]", requirement)[0]
    return {"pytorch": "torch"}.get(name, name)  # conda's name for it


def _move(fix: Fix, package: str) -> str | None:
    return next((one.moves for one in _installs(fix) if _name(one.moves) == package), None)


def _holds(fix: Fix, package: str) -> bool:
    return any(package in map(_name, one.held) for one in _installs(fix))


def _agreed(choices: Choices, package: str) -> Choices:
    """The package stays, unless an error needs it moved and one release suits every finding."""
    concerned = {
        finding: fixes
        for finding, fixes in choices.items()
        if any(_move(fix, package) or _holds(fix, package) for fix in fixes)
    }
    offers = ({_move(fix, package) for fix in fixes} - {None} for fixes in concerned.values())
    common = set.intersection(*offers)
    deciding = [f for f in concerned if f.severity == "error"] or list(concerned)
    is_moved = any(_move(concerned[finding][0], package) in common for finding in deciding)

    if is_moved:
        return {finding: _moved(fixes, package, common) for finding, fixes in concerned.items()}
    return {finding: _held(fixes, package, common) for finding, fixes in concerned.items()}


def _moved(fixes: list[Fix], package: str, agreed: set[str | None]) -> list[Fix]:
    moving = [fix for fix in fixes if _move(fix, package) in agreed]
    return [*moving, *(fix for fix in fixes if not (_move(fix, package) or _holds(fix, package)))]


def _held(fixes: list[Fix], package: str, agreed: set[str | None]) -> list[Fix]:
    kept = [fix for fix in fixes if _move(fix, package) in (None, *agreed)]
    if wanted := _move(fixes[0], package):
        apart = f"give it an environment of its own, with `{wanted}`: other packages here differ"
        return [Fix(apart), *kept]
    return kept


def _superseded(target: Target, choices: Choices) -> Choices:
    """What else is wrong with an add-on that is to be replaced may well go with it."""
    owners = {finding: target.installed.owner(finding.subject or "") for finding in choices}
    swaps = {
        owners[finding]: first
        for finding, (first, *_) in choices.items()
        if owners[finding] and any(install.held for install in _installs(first))
    }
    return {
        finding: [swap, *fixes]
        for finding, fixes in choices.items()
        if (swap := swaps.get(owners[finding])) and not any(_installs(fixes[0]))
    }


def _joined(fix: Fix, firsts: list[Install]) -> Fix:
    """Add-ons of one framework are installed by one command, which a solver sees as a whole."""
    for own in _installs(fix):
        peers = [
            one for one in firsts if own.held and (one.start, one.held) == (own.start, own.held)
        ]
        wanted = tuple(dict.fromkeys(name for one in peers for name in one.requirements))
        if len(wanted) > len(own.requirements):
            joint = own._replace(requirements=wanted).command
            commands = tuple(joint if line == own.command else line for line in fix.commands)
            fix = replace(fix, commands=commands)
    return fix


def _if_forbidden(fix: Fix) -> Fix:
    wanted = [name for one in _installs(fix) if not one.start for name in one.requirements]
    if not wanted:
        return fix
    how = f"this Python is externally managed, so put {listing(wanted)} in a virtual environment"
    return replace(fix, summary=f"{fix.summary}; {how}")


def _pastable(fix: Fix) -> Fix:
    return replace(fix, commands=tuple(map(for_this_shell, fix.commands)))


def _with(result: DetailedResult, fixes: dict[DetailedFinding, Fix]) -> DetailedResult:
    findings = tuple(replace(one, fix=fixes.get(one)) for one in result.findings)
    # The conclusion is of the changes that were tried, and nobody can try an installation.
    is_untried = any(
        new.fix and old.fix and new.fix.summary != old.fix.summary and any(_installs(new.fix))
        for old, new in zip(result.findings, findings, strict=True)
    )
    return replace(result, findings=findings, conclusion="" if is_untried else result.conclusion)
