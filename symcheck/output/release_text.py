"""Many wheels as one table, with a fault that several share reported once."""

import posixpath
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from symcheck.causes import regression
from symcheck.output.layout import SCREEN, layout
from symcheck.output.text import Line, Span, is_faulty
from symcheck.report.inventory import Inventory
from symcheck.report.types import Finding, Result
from symcheck.wording import count, printable, same_for, size_in_words

_HEADINGS = ("verdict", "lowest tag", "bundles", "faults")
_VERDICTS = {
    "loads": ("loads", "good"),
    "fails": ("will not load", "error"),
    "crashes": ("will crash", "error"),
    "unknown": ("cannot tell", "warning"),
}
_DOUBTS_LISTED = 5
_BROKEN_PROMISE = ("breaks a promise", "error")
# What differs between the tellings of one fault: tags, modules' suffixes and vendored hashes.
_OF_ONE_BUILD = re.compile(
    r"\b(?:many|musl)?linux(?:\d+)?_\w+|\b[cp]p\d+[a-z]*(?:-\w+)?\b|\bCPython \d+\.\d+t?"
    r"|\.(?:cpython-|abi3|pypy|graalpy)[\w-]*(?=\.so)|-[0-9a-f]{8}\b"
)


def release_layout(
    results: Sequence[Result], inventories: Sequence[Inventory], verbosity: int
) -> list[Line]:
    """Return the findings and the table. At verbosity 0, a long table omits wheels that load."""
    wheels = {inventory.path: list[Result]() for inventory in inventories}
    others: list[Result] = []
    for result in results:
        wheels.get(result.subject.wheel, others).append(result)
    labels = _labels(inventories)
    inside = [result for own in wheels.values() for result in own]
    told = inside if verbosity > 0 else _reported_once(wheels, labels)

    def lines(told: Sequence[Result], listed: Sequence[Inventory], room: int) -> list[Line]:
        blocks = [
            layout(others, None, verbosity, room) if others else [],
            layout(told, (), verbosity),
        ]
        if verbosity >= 0:
            for title in dict.fromkeys(map(_title, listed)):
                rows = (
                    _row(labels[i.path], i, wheels[i.path]) for i in listed if _title(i) == title
                )
                blocks.append(_table([[[(text, "strong")] for text in (title, *_HEADINGS)], *rows]))
            left = count(len(inventories) - len(listed), "more wheel")
            blocks.append([] if room else [[(f"-v lists {left}, and gives any notes", "dim")]])
            blocks[-1].append(_summary(wheels))
        return [line for block in blocks if block for line in ([], *block)][1:]

    whole = lines(told, inventories, SCREEN)
    if verbosity or len(whole) < SCREEN:
        return whole
    faulty = {path for path, own in wheels.items() if any(map(is_faulty, own))}
    doubtful = [p for p, own in wheels.items() if p not in faulty and _verdict(p, own)[1] != "good"]
    shown = faulty.union(doubtful[:_DOUBTS_LISTED])
    return lines([*filter(is_faulty, told)], [i for i in inventories if i.path in shown], 0)


def _title(inventory: Inventory) -> str:
    return f"{inventory.name} {inventory.version}"


def _labels(inventories: Sequence[Inventory]) -> dict[str, str]:
    """Return a short label for each wheel: its tags, or its path if those are not unique."""

    def short(inventory: Inventory) -> str:
        pythons, _, platforms = str(inventory.tags).rpartition("-")
        numbered = re.findall(r"((?:many|musl)linux_(\d{1,4})_(\d{1,4})_\w+)", platforms)
        oldest = min(numbered, key=lambda tag: (int(tag[1]), int(tag[2])), default=[platforms])
        return f"{pythons}-{oldest[0]}"

    uses = Counter((_title(one), short(one)) for one in inventories)
    return {i.path: short(i) if uses[_title(i), short(i)] == 1 else i.path for i in inventories}


def _reported_once(
    wheels: Mapping[str, Sequence[Result]], labels: Mapping[str, str]
) -> list[Result]:
    """Return the results that have findings, with a shared fault on the first wheel alone."""
    sharing: dict[Hashable, list[str]] = {}
    for wheel, results in wheels.items():
        for key in {_key(wheel, r, finding) for r in results for finding in r.findings}:
            sharing.setdefault(key, []).append(wheel)

    def kept(wheel: str, result: Result) -> Iterator[Finding]:
        for finding in result.findings:
            first, *rest = sharing[_key(wheel, result, finding)]
            if wheel == first and rest:
                note = same_for([labels[other] for other in rest], "wheel", 3)
                yield replace(finding, evidence=(*finding.evidence, note), also_in_note=note)
            elif wheel == first:
                yield finding

    told = (
        replace(r, findings=tuple(kept(w, r))) for w, results in wheels.items() for r in results
    )
    return [r for r in told if r.findings or (r.verified and not r.verified.agrees)]


def _key(wheel: str, result: Result, finding: Finding) -> Hashable:
    """Return a key that is the same for one fault in different builds of a release."""
    notes = () if finding.symbols or regression.CAUSE.made(finding) else finding.evidence
    texts = (result.path or "", finding.message, finding.fix.summary if finding.fix else "", *notes)
    names = (wheel, posixpath.basename(wheel))
    general = (_OF_ONE_BUILD.sub("", t.replace(names[0], "").replace(names[1], "")) for t in texts)
    symbols = frozenset(finding.symbols)
    return result.distribution, finding.cause, finding.severity, symbols, *general


def _row(label: str, inventory: Inventory, results: Sequence[Result]) -> list[Line]:
    faults = {(f.severity, f.cause): None for result in results for f in result.findings}
    listed: Line = []
    for severity, cause in sorted(
        faults, key=lambda fault: (fault[0] != "error", fault[0] == "note")
    ):
        listed += [(" ", ""), (f"{severity}[{cause}]", severity)]
    size = sum(inventory.bundled.values())
    lowest = (inventory.lowest_tag or "-").removesuffix(f"_{inventory.architecture}")
    cells = (
        (label, ""),
        _verdict(inventory.path, results),
        (lowest, ""),
        (size_in_words(size) if size else "-", ""),
    )
    return [*([cell] for cell in cells), listed[1:]]


def _verdict(wheel: str, results: Sequence[Result]) -> Span:
    verdict = next((result.verdict for result in results if result.path == wheel), "unknown")
    has_error = any(f.severity == "error" for result in results for f in result.findings)
    return _BROKEN_PROMISE if has_error and verdict in ("loads", "unknown") else _VERDICTS[verdict]


def _table(rows: Sequence[Sequence[Line]]) -> list[Line]:
    rows = [[[(printable(text), style) for text, style in cell] for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        line: Line = []
        for cell, width in zip(filter(None, row), widths, strict=False):
            line += [*cell, (" " * (width - _width(cell) + 2), "")]
        lines.append(line[:-1])
    return lines


def _width(cell: Line) -> int:
    return sum(len(text) for text, _ in cell)


def _summary(wheels: Mapping[str, Sequence[Result]]) -> Line:
    verdicts = Counter(_verdict(wheel, results)[0] for wheel, results in wheels.items())
    tally = ", ".join(f"{verdict}: {number:,}" for verdict, number in verdicts.most_common())
    severities = Counter(f.severity for own in wheels.values() for r in own for f in r.findings)
    found = ", ".join(count(severities[kind], kind) for kind in sorted(severities))
    style = "error" if severities["error"] else "good"
    return [(f"{count(len(wheels), 'wheel')} ({tally}); ", ""), (found or "no faults", style)]
