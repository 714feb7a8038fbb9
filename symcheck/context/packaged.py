"""Finds the package that a missing library should have come with."""

import posixpath
import re

from symcheck.context.file_case import Case
from symcheck.formats.image import Image
from symcheck.formats.names import stem_of
from symcheck.frameworks import nvidia
from symcheck.loading.objects import Loaded
from symcheck.packages.distributions import Distribution
from symcheck.search.project import project_root

_BUILD_FILES = [
    depth + name for depth in ("", "*/") for name in ("CMakeLists.txt", "meson.build", "Makefile")
]


def folders_searched(image: Image, origin: str, site: str) -> set[str]:
    """The top folders of site-packages into which the file's own search path leads."""
    places = map(posixpath.normpath, image.search_folders(origin))
    return {p[len(site) + 1 :].partition("/")[0] for p in places if p.startswith(f"{site}/")}


def lost_file(case: Case, name: str) -> tuple[Distribution, str] | None:
    """A distribution that lists a library of that name which is gone, and the path."""
    listed = case.target.installed.libraries_named(name)
    return next(((owner, path) for owner, path in listed if case.target.tree.is_gone(path)), None)


def lost_namesake(case: Case, name: str) -> tuple[Distribution, str] | None:
    """Return the owner and path of a lost library whose name starts with the same word.

    A package that has lost its own `libfoo-1a2b3c4d.so` goes on to look for the system's.
    """

    def word(path: str) -> list[str]:
        return re.findall(r"[^\W_]+", posixpath.basename(path).removeprefix("lib"))[:1]

    owners = (o for o in case.target.installed.all if o.origin.kind not in ("conda", "system"))
    alike = ((o, path) for o in owners for path in o.libraries if word(path) == word(name))
    return next(((owner, path) for owner, path in alike if case.target.tree.is_gone(path)), None)


def packages_searched(consumer: Loaded, owner: Distribution) -> list[str]:
    """The names of the top folders in which an installed file looks for its libraries."""
    return sorted(
        folders_searched(consumer.image, consumer.origin, posixpath.dirname(owner.record))
    )


def built_by_project(case: Case, consumer: Loaded, name: str) -> str | None:
    """Return the project's built copy of its own library, "" if unbuilt, None if not its own."""
    target, owner = case.target, case.distribution_of(consumer)
    origin = owner.origin if owner else None
    if origin and origin.kind in ("index", "conda", "system"):
        return None
    # A wheel does not say where it was built, but is most often checked from there.
    top = project_root(target, consumer.origin if origin is None else target.tree.cwd)
    top = origin.location if origin and origin.kind == "source" and origin.is_path else top
    files = case.session.libraries.project_files(top)
    built = (p for p in files if posixpath.basename(p) == name and not nvidia.is_stub(p))
    if copy := next(iter(case.session.libraries.usable(built)), None):
        return copy
    stem = stem_of(name).removeprefix("lib")
    declared = rf"(?i:library)\(\s*'?{re.escape(stem)}[\s',)]|(?m:^){re.escape(name)} *:"
    scripts = (path for pattern in _BUILD_FILES for path in target.tree.glob(top, pattern))
    is_declared = any(re.search(declared, target.tree.read_text(path)) for path in scripts)
    return "" if is_declared else None
