"""Leaves out the findings that a project has chosen to live with."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from symcheck.checks.excuses.excuse import Excuse, excused
from symcheck.host import disk
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.report.report import DetailedReport
from symcheck.report.types import Symbol
from symcheck.wording import count


class Ignore(NamedTuple):
    """Every part that is given has to match."""

    cause: str | None = None
    path: str | None = None
    symbol: str | None = None


def without_ignored(
    report: DetailedReport, rules: Sequence[Ignore], project: str = "/"
) -> DetailedReport:
    """The verdicts stay: a file whose fault is ignored still does not load."""
    results = (excused(result, _excuse(result, rules, project)) for result in report.results)
    return replace(report, results=tuple(results)) if rules else report


def is_wholly_ignored(result: DetailedResult, rules: Sequence[Ignore], project: str) -> bool:
    paths = (rule.path for rule in rules if rule.path and rule == Ignore(path=rule.path))
    return any(_is_at(result.path, path, project) for path in paths)


def _excuse(result: DetailedResult, rules: Sequence[Ignore], project: str) -> Excuse | None:
    rules = [r for r in rules if r.path is None or _is_at(result.path, r.path, project)]
    replaced = {f: left for f in result.findings if (left := _remainder(f, rules)) is not f}
    dropped = sum(replaced.get(finding, finding) is None for finding in result.findings)
    remark = f"{count(dropped, 'finding')} ignored" if dropped else "some symbols ignored"
    return Excuse(replaced, remark=remark) if replaced else None


def _remainder(finding: DetailedFinding, rules: Sequence[Ignore]) -> DetailedFinding | None:
    patterns = [rule.symbol for rule in rules if rule.cause in (None, finding.cause)]
    if None in patterns:
        return None
    left = tuple(s for s in finding.symbols if not any(_is_named(s, p) for p in patterns if p))
    if left == finding.symbols:
        return finding
    # A library that is missing stops the load, whichever of its symbols are wanted.
    return replace(finding, symbols=left) if left or finding.libraries else None


def _is_named(symbol: Symbol, pattern: str) -> bool:
    from symcheck.symbols import readable

    return any(_matches(text, pattern) for text in (*symbol, readable(symbol.name)))


def _is_at(path: str | None, pattern: str, project: str) -> bool:
    """A relative pattern fits at any depth, so one serves a checkout, a build and a wheel."""
    if path is None:
        return False
    absolute, pattern = disk.abspath(path), posixpath.normpath(pattern)
    if posixpath.isabs(pattern):
        return _matches(f"{absolute}/", f"{pattern}/*")
    inside = absolute.removeprefix(f"{project.rstrip('/')}/")
    return _matches(f"/{inside}/", f"*/{pattern}/*")


def _matches(text: str, pattern: str) -> bool:
    """Only `*` and `?` are wildcards: C++ names are full of brackets."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))
