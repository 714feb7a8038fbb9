"""Which of a wheel's extension modules the Pythons in its tags could not import."""

import os
import re

from symcheck.evidence.history import series
from symcheck.evidence.wheel_case import WheelCase
from symcheck.packages.entry_points import expected_entries, has_entry_point, module_name
from symcheck.packages.suffixes import cpython_suffix, suffix_of
from symcheck.packages.tags import Build

# A processor's name in a module's suffix, where that is not its name in a tag.
_TRIPLET_NAMES = {"i686": "i386", "armv7l": "arm", "ppc64le": "powerpc64le", "ppc64": "powerpc64"}


def modules_in(case: WheelCase) -> list[list[str]]:
    """The members that are extension modules; the builds of one module come together."""
    groups: dict[tuple[str, str], list[str]] = {}
    for member, image in case.libraries.items():
        if member.endswith(".so") and has_entry_point(image, member):
            groups.setdefault((os.path.dirname(member), module_name(member)), []).append(member)
    return list(groups.values())


def c_api_imports(case: WheelCase) -> list[str]:
    names = (one.name for image in case.libraries.values() for one in image.required_imports())
    return list(dict.fromkeys(name for name in names if name.startswith(("Py", "_Py"))))


def unseen_by(case: WheelCase, modules: list[list[str]], build: Build) -> list[str]:
    def is_seen(member: str) -> bool:
        entries = expected_entries(module_name(member), build.version)
        has_entry = any(map(case.libraries[member].exports.defines, entries))
        return has_entry and build.imports(suffix_of(member))

    return [builds[0] for builds in modules if not any(map(is_seen, builds))]


def tied_to_one_python(case: WheelCase, modules: list[list[str]]) -> list[str]:
    """A wheel for any Python may hold a build for each, but one for the stable ABI has no need."""
    return [
        builds[0]
        for builds in modules
        if all(cpython_suffix(member) for member in builds)
        if len(builds) == 1 or case.tags.stable_from
    ]


def named_for_other_platform(case: WheelCase, modules: list[list[str]]) -> list[str]:
    """A cross build may name its modules for the machine that it ran on."""
    machine = _TRIPLET_NAMES.get(case.architecture, case.architecture)
    # Older Pythons on musl use glibc's triplet, so only the reverse is wrong.
    is_manylinux = any(tag.family == "manylinux" for tag in case.tags.linux)

    def is_wrong(member: str) -> bool:
        suffix = cpython_suffix(member)
        named = suffix and re.fullmatch(r"(\w+)-linux-(gnu|musl)\w*", suffix.triplet)
        return bool(named and (named[1] != machine or (is_manylinux and named[2] != "gnu")))

    return [builds[0] for builds in modules if case.tags.linux and all(map(is_wrong, builds))]


def absent_from(case: WheelCase, build: Build) -> list[str]:
    """With no such interpreter at hand, the catalogue knows what it exports."""
    catalogue, wanted = case.session.catalogue, ".".join(map(str, build.version))
    known = {series(release.version) for release in catalogue.releases("cpython")}
    if wanted not in known or set(build.flags) & set("dt") or build.version < (3,):
        return []
    return [
        name
        for name in c_api_imports(case)
        if (having := catalogue.having(name).get("cpython")) and wanted not in map(series, having)
        if not case.defines(name)
    ]
