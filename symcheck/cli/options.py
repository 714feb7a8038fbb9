"""The options that several commands share."""

import argparse
import os
import sys

from symcheck.checks.options import FETCH_LIMIT, Fetch, Options, imports_from
from symcheck.settings import Settings, read_settings
from symcheck.targets.interpreter import active_python
from symcheck.wording import printable


def add_target_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--python",
        metavar="PATH",
        help="an interpreter or an environment's folder (default: the active one, else `python`)",
    )
    add(
        "--sysroot",
        metavar="ROOT",
        help="another machine's file tree, a tar of one, or a saved image; nothing in it is run",
    )
    add(
        "--env",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="a variable of the target; repeatable",
    )
    add(
        "--reader",
        choices=("auto", "lief"),
        default="auto",
        help="`lief` reads every file with LIEF",
    )


def add_check_options(parser: argparse.ArgumentParser) -> None:
    add_target_options(parser)
    add = parser.add_argument
    add(
        "--after",
        metavar="MODULE",
        action="append",
        help="imported first; repeatable (default: the file's framework; `none` assumes nothing)",
    )
    add("--gpu", metavar="ARCH", action="append", help="such as sm_90 (default: the local GPU's)")
    add("--driver", metavar="VERSION", help="NVIDIA's, such as 550.54.14 (default: the local one)")
    add(
        "--ignore",
        metavar="CODE",
        action="append",
        default=[],
        help="leave out a cause; repeatable",
    )
    add(
        "--with",
        dest="wheels",
        metavar="WHEEL",
        action="append",
        default=[],
        help="treat this wheel, or those in this folder that fit, as installed too; repeatable",
    )
    add(
        "--exclude",
        metavar="SONAME",
        action="append",
        default=[],
        help="a wheel may expect this library from outside; repeatable, with globs",
    )
    add("--jobs", metavar="N", type=int, help="workers for many files (default: the cores)")
    add("--no-cache", action="store_true", help="neither read nor write the cache of reports")
    add("--verify", action="store_true", help="also really load each file, in a child process")


def add_fetch_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--fetch", action="store_true", help="download wheels, to prove an install or to check pins"
    )
    add(
        "--fetch-limit",
        metavar="MB",
        type=int,
        default=FETCH_LIMIT,
        help="the most that --fetch downloads (default: %(default)s)",
    )


def _fetch_from(arguments: argparse.Namespace) -> Fetch:
    def announce(step: str) -> None:
        if not arguments.quiet:
            print(f"symcheck: {printable(step)}", file=sys.stderr, flush=True)

    return Fetch(arguments.fetch_limit, announce)


def add_stand_in_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--platform", metavar="TAG", help="check for any machine that takes wheels with this tag")
    add("--python-version", metavar="X.Y", help="check for this CPython, such as 3.12 or 3.14t")


def options_from(arguments: argparse.Namespace) -> Options:
    given = vars(arguments)
    is_named = arguments.sysroot or (given.get("platform") and given.get("python_version"))
    python = arguments.python or (None if is_named else active_python(os.environ))
    settings = read_settings() if "after" in given else Settings()  # only checks have settings
    return Options(
        python=python,
        after=imports_from(given.get("after") or settings.after),
        sysroot=arguments.sysroot,
        env=tuple(arguments.env),
        platform=given.get("platform"),
        python_version=given.get("python_version"),
        reader=arguments.reader,
        gpus=tuple(arguments.gpu) if given.get("gpu") else None,
        driver=given.get("driver"),
        wheels=tuple(given.get("wheels", ())),
        exclude=(*given.get("exclude", ()), *settings.exclude),
        since=given.get("since"),
        fetch=_fetch_from(arguments) if given.get("fetch") else None,
        # Windows keeps no time of a file's last change that a program cannot set back.
        uses_cache=not given.get("no_cache", True) and os.name != "nt",
        jobs=given.get("jobs"),
        verify=given.get("verify", False),
        ignore=(*given.get("ignore", ()), *settings.ignored_causes),
    ).with_our_paths()
