"""`symcheck repair`."""

import argparse

from symcheck.checks.repair.patching import repair
from symcheck.cli.options import add_check_options, options_from
from symcheck.cli.output import print_lines
from symcheck.errors import InputError
from symcheck.judging.ignoring import without_causes
from symcheck.output.report_text import report_lines
from symcheck.output.text import Line
from symcheck.report.report import Report
from symcheck.settings import read_settings
from symcheck.wording import printable, shell_path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "symcheck repair TARGET (-o OUT | --in-place) [OPTION...]"
    add = parser.add_argument
    add("targets", metavar="TARGET", nargs="*", help="a shared object or a wheel")
    add("-o", "--output", metavar="OUT", help="the file to write, or a folder for it")
    add("--in-place", action="store_true", help="replace it with a new file")
    add("-v", "--verbose", action="store_true", help="list every symbol")
    add("-q", "--quiet", action="store_true", help="print only errors")
    add_check_options(parser)


def run(arguments: argparse.Namespace) -> int:
    targets = [*arguments.targets, *arguments.rest]
    if len(targets) != 1 or bool(arguments.output) == arguments.in_place:
        raise InputError("give one file or wheel, and either `-o OUT` or `--in-place`")
    if arguments.sysroot or arguments.verify:
        raise InputError("--sysroot and --verify are for `check`, not for `repair`")
    options, settings = options_from(arguments), read_settings()

    def without_ignored(report: Report) -> Report:
        return settings.apply(without_causes(report, options.ignore))

    done = repair(targets[0], arguments.output or None, options, without_ignored)
    lines = report_lines(done.report, arguments.verbose - arguments.quiet)
    if not done.report.ok:
        remarks = [("note", f"that is even if {change}") for change in done.changes]
        remarks += [
            ("help", f"first run `symcheck repair --in-place {shell_path(file)}`")
            for file in done.other_files
        ]
        remarks.append(("error", "nothing was written: patching does not fix all of this"))
    elif arguments.quiet:
        remarks = []
    else:
        remarks = [("change", change) for change in done.changes] or [("note", "nothing to patch")]
    print_lines([*lines, *(_labelled_line(*remark) for remark in remarks)])
    return int(not done.report.ok)


def _labelled_line(label: str, text: str) -> Line:
    return [(label, "help" if label == "change" else label), (f": {printable(text)}", "")]
