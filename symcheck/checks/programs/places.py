"""Describes the places in a program, and what could not be followed in it."""

import posixpath
from collections.abc import Iterable
from itertools import groupby

from symcheck.programs.history import Event, Fate, History
from symcheck.programs.steps import FindModule, Gap, LookUp, OpenLibrary, Site
from symcheck.targets.target import Target
from symcheck.wording import count

_ENDS_SHOWN, _VARIANTS_SHOWN = 3, 6


def subject_of(event: Event) -> str:
    """A module's dotted name, or a library's file name."""
    step = event.step.library if isinstance(event.step, LookUp) else event.step
    if isinstance(step, OpenLibrary) and step.module:
        return step.module
    return step.name if isinstance(step, FindModule) else posixpath.basename(step.name)


def site_text(target: Target, site: Site) -> str:
    """Return `path:line`, relative to the working directory or to the import folder."""
    roots = [root for root in target.import_path.folders if site.path.startswith(f"{root}/")]
    root = max((*roots, target.tree.cwd), key=lambda one: site.path.startswith(one) and len(one))
    path = posixpath.normpath(site.path).removeprefix(f"{root.rstrip('/')}/")
    return f"{path}:cell {site.cell}:{site.line}" if site.cell else f"{path}:{site.line}"


def chain_note(target: Target, event: Event, subject: str) -> str:
    innermost = [[*sites][-1] for _, sites in groupby(event.context.chain, lambda site: site.path)]
    # The code of `python -c`, or that a check makes up, is no place that the user could open.
    links = [site_text(target, site) for site in innermost if site.path != "<string>"]
    if len(links) > 2 * _ENDS_SHOWN + 1:
        links[_ENDS_SHOWN:-_ENDS_SHOWN] = ["..."]
    return f"it is reached by {' -> '.join((*links, subject))}" if links else ""


def variants_note(chosen: Event, tried: Iterable[Event]) -> str:
    others = (one for one in tried if one is not chosen and not isinstance(one.step, LookUp))
    errors = list(dict.fromkeys(f"{subject_of(one)}: {one.error}" for one in others))
    if len(errors) > _VARIANTS_SHOWN:
        errors[_VARIANTS_SHOWN - 1 :] = [f"and {len(errors) - _VARIANTS_SHOWN + 1} more"]
    title = f"it also tries {count(len(errors), 'other way')}, in vain"
    return "\n".join((title, *errors)) if errors else ""


def not_followed(target: Target, history: History) -> tuple[str, ...]:
    """Return a line for each gap: those that affect the verdict first, then the user's own."""
    possible = (e for e in history.events if e.fate is Fate.POSSIBLE and e.context.chain)
    unreached = (
        Gap(e.context.chain[-1], f"if this is reached, it fails: {e.error}", bool(e.load))
        for e in possible
        if e.load or e.context.is_own
    )

    def rank(gap: Gap) -> tuple[bool, bool]:
        return not gap.is_decisive, not gap.site or "-packages/" in gap.site.path

    gaps = sorted((*unreached, *history.gaps), key=rank)
    lines = (f"{site_text(target, g.site)}: {g.reason}" if g.site else g.reason for g in gaps)
    return tuple(dict.fromkeys(lines))
