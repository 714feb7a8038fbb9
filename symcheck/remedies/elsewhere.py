"""Rewrites fixes for packages that are checked as if installed, but are not installed here.

A command for this environment, or for a path inside an archive, would fix nothing.
"""

from collections.abc import Iterable
from dataclasses import replace

from symcheck.remedies.remedy import installs_of, without_hints
from symcheck.report.types import Fix, Result, any_of, choices_of
from symcheck.wording import listing


def for_bundle(results: Iterable[Result], place: str, archive: str = "") -> list[Result]:
    """Return the results with each install as advice to change `place`, such as a list of pins.

    `archive` is the path of what only seems to be a folder.
    """

    def rewritten(fix: Fix) -> Fix:
        choices = dict.fromkeys(as_advice(one, place, archive) for one in choices_of(fix))
        return any_of(*choices)

    return [
        replace(r, findings=tuple(replace(f, fix=f.fix and rewritten(f.fix)) for f in r.findings))
        for r in results
    ]


def as_advice(fix: Fix, place: str, archive: str) -> Fix:
    """Return one way out, without the commands that would act on the wrong files."""
    installs, summary = installs_of(fix), without_hints(fix.summary)
    is_inside = archive and any(archive in command for command in fix.commands)
    if not is_inside and all("--target" in one.start for one in installs):
        return fix
    wanted = [name for one in installs if not one.restores for name in one.requirements]
    if installs and ("--target" in installs[0].start or not wanted):
        summary += ", and pack it anew"
    elif installs and installs[0].upgrades:
        summary += f": ask for a later {listing(wanted)} in {place}"
    elif installs:
        summary += f": put {listing(wanted)} in {place}"
    return replace(fix, summary=summary, commands=(), changes=(), is_patch=False)
