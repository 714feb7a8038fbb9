"""Checks a PyInstaller folder, as its launcher would load the files in it.

PyInstaller: bootloader/src/pyi_main.c. The launcher puts the folder of its files first on the
library search path, and opens the Python library there.
"""

import posixpath
import re
from dataclasses import replace

from symcheck.checks.core.batch import Batch
from symcheck.checks.core.roots import libraries_under, shared_objects
from symcheck.checks.options import Options
from symcheck.checks.packages.plugins import with_plugins_optional
from symcheck.checks.sessions import refuse_to_verify
from symcheck.context.session import Session
from symcheck.context.wheel_case import architecture_of
from symcheck.errors import InputError
from symcheck.formats.kinds import Format
from symcheck.judging.merging import merged
from symcheck.judging.verdicts import not_examined
from symcheck.packages.tags import Build, PlatformTag
from symcheck.report.types import Result, Subject
from symcheck.targets.foreign_interpreter import read_interpreter
from symcheck.targets.stand_in import stand_in_for
from symcheck.targets.target import Target

_PLACES = ("_internal", ".", "Contents/Frameworks")  # since 6.0, before it, and in a macOS app
_PYTHON = r"(?:lib)?python(3)\.?(\d+)(t?)m?\.(?:so.*|dll|dylib)|.*/Versions/(3)\.(\d+)/Python"
_STAND_INS = {Format.PE: ("win", ()), Format.MACH_O: ("macosx", (26, 0))}


def frozen_files(target: Target, folder: str) -> str | None:
    """Return the folder of a frozen application's files, if this is one."""
    tree, places = target.tree, [posixpath.normpath(f"{folder}/{place}") for place in _PLACES]
    found = next((p for p in places if tree.is_file(f"{p}/base_library.zip")), None)
    if not found and any(re.fullmatch(_PYTHON, name) for name in tree.names(places[0])):
        raise InputError(
            f"{places[0]}: it is frozen by PyInstaller, but base_library.zip is missing"
        )
    return found


def check_frozen(
    session: Session, folder: str, files: str, options: Options, errors: list[str]
) -> list[Result]:
    refuse_to_verify(options, "a frozen application")
    own = Session(target := _as_launched(session.target, session.target.tree.absolute(files)))
    found = shared_objects(target, dict.fromkeys(libraries_under(target, files, errors)), errors)
    outcomes = Batch(own, options, errors).run(found)
    reason = "it is frozen by PyInstaller, and the imports in its archive are not followed"
    results = merged(target.tree, with_plugins_optional(own, outcomes))
    return [*results, not_examined(Subject(folder, "program"), reason)]


def _as_launched(given: Target, top: str) -> Target:
    tree = given.tree
    framework = tree.glob(top, "Python.framework/Versions/3.*/Python")
    names = (*tree.names(top), *(path.removeprefix(top) for path in framework))
    if (named := next(filter(None, (re.fullmatch(_PYTHON, name) for name in names)), None)) is None:
        raise InputError(f"{top}: it is frozen by PyInstaller, but its Python library is missing")
    path = f"{top}/{named[0].lstrip('/')}"
    header = given.header(path)
    if not given.stands_in_for and (library := given.library(path)) and header.format is Format.ELF:
        target = replace(given, interpreter=read_interpreter(tree, path, library, given.system))
    else:
        family, version = _STAND_INS.get(header.format, ("manylinux", (2, 39)))
        if (tag := PlatformTag.naming(family, version, architecture_of(header))) is None:
            raise InputError(f"{path}: it is damaged")
        build = Build((3, int(named[2] or named[5])), named[3] or "")
        target = stand_in_for(given, tag, build)
    spelling = target.platform.spelling
    listed = filter(None, (top, target.variables.get(spelling.LIBRARY_VARIABLE)))
    variables = {**target.variables, spelling.LIBRARY_VARIABLE: spelling.SEPARATOR.join(listed)}
    paths = target.import_path._replace(folders=(top,), site_packages=(top,), hooks=())
    return replace(
        target, variables=variables, import_path=paths._replace(editable={}, redirects={})
    )
