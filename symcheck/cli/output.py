"""Prints a report in the format asked for, and gives the exit status."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from symcheck.cli import complain
from symcheck.host.paths import with_native_paths
from symcheck.output.report_text import report_lines
from symcheck.output.terminal import paint, wants_colour
from symcheck.output.text import Line
from symcheck.report.report import Report
from symcheck.settings import is_failure, read_settings
from symcheck.wording import listing

if TYPE_CHECKING:
    from symcheck.output.progress import ProgressBar

FORMATS = ("text", "json", "sarif", "github")


def add_output_options(parser: argparse.ArgumentParser, formats: Sequence[str] = FORMATS) -> None:
    add = parser.add_argument
    add("--format", choices=formats, default=formats[0])
    add("--strict", action=argparse.BooleanOptionalAction, help="fail on warnings too")
    add("-v", "--verbose", action="store_true", help="list every symbol, and the search trail")
    add("-q", "--quiet", action="store_true", help="print only errors")


def add_verdict_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--require-verdict",
        action=argparse.BooleanOptionalAction,
        help="fail if a file or wheel is `unknown`",
    )


@contextmanager
def progress_bar(*, quiet: bool) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a function that shows progress on a terminal, or None if there is none."""
    bars: list[ProgressBar] = []

    def show(done: int, total: int) -> None:
        from symcheck.output.progress import ProgressBar

        if not bars:
            bars.append(ProgressBar())
        bars[0].show(done, total)

    try:
        yield show if sys.stderr.isatty() and not quiet else None
    finally:
        for bar in bars:
            bar.close()


def print_lines(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    text = paint(lines, colour=wants_colour(stream))
    if os.environ.get("GITHUB_ACTIONS"):
        from symcheck.output.github import defused

        text = defused(text)
    stream.write(with_native_paths(text))


def print_json(content: object) -> None:
    import json

    print(with_native_paths(json.dumps(content, indent=2)))


def finish(report: Report, arguments: argparse.Namespace) -> int:
    settings = read_settings()
    report = settings.apply(report)
    for message in report.input_errors:
        complain(message)
    if report.results or not report.input_errors or arguments.format in ("sarif", "github"):
        print_report(report, arguments.format, arguments.verbose - arguments.quiet)
    if arguments.format != "text" and not arguments.quiet:
        for caveat in report.caveats:
            print(f"symcheck: {caveat}", file=sys.stderr)
    flag = arguments.require_verdict
    is_required = settings.require_verdict if flag is None else flag
    unknown = settings.without_verdict(report) if is_required else []
    if unknown:
        sys.stdout.flush()  # so that this comes last in a log of both streams
        complain(
            f"a verdict is required, and there is none for {listing(str(r.path) for r in unknown)}"
        )
    return exit_status(report, strict=arguments.strict) or int(bool(unknown))


def exit_status(report: Report, *, strict: bool | None) -> int:
    """Return 2 for an input error, 1 for a failure, else 0. The settings supply `strict`."""
    if report.input_errors:
        return 2
    return int(is_failure(report, strict=read_settings().strict if strict is None else strict))


def print_report(report: Report, form: str, verbosity: int, log: str = "-") -> None:
    """Print the report in a format. `log` is the location for a result that has no file."""
    if form == "json":
        print_json(report.to_dict())
    elif form == "sarif":
        from symcheck.output.sarif import sarif

        print_json(sarif(report, log))
    elif form == "github":
        from symcheck.output.github import workflow_commands

        for line in workflow_commands(report, verbosity):
            print(with_native_paths(line))
    else:
        print_lines(report_lines(report, verbosity))
