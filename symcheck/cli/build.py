"""`symcheck build`. Standard output has the report alone: the build's goes to standard error."""

import argparse
import sys
from collections.abc import Iterator

from symcheck.checks.builds.runs import watch_build, with_commands
from symcheck.cli.options import add_check_options, options_from
from symcheck.cli.output import add_output_options, exit_status, print_lines, print_report
from symcheck.errors import InputError
from symcheck.output.report_text import report_lines
from symcheck.output.text import Line
from symcheck.remedies.build_files import Diff
from symcheck.settings import read_settings
from symcheck.wording import count, printable

_COMMANDS_SHOWN = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "symcheck build [--fix] [OPTION...] -- COMMAND..."
    add = parser.add_argument
    add("misplaced", nargs="*", help=argparse.SUPPRESS)
    add(
        "--fix",
        action="store_true",
        help="correct the compiler calls until the outputs load; may run the whole build again",
    )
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
        print_lines(report_lines(report, verbosity) if report.results else ())
        print_lines(_corrected_commands(watched.commands, verbosity))
        _print_diff(watched.diff)
    else:
        print_report(with_commands(report, watched.commands), arguments.format, verbosity)
    is_unsure = arguments.fix and any(result.verdict == "unknown" for result in report.results)
    return int(watched.has_failed or is_unsure) or exit_status(report, strict=arguments.strict)


def _say(text: str) -> None:
    print(f"symcheck: {printable(text)}", file=sys.stderr, flush=True)


def _corrected_commands(commands: list[str], verbosity: int) -> Iterator[Line]:
    if commands:
        shown = commands if verbosity > 0 else commands[-_COMMANDS_SHOWN:]
        part = (
            f" (the last {len(shown)} of {len(commands)}; -v lists all)"
            if shown != commands
            else ""
        )
        yield from ([], [(f"The corrected commands{part}:", "strong")])
        yield from ([(f"    {printable(command)}", "code")] for command in shown)


def _print_diff(diff: Diff) -> None:
    """Print the files' own bytes for `patch`, or on a terminal escapes for all but tabs."""
    if not diff.lines:
        return
    tool = "patch -p0 -d /" if diff.is_from_root else "patch -p0"
    part = f", except for {count(diff.lacking, 'command')} whose line was not found"
    print_lines(
        [[], [(f"The same as a diff, for `{tool}`{part if diff.lacking else ''}:", "strong")]]
    )
    lines = diff.lines
    if sys.stdout.isatty():
        lines = ["\t".join(map(printable, line.removesuffix("\r").split("\t"))) for line in lines]
    elif reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8", errors="surrogateescape")
    print_lines([(line, "")] for line in lines)
