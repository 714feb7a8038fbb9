"""Prints a report in the format asked for, and gives the exit status."""

import argparse
import sys
from collections.abc import Iterable
from typing import TextIO

from symcheck.cli import complain
from symcheck.render.terminal import paint, wants_colour
from symcheck.report import Report
from symcheck.report.text import Line, layout


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", choices=("text", "json"), default="text")
    add("--strict", action="store_true", help="fail on warnings too")
    add("-v", "--verbose", action="store_true", help="list every symbol, and the search trail")
    add("-q", "--quiet", action="store_true", help="print only errors")


def print_lines(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    stream.write(paint(lines, colour=wants_colour(stream)))


def print_json(content: object) -> None:
    import json

    print(json.dumps(content, indent=2))


def finish(report: Report, arguments: argparse.Namespace) -> int:
    for message in report.input_errors:
        complain(message)
    if report.results or not report.input_errors:
        if arguments.format == "json":
            print_json(report.to_dict())
        else:
            print_lines(layout(report, arguments.verbose - arguments.quiet))
    return exit_status(report, strict=arguments.strict)


def exit_status(report: Report, *, strict: bool) -> int:
    if report.input_errors:
        return 2
    warned = any(finding.severity == "warning" for finding in report.findings)
    return int(not report.ok or (strict and warned))
