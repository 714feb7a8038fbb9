"""`symcheck which`."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import groupby

from symcheck.checks.which import Whereabouts, which
from symcheck.cli.options import add_target_options, options_from
from symcheck.cli.output import print_json, print_lines
from symcheck.output.text import Line
from symcheck.wording import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("symbol", metavar="SYMBOL", nargs="*", help="mangled or demangled")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    add_target_options(parser)


def run(arguments: argparse.Namespace) -> int:
    found = which(" ".join([*arguments.symbol, *arguments.rest]), options_from(arguments))
    if arguments.format == "json":
        print_json(found.to_dict())
    else:
        print_lines([(printable(text), style) for text, style in line] for line in _lines(found))
    return 0


def _lines(found: Whereabouts) -> Iterator[Line]:
    name, demangled = found.symbol
    yield [(demangled, "strong"), (f"  {name}" if name != demangled else "", "dim")]
    yield [("defined here in" if found.defined_in else "no library here defines it", "")]
    yield from ([(f"  {path}", "code")] for path in found.defined_in)
    yield [("in these releases" if found.releases else "no catalogued release has it", "")]
    if not found.releases and "::" in name and "(" not in name:
        yield [("  the catalogue knows a function only with its parameters", "dim")]
    for package, releases in found.releases.items():
        yield [
            (f"  {package} ", "code"),
            (_version_ranges(releases, found.catalogued[package]), ""),
        ]


def _version_ranges(having: Sequence[str], every: Sequence[str]) -> str:
    runs = [list(run) for has, run in groupby(every, key=having.__contains__) if has]
    text = ", ".join(run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs)
    return text + (" (the newest catalogued)" if having[-1] == every[-1] else "")
