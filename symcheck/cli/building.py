"""`symcheck check --in-build`, the step that any build tool can run after a link."""

import argparse
import os

from symcheck.api.settings import nearest_project, read_project
from symcheck.cli.options import options_from
from symcheck.report import InputError, Report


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
    from symcheck.api.building import Build, check_build

    root = arguments.install_root
    if root and not os.path.isdir(root):
        raise InputError(f"{root}: no such folder")
    if arguments.verify:
        raise InputError("--verify needs the installed files, so it does not go with --in-build")
    build = Build(root, requirements=_requirements())
    return check_build([*arguments.targets, *arguments.rest], options_from(arguments), build)


def _requirements() -> tuple[str, ...]:
    path = nearest_project()
    project = read_project(path).get("project") if path else None
    listed = project.get("dependencies") if isinstance(project, dict) else None
    return tuple(map(str, listed)) if isinstance(listed, list) else ()
