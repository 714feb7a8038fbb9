"""`symcheck show`."""

import argparse

from symcheck.checks.options import Options
from symcheck.checks.wheels.inventory import inventories_of
from symcheck.cli.output import print_json, print_lines, progress_bar
from symcheck.host import disk
from symcheck.output.inventory_text import inventory_lines
from symcheck.report.inventory import as_saved


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("targets", metavar="TARGET", nargs="*", help="a wheel, a shared object, or a folder")
    add("--format", choices=("text", "json"), default="text", help="`--since` reads the JSON")
    add("--jobs", metavar="N", type=int, help="workers for many wheels (default: the cores)")
    add("-v", "--verbose", action="store_true", help="cut no list short")


def run(arguments: argparse.Namespace) -> int:
    with progress_bar(quiet=False) as progress:
        options = Options(jobs=arguments.jobs, progress=progress)
        found = inventories_of(disk.expanded([*arguments.targets, *arguments.rest]), options)
    if arguments.format == "json":
        print_json(as_saved(found))
    else:
        print_lines(inventory_lines(found, verbose=arguments.verbose))
    return 0
