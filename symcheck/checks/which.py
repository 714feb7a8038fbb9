"""`which`: who defines a symbol here, and which releases have it."""

import posixpath
from contextlib import suppress
from typing import Any, NamedTuple

from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from symcheck.errors import DamagedError, InputError
from symcheck.formats.image import Image
from symcheck.report.report import SCHEMA_VERSION
from symcheck.report.types import Symbol
from symcheck.simulation.scenario import Scenario
from symcheck.symbols import abi_neutral, demangle, parse_name, search_fragments, string_abi

_MAX_OVERLOADS = 50


class Whereabouts(NamedTuple):
    symbol: Symbol
    defined_in: list[str]
    releases: dict[str, tuple[str, ...]]
    catalogued: dict[str, tuple[str, ...]]  # every release of those packages

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA_VERSION,
            "symbol": self.symbol._asdict(),
            "defined_in": self.defined_in,
            "releases": [
                {"package": name, "releases": list(found)} for name, found in self.releases.items()
            ],
        }


def which(text: str, options: Options) -> Whereabouts:
    """Find the libraries and releases that define a symbol, given mangled or as C++ text.

    Text matches either string ABI unless it names one, and without `(...)` any overload.
    """
    name = text.strip()
    if name.partition("@")[0].isidentifier():
        name = name.partition("@")[0]
    if name.startswith("__Z"):  # as macOS spells it
        name = name[1:]
    if not name:
        raise InputError("no symbol was given")
    with open_session(options) as session:
        finder, catalogue = session.libraries, session.catalogue
        started = [loaded.path for loaded in session.simulator.prepare(Scenario()).process.objects]
        libraries = dict(finder.usable(finder.all(posixpath.join(session.target.tree.cwd, "_"))))
        for path in started:
            image = session.target.library(path)
            if image and image not in libraries.values():
                libraries[path] = image
        found = {}
        for path, image in libraries.items():
            with suppress(DamagedError):  # passed over, like one that cannot be parsed at all
                if names := _matching_exports(image, name):
                    found[path] = names
        spellings = sorted({spelling for names in found.values() for spelling in names})
        symbol = Symbol.named(spellings[0] if len(spellings) == 1 else name)
        having = [
            catalogue.having(spelling) for spelling in (symbol.name, *spellings[:_MAX_OVERLOADS])
        ]
        for package in ("glibc", "libstdc++"):
            defining = [one for one in catalogue.releases(package) if name in one.symbol_versions]
            having += [{package: tuple(one.version for one in defining)}] if defining else []
        releases = {
            package: tuple(
                r.version
                for r in catalogue.releases(package)
                if any(r.version in h.get(package, ()) for h in having)
            )
            for package in sorted({package for found in having for package in found})
        }
        everything = {
            p: tuple(release.version for release in catalogue.releases(p)) for p in releases
        }
    return Whereabouts(symbol, sorted(found), releases, everything)


def _matching_exports(image: Image, name: str) -> list[str]:
    if name in image.defined_versions and not image.defined_versions[name].base:
        return [name]
    if name.isidentifier() or demangle(name) != name:
        return [name] if image.exports.defines(name) else []
    wanted, neutral, abi = parse_name(name), abi_neutral(name), string_abi(name)
    any_overload = wanted.kind == "variable"
    candidates = (found for part in search_fragments(name) for found in image.exports.search(part))
    return [
        found
        for found in candidates
        if abi_neutral(found) == neutral
        or (any_overload and parse_name(found).qualified == wanted.qualified)
        if abi != 1 or string_abi(found) == 1
    ]
