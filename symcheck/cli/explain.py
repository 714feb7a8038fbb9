"""`symcheck explain`."""

import argparse
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO

from symcheck.checks.logs.explain import explain_log
from symcheck.checks.options import Options, imports_from
from symcheck.cli.output import add_output_options, exit_status, print_report
from symcheck.errors import InputError
from symcheck.targets.interpreter import active_python, find_interpreter


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("log", metavar="LOG", nargs="*", help="a file; `-` or none reads standard input")
    add("--text-only", action="store_true", help="look at nothing on this machine")
    add("--python", metavar="PATH", help="for a file that is here (default: the active one)")
    add("--after", metavar="MODULE", action="append", help="imported before that file; repeatable")
    add("--ignore", metavar="CODE", action="append", help="leave out a cause; repeatable")
    add_output_options(parser)


def run(arguments: argparse.Namespace) -> int:
    name, *others = [*arguments.log, *arguments.rest] or ["-"]
    if others:
        raise InputError("give one log at a time; for pasted text, pipe it to `symcheck explain`")
    options = Options(after=imports_from(arguments.after), ignore=tuple(arguments.ignore or ()))
    if not arguments.text_only:
        if arguments.python:  # a mistake in it is reported even if the log names no file
            find_interpreter(arguments.python, os.environ)
        options = options._replace(python=arguments.python or active_python(os.environ))
    try:
        with _open_log(name) as stream:
            report = explain_log(stream, options, text_only=arguments.text_only)
    except OSError as error:
        reason = (error.strerror or "cannot be read").lower()
        hint = "; for pasted text, pipe it to `symcheck explain`" if " " in name else ""
        raise InputError(f"{name[:200]}: {reason}{hint}") from None
    if arguments.format != "text" or arguments.quiet:
        for caveat in report.caveats:
            print(f"symcheck: {caveat}", file=sys.stderr)
    # A project's settings are about its own files, and a log may be anybody's.
    print_report(report, arguments.format, arguments.verbose - arguments.quiet, name)
    return exit_status(report, strict=bool(arguments.strict))


def _open_log(name: str) -> AbstractContextManager[BinaryIO]:
    if name != "-":
        return open(name, "rb")
    if sys.stdin is None:
        raise InputError("there is no standard input to read")
    if sys.stdin.isatty():
        print("symcheck: paste the log, then press Ctrl-D", file=sys.stderr)
    return nullcontext(sys.stdin.buffer)
