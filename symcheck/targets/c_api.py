"""Which names a CPython that is not here exports, by the catalogue."""

from functools import cache

from symcheck.catalogue.queries import FREE_THREADED, Catalogue
from symcheck.packages.stable_abi import stable_since
from symcheck.packages.tags import Build

_USUAL = "cpython"
_OLDEST_3 = (3, 4)  # in the catalogue


def is_catalogued(build: Build) -> bool:
    """Whether the catalogue has a build's names. It lacks Python 2's and debug builds'."""
    return "d" not in build.flags and (3,) < build.version <= max(_series_of(_USUAL))


def is_some_pythons(name: str) -> bool:
    return bool(_series_with(_USUAL, name) or _series_with(FREE_THREADED, name))


def python_exports(build: Build, name: str, *, is_stable: bool = False) -> bool:
    """Whether some release in that series does; if it is not catalogued, whether it might.

    Under the stable ABI any Python's name will do, since `abi3-violation` judges those.
    """
    if not name.startswith(("Py", "_Py", "PY_")):
        return False
    if not is_catalogued(build):
        return True
    if is_stable:
        return is_some_pythons(name) or name in stable_since()
    version, usual = max(build.version, _OLDEST_3), _series_with(_USUAL, name)
    if "t" not in build.flags:
        return version in usual
    free, last = _series_with(FREE_THREADED, name), max(_series_of(FREE_THREADED))
    if version <= last:
        return version in free
    # A later one is taken to differ from its usual build as the last catalogued one does.
    return last in free if (last in free) != (last in usual) else version in usual


@cache
def _series_with(package: str, name: str) -> frozenset[tuple[int, ...]]:
    return frozenset(map(_series, _catalogue().versions_with(package, name)))


@cache
def _series_of(package: str) -> frozenset[tuple[int, ...]]:
    return frozenset(_series(release.version) for release in _catalogue().releases(package))


@cache
def _series(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")[:2]))


_catalogue = cache(Catalogue)
