"""The target of a build that is under way."""

import posixpath
import re
import sys
from collections.abc import Iterable
from dataclasses import replace

from symcheck.host import disk
from symcheck.host.paths import ours
from symcheck.targets.target import Target

# The folders that pip, build and uv make for an isolated build.
_ISOLATION = re.compile(r"/(pip-build-env-|build-env-|builds-v\d+/)")


def with_built_folders(target: Target, built: Iterable[str]) -> Target:
    """Return the target with the built folders first on its import path."""
    path, folders = target.import_path, target.import_path.folders
    if _is_own_python(target) and any(map(_ISOLATION.search, map(ours, sys.path))):
        # pip hides the outer environment with start-up code, so only this process can tell.
        folders = tuple(filter(posixpath.isabs, map(ours, sys.path)))
    own = map(target.tree.absolute, built)
    return replace(target, import_path=path._replace(folders=(*own, *folders)))


def _is_own_python(target: Target) -> bool:
    pair = (target.interpreter.path, ours(sys.executable))
    return len({(posixpath.dirname(path), disk.realpath(path)) for path in pair}) == 1


def is_isolated(target: Target) -> bool:
    return any(map(_ISOLATION.search, target.import_path.folders))
