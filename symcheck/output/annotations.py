"""Findings one at a time, each with the file to pin it on, as CI services want them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from symcheck.host import disk
from symcheck.output.report_text import report_lines
from symcheck.output.text import plain_text
from symcheck.report.report import Report
from symcheck.report.types import Finding, Result


class Annotation(NamedTuple):
    result: Result
    finding: Finding
    file: str | None  # relative, if it is under the working directory
    member: str  # its place inside that file, if that is a wheel
    text: str  # printable, apart from its line ends


def annotations(report: Report, verbosity: int = 0) -> Iterator[Annotation]:
    for result in report.results:
        path, member = result.subject.wheel or result.path, result.subject.member
        file = relative_if_inside(path) if path else None
        for finding in result.findings:
            if verbosity >= 0 or finding.severity == "error":
                alone = replace(result, findings=(finding,), verified=None, conclusion="", trail=())
                lines = report_lines(replace(report, results=(alone,), caveats=()), verbosity)
                # The finding comes first, since lists show only the first line.
                gap = lines.index([])
                ordered = [lines[gap + 1][1:], *lines[gap + 2 :], *lines[:gap]]
                text = plain_text(ordered)
                yield Annotation(result, finding, file, member, text.removeprefix(": "))


def relative_if_inside(path: str) -> str:
    """Return the path relative to the working directory if it lies under it, else absolute."""
    return disk.abspath(path).removeprefix(f"{disk.getcwd().rstrip('/')}/")
