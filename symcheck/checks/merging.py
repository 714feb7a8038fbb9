"""One broken dependency is one finding, however many files it stops."""

import posixpath
from collections.abc import Hashable, Iterable
from dataclasses import replace

from symcheck.host.files import FileTree
from symcheck.report.details import DetailedFinding, DetailedResult


def merged(tree: FileTree, results: Iterable[DetailedResult]) -> list[DetailedResult]:
    """The first file to meet a fault keeps the finding. The others keep only their verdicts."""
    listed = list(results)
    firsts: dict[Hashable, tuple[int, DetailedFinding]] = {}
    repeats: dict[tuple[int, DetailedFinding], list[tuple[DetailedResult, DetailedFinding]]] = {}
    for number, result in enumerate(listed):
        for finding in result.findings:
            keys = _keys(tree, result, finding)
            earlier = (firsts[key] for key in keys if key in firsts and firsts[key][0] < number)
            first = next(earlier, (number, finding))
            for key in keys:
                firsts.setdefault(key, first)
            repeats.setdefault(first, []).append((result, finding))
    kept: dict[int, list[DetailedFinding]] = {}
    for (number, finding), group in repeats.items():
        kept.setdefault(number, []).append(_summed(finding, group))
    leaders = {id(result): group[0][0] for group in repeats.values() for result, _ in group[1:]}
    return [
        _with(result, tuple(kept.get(number, ())), leaders.get(id(result)))
        for number, result in enumerate(listed)
    ]


def _keys(tree: FileTree, result: DetailedResult, finding: DetailedFinding) -> list[Hashable]:
    """Two findings are one if they have a key in common."""
    kind = finding.cause, finding.severity
    if finding.cause == "library-not-found" and finding.libraries and finding.severity != "warning":
        return [(*kind, frozenset(finding.libraries), finding.fix)]
    subject = tree.real_path(finding.subject or result.path or "")
    in_one_file = (*kind, subject, finding.symbols, finding.libraries)
    # Where the remedy is to install something, which symbols each file wants does not matter.
    fix = finding.fix
    is_supply = finding.libraries or (fix and fix.commands and not fix.link_flags)
    in_one_wording = (*kind, finding.message, fix, () if is_supply else finding.symbols)
    return [in_one_file, in_one_wording] if is_supply or finding.symbols else [in_one_file]


def _summed(
    finding: DetailedFinding, group: list[tuple[DetailedResult, DetailedFinding]]
) -> DetailedFinding:
    if len(group) == 1:
        return finding
    symbols = dict.fromkeys(symbol for _, one in group for symbol in one.symbols)
    others = [result.path or "" for result, _ in group[1:]]
    return replace(finding, symbols=tuple(symbols)).shared_with(others)


def _with(
    result: DetailedResult, findings: tuple[DetailedFinding, ...], leader: DetailedResult | None
) -> DetailedResult:
    if leader is None:
        return replace(result, findings=findings)
    remark = f"see {posixpath.basename(leader.path or '')}"
    remarks = f"{result.remark}; also {remark}" if findings else remark
    return replace(result, findings=findings, remark=remarks, conclusion="", is_echo=True)
