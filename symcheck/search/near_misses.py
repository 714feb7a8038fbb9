"""For a missing symbol, the closest thing that a library does define."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from symcheck.formats.image import Image
from symcheck.formats.kinds import Format
from symcheck.host.deadline import Deadline
from symcheck.loading.failures import Unresolved
from symcheck.loading.objects import Loaded
from symcheck.report.types import Contrast
from symcheck.simulation.changes import Renames
from symcheck.symbols import Difference, compare, parse_name, search_fragments
from symcheck.symbols.difference import fortran_spellings

_MAX_CANDIDATES = 2000
_CONTRASTS_SHOWN = 2


class Miss(NamedTuple):
    failure: Unresolved
    provider: Loaded
    provided: str
    difference: Difference

    @property
    def needed(self) -> str:
        return self.failure.name


def contrasts(differences: Iterable[Difference]) -> list[Contrast]:
    """The shortest few, which are the easiest to read."""
    shortest = sorted(differences, key=lambda one: len(one.needs))[:_CONTRASTS_SHOWN]
    return [Contrast(d.needs, d.provided, d.needs_span, d.provided_span) for d in shortest]


def has_twin_form(name: str, image: Image) -> bool:
    """Whether a name may have a twin in the other ABI. A bare one needs a tagged export."""
    return name.startswith("_Z") or image.exports.defines(f"_Z{len(name)}{name}B5cxx11")


def renames(misses: Iterable[Miss]) -> Renames:
    return tuple((miss.needed, miss.provided) for miss in misses)


class NearMisses:
    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline
        self._nearest: dict[tuple[str, object], tuple[str, Difference] | None] = {}
        self._searches: dict[str, tuple[str, tuple[str, ...]]] = {}
        self._holding: dict[tuple[str, object], list[str]] = {}

    def nearest(self, name: str, image: Image) -> tuple[str, Difference] | None:
        key = name, image.header.identity
        if key not in self._nearest:
            self._deadline.check()
            found = []
            for other in self._candidates(name, image):
                self._deadline.check()
                if difference := compare(name, other):
                    found.append((other, difference))
            self._nearest[key] = min(found, key=lambda pair: pair[1].distance, default=None)
        return self._nearest[key]

    def twin(self, name: str, image: Image) -> str | None:
        """Return the library's symbol that is the same as `name` in the other string ABI."""
        found = self.nearest(name, image) if has_twin_form(name, image) else None
        return found[0] if found and found[1].kind == "string-abi" else None

    def find(
        self, failures: Iterable[Unresolved], scope: Iterable[Loaded], kinds: Collection[str]
    ) -> list[Miss]:
        """Each failure's best match in the scope, where it differs in one of those ways."""
        providers, misses = list(scope), []
        for failure in failures:
            found = (
                Miss(failure, provider, *nearest)
                for provider in providers
                if (nearest := self.nearest(failure.name, provider.image))
            )
            best = _closest(found)
            if best and best.difference.kind in kinds:
                misses.append(best)
        return misses

    def _candidates(self, name: str, image: Image) -> list[str]:
        if name not in self._searches:
            self._searches[name] = parse_name(name).base, search_fragments(name)
        base, fragments = self._searches[name]
        found: list[str] = []
        for fragment in fragments:
            if fragment in (base, *fortran_spellings(base)):
                # A short word is in thousands of names, so its C spellings are looked up instead.
                found += filter(image.exports.defines, (fragment + "_" * n for n in range(3)))
                if image.header.format is Format.PE:  # as Visual C++ spells it
                    found += self._names_with(f"?{base}@", image)
                fragment = f"{len(base)}{base}"
            found += self._names_with(fragment, image)
        if len(found) > _MAX_CANDIDATES:  # those that start like it are the likeliest
            found.sort(key=lambda other: -_common_length(name, other))
        return list(dict.fromkeys(found[:_MAX_CANDIDATES]))

    def _names_with(self, fragment: str, image: Image) -> list[str]:
        key = fragment, image.header.identity
        if key not in self._holding:
            self._holding[key] = image.exports.search(fragment)
        return self._holding[key]


def _closest(misses: Iterable[Miss]) -> Miss | None:
    """Return the closest miss. Each costs a search, so stop at one that is unbeatable."""
    best = None
    for miss in misses:
        if best is None or miss.difference.distance < best.difference.distance:
            best = miss
        if not best.difference.distance:
            break
    return best


def _common_length(first: str, second: str) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), len(first)
    )
