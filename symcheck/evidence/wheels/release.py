"""The wheels of one release: whom each serves, and which other wheels it should be like."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from symcheck.catalogue.history import numbers
from symcheck.evidence.wheels.inventory import family_of
from symcheck.formats.names import stem_of
from symcheck.packages.tags import PlatformTag, Tags
from symcheck.report.inventory import Inventory

_HASH = r"(?<![0-9a-z])[0-9a-f]{8,}(?![0-9a-z])"  # as auditwheel and mypyc put in names
_FAR_FUTURE = 40  # the minor version of Python up to which an open range is spelled out


class Offer:
    """One wheel, as an installer and its users see it."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory, self.tags = inventory, Tags.parse(inventory.tags or "")

    @cached_property
    def systems(self) -> dict[str, tuple[int, ...]]:
        """The systems, such as `manylinux x86_64`, each with the oldest libc that it accepts."""
        found: dict[str, tuple[int, ...]] = {}
        for tag in self.tags.machines:  # the oldest comes first
            if tag.family == "linux":  # not repaired yet: it is as good as the tag that it will get
                lowest = PlatformTag.parse(self.inventory.lowest_tag or "")
                tag = lowest or tag._replace(family=family_of(self.inventory.outside))
            system = tag.tag if tag.family == "win" else f"{tag.family} {tag.architecture}"
            found.setdefault(system, tag.libc)
        for name in (name for name in self.tags.platforms if not PlatformTag.parse(name)):
            found[re.sub(r"(_\d+)+_", " ", name, count=1)] = ()  # ios_13_0_arm64_iphoneos
        return found

    @cached_property
    def pythons(self) -> frozenset[str]:
        """The Pythons that it installs on, such as `3.12`, `3.14t` or another implementation."""
        tags = self.tags
        if tags.builds:
            return frozenset(_python(build.version, build.flags) for build in tags.builds)
        if tags.stable_from:
            flags = ["t" if abi == "abi3t" else "" for abi in tags.abis]
        elif any(name.startswith("py3") for name in tags.pythons):
            flags = ["", "t"]
        else:
            return frozenset(tags.pythons)
        versions = [(3, minor) for minor in range((tags.stable_from or (3, 0))[1], _FAR_FUTURE)]
        return frozenset(
            _python(version, flag)
            for version in filter(self._is_admitted, versions)
            for flag in flags
            if not flag or version >= (3, 13)
        )

    @cached_property
    def implementation(self) -> str:
        return re.sub(r"\d", "", self.tags.pythons[-1])

    @property
    def processor_family(self) -> str:
        return re.sub(r"^i686$", "x86_64", self.tags.machines[0].architecture)

    @cached_property
    def modules(self) -> dict[str, str]:
        """The modules, keyed by a name that does not change from build to build."""
        return {re.sub(_HASH, "", name): name for name in self.inventory.modules}

    @cached_property
    def libraries(self) -> dict[str, str]:
        """The bundled libraries, keyed by a name without version or hash."""
        return {_library_key(name): posixpath.basename(name) for name in self.inventory.bundled}

    def _is_admitted(self, version: tuple[int, int]) -> bool:
        try:
            specifiers = SpecifierSet(self.inventory.requires_python or "")
        except InvalidSpecifier:  # installers ignore it then
            return True
        return any(specifiers.contains("{}.{}.{}".format(*version, patch)) for patch in (0, 99))


class ReleaseCase:
    """The wheels of a release, and those of the previous one (`old`) if there is one."""

    def __init__(self, wheels: Iterable[Inventory], old: Iterable[Inventory]) -> None:
        self.wheels, self.old = list(map(Offer, wheels)), list(map(Offer, old))

    @cached_property
    def pythons(self) -> set[str]:
        """The old release's Pythons, up to the newest that either release names."""
        offers = (*self.wheels, *self.old)
        newest = max((min(map(numbers, o.pythons)) for o in offers if o.pythons), default=())
        return {name for offer in self.old for name in offer.pythons if numbers(name) <= newest}

    def predecessor(self, wheel: Offer) -> Offer | None:
        """The old wheel for the same system that is most like it."""

        def likeness(old: Offer) -> tuple[bool, ...]:
            return (
                _local_label(old) == _local_label(wheel),
                not old.pythons.isdisjoint(wheel.pythons),
                old.tags.abis == wheel.tags.abis,
                old.systems == wheel.systems,
            )

        alike = (
            old
            for old in self.old
            if old.systems.keys() & wheel.systems.keys()
            if old.implementation == wheel.implementation or old.pythons & wheel.pythons
        )
        return max(alike, key=likeness, default=None)

    def usual_modules(self, wheel: Offer) -> dict[str, str]:
        """Return the modules that most siblings have, except those for one processor only."""
        siblings = self._siblings(wheel)
        portable = {
            key: name
            for key, name in _in_most([other.modules for other in siblings]).items()
            if len({other.processor_family for other in siblings if key in other.modules}) > 1
        }
        machine = wheel.tags.machines[0].architecture
        alike = [other for other in siblings if other.tags.machines[0].architecture == machine]
        return portable | _in_most([other.modules for other in alike])

    def usual_libraries(self, wheel: Offer) -> dict[str, str]:
        """Return the libraries that most siblings with the same tag, and so image, bundle."""
        alike = [other for other in self._siblings(wheel) if other.systems == wheel.systems]
        return _in_most([other.libraries for other in alike])

    def _siblings(self, wheel: Offer) -> list[Offer]:
        """The other wheels of its version, for the same system and implementation of Python."""
        return [
            other
            for other in self.wheels
            if other.tags != wheel.tags and other.tags.machines
            if other.tags.format is wheel.tags.format
            if other.inventory.version == wheel.inventory.version
            if other.implementation == wheel.implementation
        ]


def _library_key(path: str) -> str:
    """Return `libfoo` for libfoo-0123abcd.so.1 and libfoo-2.5.so."""
    return re.sub(r"[-.](?:\d|[0-9a-f]{8}\b).*", "", stem_of(path))


def newest_of(wheels: Sequence[Inventory]) -> list[Inventory]:
    """Return the wheels of the newest version, since a folder may hold earlier ones too."""
    newest = max((numbers(wheel.version or "") for wheel in wheels), default=())
    return [wheel for wheel in wheels if numbers(wheel.version or "") == newest]


def _in_most(holdings: Sequence[Mapping[str, str]]) -> dict[str, str]:
    holders = Counter(key for held in holdings for key in held)
    names = {key: name for held in holdings for key, name in held.items()}
    return {key: name for key, name in names.items() if 2 * holders[key] > len(holdings)}


def _python(version: tuple[int, ...], flags: str) -> str:
    return f"{version[0]}.{version[1]}{'t' if 't' in flags else ''}"


def _local_label(offer: Offer) -> str:
    """Return the local version, such as `cu128` in 1.0+cu128."""
    return (offer.inventory.version or "").partition("+")[2]
