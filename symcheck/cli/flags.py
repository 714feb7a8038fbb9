"""`symcheck flags`."""

import argparse
import shlex

from symcheck.checks.compiling.flags import framework_flags
from symcheck.cli.options import add_target_options, options_from
from symcheck.cli.output import print_json
from symcheck.report.report import SCHEMA_VERSION
from symcheck.wording import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("framework", metavar="FRAMEWORK", nargs="?", help="default: the one that is installed")
    add("--cflags", action="store_true", help="only those for each compile")
    add("--ldflags", action="store_true", help="only those that go after the objects")
    add("--format", choices=("text", "json"), default="text")
    add_target_options(parser)


def run(arguments: argparse.Namespace) -> int:
    flags = framework_flags(arguments.framework, options_from(arguments))
    both = arguments.cflags == arguments.ldflags
    compiling = flags.compile_flags if both or arguments.cflags else []
    linking = flags.link_flags if both or arguments.ldflags else []
    if arguments.format == "json":
        print_json({"schema": SCHEMA_VERSION, "compile_flags": compiling, "link_flags": linking})
    else:
        print(printable(shlex.join([*compiling, *linking])))
    return 0
