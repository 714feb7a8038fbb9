"""Many results in few lines: each fault once, counts of the rest, and then the plan."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.report.text import Line, fix_lines, is_faulty, result_lines, spaced
from symcheck.report.types import Fix
from symcheck.wording import count, listing

_PROGRAMS_LISTED, _NOTES_LISTED = 4, 6
_ABOVE_SITE = r"/.*/(?=(?:site|dist)-packages/)"

Fault = tuple[DetailedResult, DetailedFinding]


def survey(results: Sequence[DetailedResult], ending: list[Line]) -> list[Line]:
    """The results come with the worst first."""
    faults = [(r, f) for r in results for f in r.findings if f.severity != "note"]
    faults.sort(key=lambda fault: fault[1].severity != "error")
    programs = [r for r in results if r.is_program or len(results) == 1]
    headed = programs if len(programs) <= _PROGRAMS_LISTED else []
    blocks = list(_blocks(results, headed, faults))
    counts = [*_notes(results), *_unfollowed(r for r in results if r not in headed)]
    lines = _shortened(spaced([*blocks, counts]), results)
    return spaced([], [*lines, *([[]] if len(lines) > 1 else []), *ending, *_plan(faults)])


def _blocks(
    results: Sequence[DetailedResult], headed: Sequence[DetailedResult], faults: Sequence[Fault]
) -> Iterator[list[Line]]:
    alike: dict[Hashable, list[Fault]] = {}
    for result, finding in faults:
        key = finding.cause, finding.severity, finding.message, finding.symbols, finding.libraries
        alike.setdefault((result.distribution, *key), []).append((result, finding))
    told: dict[DetailedResult, list[DetailedFinding]] = {}
    for (result, finding), *others in alike.values():
        names = [_short(other) for other, _ in others if other is not result]
        more = (
            [f"the same goes for {count(len(names), 'other file')}: {listing(names)}"]
            if names
            else []
        )
        fresh = replace(finding, evidence=(*finding.evidence, *more), fix=None)
        told.setdefault(result, []).append(fresh)
    for result in results:
        disagrees = result.verified and not result.verified.agrees
        is_unexplained = faults and result.loader_error and not (result.is_echo or result.findings)
        if result in told or result in headed or disagrees or is_unexplained:
            plain = replace(result, conclusion="")
            yield list(result_lines(plain, told.get(result, []), verbose=False))


def _notes(results: Sequence[DetailedResult]) -> Iterator[Line]:
    """Such as optional plugins that cannot load."""
    noted: dict[str, list[str]] = {}
    for result in results:
        for finding in result.findings:
            if finding.severity == "note":
                noted.setdefault(finding.cause, []).append(_short(result))
    for cause, names in list(noted.items())[:_NOTES_LISTED]:
        files = f"{count(len(set(names)), 'file')}: {listing(names, 3)}"
        yield [(f"note[{cause}]", "note"), (f" on {files}", "")]
    if noted:
        yield [("a note, as on an optional plugin, is no fault; -v gives each in full", "dim")]


def _unfollowed(results: Iterable[DetailedResult]) -> Iterator[Line]:
    if names := [_short(r) for r in results if r.not_followed and not is_faulty(r)]:
        yield [("not followed", "note"), (f": parts of {listing(names, 3)}, which -v lists", "")]


def _plan(faults: Sequence[Fault]) -> Iterator[Line]:
    """One step serves all the faults that have the same first fix."""
    steps: dict[Hashable, list[tuple[DetailedResult, DetailedFinding, Fix]]] = {}
    for result, finding in faults:
        if fix := finding.fix:
            key = fix.commands or (fix.summary, fix.compile_flags, fix.link_flags, fix.remove_flags)
            steps.setdefault(key, []).append((result, finding, fix))
    yield from ([], [("The plan:", "strong")]) if steps else ()
    for number, served in enumerate(steps.values(), 1):
        files = listing((_short(result) for result, *_ in served), 3)
        causes = ", ".join(dict.fromkeys(finding.cause for _, finding, _ in served))
        yield [(f"{number}. for {files}", "strong"), (f"  ({causes})", "dim")]
        yield from fix_lines(served[0][2], served[0][0].built_with)
    (only, *others) = {result: None for result, _ in faults} or [None]
    if only and only.conclusion and not others:
        yield from ([], [(only.conclusion, "strong")])


def _short(result: DetailedResult) -> str:
    return "/".join((result.path or "log").split("/")[-2:])


def _shortened(lines: list[Line], results: Sequence[DetailedResult]) -> list[Line]:
    """What the installed files' paths start with is said once. Commands are in the plan, whole."""
    starts = Counter(found[0] for r in results if (found := re.match(_ABOVE_SITE, r.path or "")))
    start = max(starts, key=starts.__getitem__, default="/")
    before_site = re.compile(rf"(?<![\w./-]){re.escape(start)}(?=(?:site|dist)-packages)")
    short = [[(before_site.sub("", text), style) for text, style in line] for line in lines]
    return lines if short == lines else [[(f"in {start.rstrip('/')}:", "dim")], [], *short]
