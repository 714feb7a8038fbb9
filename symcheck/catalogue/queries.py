"""Questions about releases, answered from the data that ships with symcheck."""

import re
from collections.abc import Iterable
from functools import reduce
from operator import and_, or_
from pathlib import Path

from symcheck.catalogue.gcc import EARLY_GCC
from symcheck.catalogue.ownership import OWNERS, outermost, varies_between_builds
from symcheck.catalogue.release import Release
from symcheck.catalogue.table import Row, Table, key_of
from symcheck.formats.names import without_vendor_hash
from symcheck.symbols import string_abi

PACKAGES = (*OWNERS, "cpython", "libstdc++", "glibc")
FREE_THREADED = "cpython-t"  # it answers only when it is asked by name
_TABLES = (*PACKAGES, FREE_THREADED)
DATA = Path(__file__).with_name("data")


def data_file(folder: Path, package: str) -> Path:
    return folder / f"{package.replace('+', 'x')}.bin"


class Catalogue:
    """A name may be mangled or demangled, and in either string ABI. Versions come oldest first.

    Any method raises CatalogueError if the data that it needs is damaged.
    """

    def __init__(self, folder: Path = DATA) -> None:
        self._folder = folder
        self._tables: dict[str, Table] = {}

    def releases(self, package: str) -> tuple[Release, ...]:
        return self._table(package).releases if package in _TABLES else ()

    def having(self, name: str) -> dict[str, tuple[str, ...]]:
        """Map each package that has ever exported the name to the versions that do."""
        key = key_of(name)
        found = {
            package: _releases_in_any_library(self._table(package).find(key))
            for package in PACKAGES
        }
        return {package: self._versions(package, bits) for package, bits in found.items() if bits}

    def versions_with(self, package: str, name: str) -> tuple[str, ...]:
        return self._versions(package, _releases_in_any_library(self._find(package, name)))

    def library_of(self, package: str, name: str, version: str | None = None) -> str | None:
        """The library that has the name in that version, or else in the newest one that has it."""
        row = self._find(package, name)
        with_name = [
            n for n in range(len(self.releases(package))) if _releases_in_any_library(row) >> n & 1
        ]
        if not with_name:
            return None
        releases = self.releases(package)
        chosen = next((n for n in with_name if releases[n].version == version), with_name[-1])
        libraries = (place.library for place, bits in row.items() if bits >> chosen & 1)
        return min(libraries, key=releases[chosen].libraries.index)

    def built_for(self, names: Iterable[str], needed: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """Map each package that a file evidently uses to the versions that satisfy its imports.

        Leave out weak imports, and those that the file's own project defines. Names that no release
        has do not count: see `unknown_imports`. No versions means that no one release has all the
        rest.
        """
        scopes = {name: outermost(name) for name in names}
        libraries = {without_vendor_hash(library.rpartition("/")[2]) for library in needed}
        fits = {package: self._fit(package, scopes, libraries) for package in OWNERS}
        return {name: self._versions(name, bits) for name, bits in fits.items() if bits is not None}

    def unknown_imports(self, names: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """Map each package to the names in its namespaces that no catalogued release has.

        They come from a newer release or an unusual build, or they are the file's own missing code.
        Either way, `built_for` has then judged by the other names only.
        """
        scopes = {name: outermost(name) for name in names}
        used = {p: o for p, o in OWNERS.items() if any(map(o.is_marked_by, scopes.values()))}
        unknown = {
            p: tuple(n for n in scopes if owner.owns(scopes[n]) and not self._find(p, n))
            for p, owner in used.items()
        }
        return {package: found for package, found in unknown.items() if found}

    def symbol_versions(self, package: str, name: str) -> tuple[str, ...]:
        """Every version of a libstdc++ or glibc symbol. Twins in the two ABIs are told apart."""
        places = [place for place in self._find(package, name) if place.version]
        new_abi = string_abi(name) == 1
        versions = {place.version for place in places if place.new_abi == new_abi}
        return tuple(sorted(versions, key=_version_order))

    def symbol_version(self, package: str, name: str) -> str | None:
        """The version in which a libstdc++ or glibc symbol first appeared."""
        return next(iter(self.symbol_versions(package, name)), None)

    def gcc_release(self, version: str) -> str | None:
        """The GCC that brought a GLIBCXX or CXXABI version: "11" for 11.1, but "13.2"."""
        if version in EARLY_GCC:
            return EARLY_GCC[version]
        for release in self.releases("libstdc++"):
            if version in release.symbol_versions:
                return re.sub(r"(\.1)?\.0$", "", release.version)
        return None

    def _table(self, package: str) -> Table:
        if package not in self._tables:
            self._tables[package] = Table(data_file(self._folder, package))
        return self._tables[package]

    def _find(self, package: str, name: str) -> Row:
        return self._table(package).find(key_of(name)) if package in _TABLES else {}

    def _versions(self, package: str, bits: int) -> tuple[str, ...]:
        return tuple(one.version for n, one in enumerate(self.releases(package)) if bits >> n & 1)

    def _fit(self, package: str, scopes: dict[str, str], needed: set[str]) -> int | None:
        """The releases that fit, as bits, or None if the file does not use the package."""
        owner = OWNERS[package]
        linked = [library for library in needed if owner.provides(library)]
        marks = (name for name, scope in scopes.items() if owner.is_marked_by(scope))
        if not linked and not any(self._find(package, name) for name in marks):
            return None
        own = {name for name, scope in scopes.items() if owner.owns(scope)}
        varying = set(filter(varies_between_builds, own))
        fit = self._releases_with_all(package, own - varying)
        releases = self.releases(package)
        fit &= _bits(not any(_renumbers(one, library) for library in linked) for one in releases)
        # These differ between builds of one release, so they narrow an answer but never empty it.
        hints = [_bits(set(linked) <= set(one.libraries) for one in releases)]
        varying.update(name for name, scope in scopes.items() if owner.bundles(scope))
        other_build = any(map(owner.unbundles, needed)) or not all(
            self._find(package, name) for name in varying
        )
        if not other_build:
            hints.append(self._releases_with_all(package, varying))
        for hint in hints:
            fit = fit & hint or fit
        return fit

    def _releases_with_all(self, package: str, names: Iterable[str]) -> int:
        known = filter(
            None, (_releases_in_any_library(self._find(package, name)) for name in names)
        )
        return reduce(and_, known, (1 << len(self.releases(package))) - 1)


def _renumbers(release: Release, soname: str) -> bool:
    """Whether the release has that library, but under another number."""
    stem, numbered, _ = soname.partition(".so.")
    same_named = [other for other in release.libraries if other.startswith(f"{stem}.so")]
    return bool(numbered and same_named) and soname not in same_named


def _bits(flags: Iterable[bool]) -> int:
    return sum(flag << n for n, flag in enumerate(flags))


def _releases_in_any_library(row: Row) -> int:
    return reduce(or_, row.values(), 0)


def _version_order(version: str) -> tuple[bool, list[int], str]:
    numbers = [int(part) for part in re.findall(r"\d+", version)]
    return not numbers, numbers, version
