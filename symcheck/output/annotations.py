"""Findings one at a time, each with the file to pin it on, as CI services want them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from symcheck.host import disk
from symcheck.report import Report
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.report.report import detailed_report
from symcheck.report.text import plain_text


class Annotation(NamedTuple):
    result: DetailedResult
    finding: DetailedFinding
    file: str | None  # relative, if it is under the working directory
    member: str  # its place inside that file, if that is a wheel
    text: str  # printable, apart from its line ends


def annotations(plain: Report, verbosity: int = 0) -> Iterator[Annotation]:
    report = detailed_report(plain)
    for result in report.results:
        file, member = place_of(result.path) if result.path else (None, "")
        for finding in result.findings:
            if verbosity >= 0 or finding.severity == "error":
                alone = replace(result, findings=(finding,), verified=None, conclusion="", trail=())
                lines = replace(report, results=(alone,), caveats=()).lines(verbosity)
                # The finding comes first, since lists show only the first line.
                gap = lines.index([])
                ordered = [lines[gap + 1][1:], *lines[gap + 2 :], *lines[:gap]]
                text = plain_text(ordered)
                yield Annotation(result, finding, file, member, text.removeprefix(": "))


def place_of(path: str) -> tuple[str, str]:
    wheel, suffix, member = path.partition(".whl/")
    if not suffix or disk.isdir(f"{wheel}.whl"):
        file, member = path, ""
    else:
        file = f"{wheel}.whl"
    return disk.abspath(file).removeprefix(f"{disk.getcwd().rstrip('/')}/"), member
