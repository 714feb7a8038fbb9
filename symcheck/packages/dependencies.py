"""What a distribution's metadata brings in, directly or not, and what of that is not here."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from symcheck.packages.distributions import Distribution, canonical_name

if TYPE_CHECKING:
    from packaging.requirements import Requirement
    from packaging.specifiers import SpecifierSet


_EXTRA = r"""\bextra *== *['"]([\w.-]+)"""


class Dependencies:
    """A distribution's requirements. `find` looks up installed ones; `markers` select them."""

    def __init__(
        self,
        root: Distribution,
        find: Callable[[str], Distribution | None],
        markers: Mapping[str, str],
    ) -> None:
        self._root, self._find, self._markers = root, find, markers

    @cached_property
    def direct(self) -> "list[Requirement]":
        return list(self._requirements(self._root, ""))

    @property
    def direct_names(self) -> list[str]:
        return [canonical_name(requirement.name) for requirement in self.direct]

    @cached_property
    def by_extra(self) -> "dict[str, list[Requirement]]":
        text = "\n".join(self._root.requirements)
        extras = map(canonical_name, re.findall(_EXTRA, text))
        return {
            extra: list(self._requirements(self._root, extra)) for extra in dict.fromkeys(extras)
        }

    @cached_property
    def optional(self) -> "list[Requirement]":
        """The requirements that its extras add."""
        found = (one for added in self.by_extra.values() for one in added)
        return [requirement for requirement in found if requirement not in self.direct]

    @cached_property
    def present(self) -> list[Distribution]:
        """The installed distributions that it requires, directly or not, with its extras."""
        names = self._closure([*self.direct, *self.optional])
        return list(filter(None, map(self._find, names)))

    @cached_property
    def required(self) -> "dict[str, Requirement]":
        """All that it requires, directly or not, by name. Its extras are left out."""
        return self._closure(self.direct)

    @cached_property
    def absent(self) -> "list[Requirement]":
        """The requirements that are not installed."""
        return [found for name, found in self.required.items() if not self._find(name)]

    @property
    def absent_optional(self) -> "list[Requirement]":
        return [found for found in self.optional if not self._find(canonical_name(found.name))]

    def limits_on(self, project: str) -> "list[SpecifierSet]":
        """Return what it and its installed requirements ask of a project; else what extras ask."""
        users = filter(None, map(self._find, self.required))
        every = [*self.direct, *(r for user in users for r in self._requirements(user, ""))]
        own, optional = (
            [one.specifier for one in some if canonical_name(one.name) == project]
            for some in (every, self.optional)
        )
        return own or optional

    @property
    def malformed(self) -> list[str]:
        return [line for line in self._root.requirements if not _is_requirement(line)]

    def _closure(self, start: "list[Requirement]") -> "dict[str, Requirement]":
        found: dict[str, Requirement] = {}
        pending, seen = list(start), set()
        for requirement in pending:  # it grows as we go
            name = canonical_name(requirement.name)
            found.setdefault(name, requirement)
            distribution = self._find(name)
            for extra in ("", *sorted(map(canonical_name, requirement.extras))):
                if distribution and (name, extra) not in seen:
                    seen.add((name, extra))
                    pending += self._requirements(distribution, extra)
        return found

    def _requirements(self, distribution: Distribution, extra: str) -> "Iterator[Requirement]":
        for line in distribution.requirements:
            # Extras are compared in their normal form (PEP 685).
            if extra not in map(canonical_name, re.findall(_EXTRA, line) or [""]):
                continue
            try:
                requirement = _parsed(line)
                marker = requirement.marker
                applies = marker is None or marker.evaluate({**self._markers, "extra": extra})
            except (ValueError, RecursionError):  # no installer would read it either
                continue
            if applies:
                yield requirement


def specifier_in(requirement: str) -> str:
    return re.sub(r"^[\w.-]+(\[.*?\])?", "", requirement)


def admits(specifier: "str | SpecifierSet", version: str) -> bool:
    """Whether the version fits. One that is malformed never does."""
    from packaging.specifiers import SpecifierSet

    try:
        return SpecifierSet(str(specifier)).contains(version, prereleases=True)
    except ValueError:
        return False


@lru_cache(4096)
def _parsed(line: str) -> "Requirement":
    from packaging.requirements import Requirement

    return Requirement(line)


def _is_requirement(line: str) -> bool:
    try:
        return bool(_parsed(line))
    except (ValueError, RecursionError):
        return False
