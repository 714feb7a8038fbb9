"""Leaves out the findings that a project has chosen to live with."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from symcheck.host import disk
from symcheck.report.report import Report
from symcheck.report.types import Finding, Result, Symbol
from symcheck.wording import count


class Ignore(NamedTuple):
    """A rule for findings to ignore. Every part that is given has to match."""

    cause: str | None = None
    path: str | None = None
    symbol: str | None = None


def without_ignored(report: Report, rules: Sequence[Ignore], project: str = "/") -> Report:
    """Drop the findings that the rules match. The verdicts stay: such a file still fails."""
    results = (_result_without(result, rules, project) for result in report.results)
    return replace(report, results=tuple(results)) if rules else report


def without_causes(report: Report, codes: Iterable[str]) -> Report:
    """Drop the findings of these causes, as `--ignore` does."""
    return without_ignored(report, [*map(Ignore, codes)])


def is_wholly_ignored(result: Result, rules: Sequence[Ignore], project: str) -> bool:
    paths = (rule.path for rule in rules if rule.path and rule == Ignore(path=rule.path))
    return any(_is_at(result.path, path, project) for path in paths)


def _result_without(result: Result, rules: Sequence[Ignore], project: str) -> Result:
    rules = [r for r in rules if r.path is None or _is_at(result.path, r.path, project)]
    kept = tuple(filter(None, (_finding_without(finding, rules) for finding in result.findings)))
    if kept == result.findings:
        return result
    dropped = len(result.findings) - len(kept)
    remark = f"{count(dropped, 'finding')} ignored" if dropped else "some symbols ignored"
    remark = "; ".join(filter(None, (result.remark, remark)))
    return replace(result, findings=kept, remark=remark, conclusion="")


def _finding_without(finding: Finding, rules: Sequence[Ignore]) -> Finding | None:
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
    """Whether the path matches a pattern. A relative pattern matches at any depth."""
    if path is None:
        return False
    absolute, pattern = disk.abspath(path), posixpath.normpath(pattern)
    if posixpath.isabs(pattern):
        return _matches(f"{absolute}/", f"{pattern}/*")
    inside = absolute.removeprefix(f"{project.rstrip('/')}/")
    return _matches(f"/{inside}/", f"*/{pattern}/*")


def _matches(text: str, pattern: str) -> bool:
    """Match a pattern with only `*` and `?` as wildcards, since C++ names have brackets."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))
