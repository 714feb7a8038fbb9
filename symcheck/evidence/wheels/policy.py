"""What a wheel's binaries need beyond the promises of a platform tag."""

import posixpath
import re
from collections.abc import Iterable

from symcheck.context.wheel_case import WheelCase
from symcheck.evidence.wheels.suppliers import may_hold
from symcheck.formats.image import Image
from symcheck.formats.kinds import Format
from symcheck.formats.names import is_searched_for, stem_of
from symcheck.frameworks import nvidia
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.packages.tags import PlatformTag
from symcheck.platforms.platform import WheelPolicy
from symcheck.search.libraries import LibraryFinder


def members_needing(images: dict[str, Image], names: Iterable[str]) -> list[str]:
    wanted = set(names)
    return [member for member, image in images.items() if wanted.intersection(image.needed)]


def needed_from_outside(case: WheelCase) -> list[str]:
    names = {name for image in case.images.values() for name in image.needed}
    return sorted(name for name in names if not case.ships(name))


def unpromised_libraries(case: WheelCase, policy: WheelPolicy) -> list[str]:
    """Libraries that the policy does not list, and that nobody is known to supply."""
    return [
        name
        for name in needed_from_outside(case)
        if not (
            policy.has_library(name)
            or case.is_expected(name)
            or case.platform.libraries.is_python(name)
        )
        if not any(kind.has_library(name) for kind in FRAMEWORKS) and not case.is_declared(name)
        if not _comes_with_framework(case, name)
    ]


def libraries_to_ship(case: WheelCase, policy: WheelPolicy) -> list[str]:
    """Return the unpromised libraries that no absent requirement is likely to supply."""
    names = unpromised_libraries(case, policy)
    absent = case.dependencies.absent
    open_names = {name for name in names if any(may_hold(case, one, name) for one in absent)}
    if not open_names or case.tags.format is Format.PE:
        return [name for name in names if name not in open_names]
    here = set(map(posixpath.basename, LibraryFinder(case.given).system))
    packaged = case.platform.libraries.packages
    is_runtime = re.compile(case.platform.libraries.runtime).match
    return [
        name
        for name in names
        if name not in open_names
        or name in here
        or not is_searched_for(name)
        or stem_of(name) in packaged
        or is_runtime(posixpath.basename(name))
    ]


def _comes_with_framework(case: WheelCase, name: str) -> bool:
    """Whether a library is NVIDIA's, and the wheel links a framework that brings it."""
    linked = (
        kind.has_library(needed) for kind in FRAMEWORKS for needed in needed_from_outside(case)
    )
    return bool(nvidia.family(name)) and any(linked)


def unpromised_versions(case: WheelCase, policy: WheelPolicy) -> dict[str, list[str]]:
    """Symbol versions that the policy lacks, each with the members that ask for it."""
    found: dict[str, list[str]] = {}
    for member, image in case.images.items():
        for version in image.required_versions:
            is_systems = not case.ships(version.file or "") and not version.weak
            if is_systems and not policy.has_version(version.name):
                found.setdefault(version.name, []).append(member)
    return found


def banned_symbols(case: WheelCase, policy: WheelPolicy) -> list[str]:
    return [
        reference.name
        for image in case.images.values()
        if (names := policy.banned_with(n for n in image.needed if not case.ships(n)))
        for reference in image.required_imports()
        if reference.name in names and not case.defines(reference.name)
    ]


def oldest_true_tag(case: WheelCase, tag: PlatformTag) -> str | None:
    checks = (unpromised_versions, banned_symbols, unpromised_libraries)
    policies = case.platform.policies(tag)
    fitting = (one.tag for one in policies if not any(check(case, one) for check in checks))
    return next(fitting, None)
