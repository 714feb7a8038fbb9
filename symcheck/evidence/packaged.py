"""Which package a missing library should have come with, as far as names and paths tell."""

import os

from symcheck.evidence.case import Case
from symcheck.formats.image import Image
from symcheck.loading.objects import Loaded
from symcheck.packages.distributions import Distribution


def folders_searched(image: Image, origin: str, site: str) -> set[str]:
    """The top folders of site-packages into which the file's own search path leads."""
    places = map(os.path.normpath, image.search_folders(origin))
    return {p[len(site) + 1 :].partition("/")[0] for p in places if p.startswith(f"{site}/")}


def lost_file(case: Case, name: str) -> tuple[Distribution, str] | None:
    """A distribution that lists a library of that name which is gone, and the path."""
    listed = case.target.installed.libraries_named(name)
    return next(
        ((owner, path) for owner, path in listed if not case.target.tree.exists(path)), None
    )


def packages_searched(consumer: Loaded, owner: Distribution) -> list[str]:
    """The names of the top folders in which an installed file looks for its libraries."""
    return sorted(folders_searched(consumer.image, consumer.origin, os.path.dirname(owner.record)))
