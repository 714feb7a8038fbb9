"""`symcheck fix`. Only the command goes to standard output, so that it can be piped to a shell."""

import argparse
import sys

from symcheck.checks.compiling.fix import correct
from symcheck.cli.options import add_check_options, options_from
from symcheck.cli.output import print_lines
from symcheck.errors import InputError
from symcheck.output.report_text import report_lines
from symcheck.output.text import Line
from symcheck.wording import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "symcheck fix [TARGET] [OPTION...] -- COMMAND..."
    parser.add_argument(
        "target", metavar="TARGET", nargs="?", help="default: the command's -o file"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="list every symbol")
    parser.add_argument("-q", "--quiet", action="store_true", help="list only the changes")
    add_check_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.rest:
        raise InputError("give the compiler command after `--`")
    correction = correct(arguments.target, arguments.rest, options_from(arguments))
    lines: list[Line] = (
        [] if arguments.quiet else [*report_lines(correction.report, arguments.verbose), []]
    )
    changes = correction.changes or ("nothing in this command needs to change",)
    lines += [[("change", "help"), (f": {change}", "")] for change in changes]
    lines += [
        [("warning", "warning"), (f": {printable(text)}", "")] for text in correction.warnings
    ]
    print_lines(lines, sys.stderr)
    print(correction.shell)
    return int(not correction.is_enough)
