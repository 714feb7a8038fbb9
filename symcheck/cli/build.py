"""`symcheck build`. Standard output has the report alone: the build's goes to standard error."""

import argparse
import sys
from collections.abc import Iterator

from symcheck.checks.watched.runs import Watched, watch_build, with_commands
from symcheck.cli.options import add_check_options, options_from
from symcheck.cli.output import add_output_options, exit_status, print_lines, print_report
from symcheck.errors import InputError
from symcheck.report.text import Line
from symcheck.settings import read_settings
from symcheck.wording import count, printable

_COMMANDS_SHOWN = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "symcheck build [--fix] [OPTION...] -- COMMAND..."
    add = parser.add_argument
    add("misplaced", nargs="*", help=argparse.SUPPRESS)
    add("--fix", action="store_true", help="correct the compiler calls until the outputs load")
    add_check_options(parser)
    add_output_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.misplaced or not arguments.rest:
        raise InputError("give the build's command after `--`, as in `symcheck build -- make`")
    if arguments.sysroot or arguments.wheels or arguments.exclude:
        raise InputError("--sysroot, --with and --exclude do not go with `build`")
    settings, verbosity = read_settings(), arguments.verbose - arguments.quiet
    watched = watch_build(arguments.rest, options_from(arguments), fix=arguments.fix, announce=_say)
    report = settings.apply(watched.report)
    for warning in watched.warnings:
        _say(warning)
    if arguments.format == "text":
        print_lines(
            [
                *(report.lines(verbosity) if report.results else ()),
                *_corrections(watched, verbosity),
            ]
        )
    else:
        print_report(with_commands(report, watched.commands), arguments.format, verbosity)
    is_unsure = arguments.fix and any(result.verdict == "unknown" for result in report.results)
    return int(watched.has_failed or is_unsure) or exit_status(report, strict=arguments.strict)


def _say(text: str) -> None:
    print(f"symcheck: {printable(text)}", file=sys.stderr, flush=True)


def _corrections(watched: Watched, verbosity: int) -> Iterator[Line]:
    commands, (lines, lacking) = watched.commands, watched.diff
    if commands:
        shown = commands if verbosity > 0 else commands[-_COMMANDS_SHOWN:]
        part = (
            f" (the last {len(shown)} of {len(commands)}; -v lists all)"
            if shown != commands
            else ""
        )
        yield from ([], [(f"The corrected commands{part}:", "strong")])
        yield from ([(f"    {printable(command)}", "code")] for command in shown)
    if lines:
        part = (
            f", except for {count(lacking, 'command')} whose line was not found" if lacking else ""
        )
        yield from ([], [(f"The same as a diff, for `patch -p0`{part}:", "strong")])
        # A Makefile needs its tabs.
        yield from ([("\t".join(map(printable, line.split("\t"))), "")] for line in lines)
