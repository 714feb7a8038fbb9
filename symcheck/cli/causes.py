"""`symcheck causes`."""

import argparse

from symcheck.cli.output import print_lines
from symcheck.output.causes_page import cause_list, cause_page


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", metavar="CODE", nargs="?")


def run(arguments: argparse.Namespace) -> int:
    print_lines(cause_page(arguments.code) if arguments.code else cause_list())
    return 0
