"""Picks from a `pylock.toml` or a `uv.lock` the wheels that a destination would install."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

from packaging.markers import Environment, Marker, default_environment
from packaging.pylock import PackageWheel, Pylock, PylockSelectError, PylockValidationError
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename

from symcheck.errors import InputError
from symcheck.fetching.destination import Destination
from symcheck.packages.urls import file_name_in

Table = Mapping[str, Any]
_MALFORMED = (PylockValidationError, ValueError, LookupError, TypeError, AttributeError)


class Selection(NamedTuple):
    urls: list[str]  # of the wheels
    sources: list[str]  # the packages that would have to be built
    refusals: list[str]  # why an installer would give up


def select(path: str, text: str, folder: Path, destination: Destination) -> Selection:
    """Return a lock file's selection. Its relative paths start at `folder`."""
    try:
        table = tomllib.loads(text)
        read = _of_pylock if "lock-version" in table else _of_uv
        return read(table, folder, destination)
    except PylockSelectError as error:
        return Selection([], [], [str(error)])
    except (*_MALFORMED, RecursionError) as error:
        reason = f"it has no `{error.args[0]}`" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: not a valid lock file: {reason}") from None


def _of_pylock(table: Table, folder: Path, destination: Destination) -> Selection:
    markers = cast(Environment, {**default_environment(), **destination.markers})
    found = Selection([], [], [])
    for package, file in Pylock.from_dict(table).select(environment=markers, tags=destination.tags):
        place = getattr(file, "url", None) or getattr(file, "path", None) or ""
        if isinstance(file, PackageWheel) or place.endswith(".whl"):
            digest = getattr(file, "hashes", {}).get("sha256")
            found.urls.append(_url(place, folder, digest and f"sha256:{digest}"))
        elif not package.directory:  # which is the project itself, or a part of it
            found.sources.append(f"{package.name} {package.version or ''}".strip())
    return found


def _of_uv(table: Table, folder: Path, destination: Destination) -> Selection:
    found, ranks = Selection([], [], []), {tag: n for n, tag in enumerate(destination.tags)}
    pythons = table.get("requires-python", "")
    if destination.markers["python_full_version"] not in SpecifierSet(pythons):
        return Selection([], [], [f"it requires Python {pythons}"])

    def rank(wheel: Table) -> int:
        tags = parse_wheel_filename(file_name_in(_place_of(wheel)))[3]
        return min(ranks.get(tag, len(ranks)) for tag in tags)

    for package in (one for one in _needed(table, destination) if not _is_member(one)):
        wheel, title = min(package.get("wheels", ()), key=rank, default=None), package["name"]
        title += f" {package.get('version', '')}".rstrip()
        source = package["source"]
        if wheel and rank(wheel) < len(ranks):
            # The wheels of a local index are named from its folder, and a lone one by its source.
            start = folder / source["registry"] if "registry" in source else folder
            place = wheel.get("url") or source.get("url") or source.get("path") or _place_of(wheel)
            found.urls.append(_url(place, start, wheel.get("hash")))
        elif "sdist" in package or not wheel:
            found.sources.append(title)
        else:
            found.refusals.append(f"{title} has no wheel for it, and no sdist")
    return found


def _needed(table: Table, destination: Destination) -> Iterator[Table]:
    """Yield the packages that the project requires, without its extras and its groups."""
    by_name: dict[str, list[Table]] = {}
    for package in table["package"]:
        by_name.setdefault(package["name"], []).append(package)
    pending = [(one, "") for one in table["package"] if _is_member(one)]
    seen = {(id(one), "") for one, _ in pending}
    for package, extra in pending:  # it grows as we go
        yield from [] if extra else [package]
        optional = package.get("optional-dependencies", {})
        for edge in optional.get(extra, ()) if extra else package.get("dependencies", ()):
            if "marker" in edge and not Marker(edge["marker"]).evaluate(destination.markers):
                continue
            keys = edge.keys() & {"version", "source"}  # only where the name is not enough
            (other, *_) = (p for p in by_name[edge["name"]] if all(p[k] == edge[k] for k in keys))
            new = [e for e in ("", *edge.get("extra", ())) if (id(other), e) not in seen]
            seen.update((id(other), e) for e in new)
            pending += [(other, e) for e in new]


def _is_member(package: Table) -> bool:
    return not package["source"].keys().isdisjoint(("editable", "virtual", "directory"))


def _place_of(wheel: Table) -> str:
    return str(wheel.get("url") or wheel.get("path") or wheel["filename"])


def _url(place: str, folder: Path, digest: str | None) -> str:
    """Return a file's URL, with its hash as the fragment that pip verifies."""
    url = place if "://" in place else (folder / place).resolve().as_uri()
    return f"{url.partition('#')[0]}#{digest.replace(':', '=')}" if digest else url
