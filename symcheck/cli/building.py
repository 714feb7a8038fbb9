"""`symcheck check --in-build`, the step that any build tool can run after a link."""

import argparse
import posixpath

from symcheck.cli.options import options_from
from symcheck.errors import InputError
from symcheck.host import disk
from symcheck.report.report import Report
from symcheck.settings import nearest_project, read_project

_SOURCES = ("src", "python", "")


def add_build_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--in-build",
        action="store_true",
        help="the files were just linked: what may come with the install is `unknown`",
    )
    add(
        "--install-root",
        metavar="DIR",
        help="as --in-build, for files laid out in DIR as they will be in site-packages",
    )


def check_in_build(arguments: argparse.Namespace) -> Report:
    from symcheck.checks.compiling.in_build import BuildLayout, check_build

    root = arguments.install_root
    if root and not disk.isdir(root):
        raise InputError(f"{root}: no such folder")
    if arguments.verify:
        raise InputError("--verify needs the installed files, so it does not go with --in-build")
    project = nearest_project()
    build = BuildLayout(root, merged=_sources(project), requirements=_requirements(project))
    return check_build([*arguments.targets, *arguments.rest], options_from(arguments), build)


def _sources(path: str | None) -> tuple[str, ...]:
    """Return the project's folders in which build backends look for packages."""
    folders = [posixpath.join(posixpath.dirname(path), name) for name in _SOURCES] if path else []
    return tuple(filter(disk.isdir, folders))


def _requirements(path: str | None) -> tuple[str, ...]:
    project = read_project(path).get("project") if path else None
    listed = project.get("dependencies") if isinstance(project, dict) else None
    return tuple(map(str, listed)) if isinstance(listed, list) else ()
