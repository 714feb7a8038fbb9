"""What the release catalogue knows, in words."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from symcheck.catalogue.queries import Catalogue
    from symcheck.catalogue.release import Release


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", re.split(r"[^\d.]", version)[0])))


@cache  # asked for each release that has each symbol of each wheel
def series(version: str) -> str:
    return ".".join(map(str, numbers(version)[:2]))


def span(versions: Sequence[str]) -> str:
    """Return the versions' minor series as `2.6`, `2.6 or 2.7`, or `2.4 to 2.7`."""
    minors = list(dict.fromkeys(map(series, versions)))
    return " or ".join(minors) if len(minors) < 3 else f"{minors[0]} to {minors[-1]}"


def standing_for(catalogue: "Catalogue", package: str, version: str) -> "list[Release]":
    """Return the catalogued release of that version, or else those of its minor series."""
    releases = catalogue.releases(package)
    exact = [one for one in releases if numbers(one.version) == numbers(version)]
    return exact or [one for one in releases if series(one.version) == series(version)]


def lifetime(catalogue: "Catalogue", package: str, title: str, name: str) -> str | None:
    """Return a sentence on the releases in which a symbol came and went, if it did."""
    having = catalogue.having(name).get(package)
    if not having:
        return None
    versions = [release.version for release in catalogue.releases(package)]
    first, after = versions.index(having[0]), versions.index(having[-1]) + 1

    def spelled(index: int) -> str:
        now, before = numbers(versions[index]), numbers(versions[index - 1])
        if now[:1] != before[:1] and any(now[1:2]):  # the catalogue lacks that major's first ones
            return str(now[0])
        opens_series = series(versions[index]) != series(versions[index - 1])
        return series(versions[index]) if opens_series else versions[index]

    events = [f"came in {title} {spelled(first)}"] if first else []
    if after < len(versions):
        events.append(f"went in {'' if first else title + ' '}{spelled(after)}")
    return f"`{_shortened_name(name)}` {' and '.join(events)}" if events else None


def beyond_catalogue(catalogue: "Catalogue", package: str, title: str) -> str | None:
    if not (releases := catalogue.releases(package)):
        return None
    newest = releases[-1].version
    return f"which {title} it was built for is unknown: a patched one, or one after {newest}"


def unknown_release(catalogue: "Catalogue", package: str, title: str, version: str) -> str | None:
    releases = catalogue.releases(package)
    if releases and numbers(version)[:2] > numbers(releases[-1].version)[:2]:
        newest = releases[-1].version
        return f"{title} {version} is unknown to symcheck, whose catalogue ends at {newest}"
    return None


def _shortened_name(name: str) -> str:
    from symcheck.symbols import readable

    text = readable(name)
    return text if len(text) < 100 else text.partition("(")[0][:100] + "(...)"
