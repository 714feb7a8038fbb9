"""Which of a wheel's extension modules the Pythons in its tags could not import."""

import posixpath
import re
import stat

from symcheck.context.wheel_case import WheelCase
from symcheck.formats.kinds import BINARY_FORMATS, Format, identify
from symcheck.formats.names import MODULE_ENDINGS, name_asked_for
from symcheck.packages.entry_points import expected_entries, has_entry_point, module_name
from symcheck.packages.suffixes import (
    cpython_suffix,
    import_suffix,
    is_for_other_implementation,
    python_tag_of,
    suffix_of,
)
from symcheck.packages.tags import Build
from symcheck.targets.c_api import is_some_pythons, python_exports


def modules_in(case: WheelCase) -> list[list[str]]:
    """The members that are extension modules; the builds of one module come together."""
    groups: dict[tuple[str, str], list[str]] = {}
    for member, image in case.libraries.items():
        if member.endswith(MODULE_ENDINGS) and has_entry_point(image, member):
            groups.setdefault((posixpath.dirname(member), module_name(member)), []).append(member)
    return list(groups.values())


def c_api_imports(case: WheelCase) -> list[str]:
    names = (one.name for image in case.libraries.values() for one in image.required_imports())
    return list(dict.fromkeys(name for name in names if name.startswith(("Py", "_Py"))))


def unseen_by(case: WheelCase, modules: list[list[str]], build: Build) -> list[str]:
    def is_seen(member: str) -> bool:
        entries = expected_entries(module_name(member), build.version)
        has_entry = any(map(case.libraries[member].exports.defines, entries))
        return has_entry and build.imports(import_suffix(member))

    return [builds[0] for builds in modules if not any(map(is_seen, builds))]


def tied_to_one_python(case: WheelCase, modules: list[list[str]]) -> list[str]:
    """Return the modules that only one Python imports, in a wheel that claims several."""
    return [
        builds[0]
        for builds in modules
        if all(cpython_suffix(member) for member in builds)
        if len(builds) == 1 or case.tags.stable_from
    ]


def named_for_other_platform(case: WheelCase, modules: list[list[str]]) -> list[str]:
    """Return the modules whose suffix is for another platform, as after a cross build."""
    families = {tag.family for tag in case.tags.machines}

    def libcs_for(member: str) -> tuple[str, ...]:
        """Return the C libraries that a suffix may name. Before 3.11, musl used glibc's name."""
        is_old = (suffix := cpython_suffix(member)) and suffix.version < (3, 11)
        if "musllinux" in families and not is_old:
            return ("musl",)
        return ("gnu",) if "manylinux" in families else ("gnu", "musl")

    def is_wrong(member: str) -> bool:
        if is_for_other_implementation(member):  # each has its own names for platforms
            return False
        if windows := re.search(r"-(win\w+)\.pyd$", member):
            return windows[1] != case.tags.machines[0].triplet
        named = re.search(r"-(\w+)-linux-(gnu|musl)\w*\.so$", python_tag_of(member))
        machine = case.tags.machines[0].triplet.partition("-")[0]
        return bool(named and (named[1] != machine or named[2] not in libcs_for(member)))

    return [builds[0] for builds in modules if case.tags.machines and all(map(is_wrong, builds))]


def for_other_systems(case: WheelCase) -> dict[str, bool]:
    """Map each module for another system to whether the wheel has a replacement for it."""

    suffixes = case.target.interpreter.suffixes

    def stem(member: str) -> str:
        return posixpath.join(
            posixpath.dirname(member), posixpath.basename(member).partition(".")[0]
        )

    def is_foreign(member: str) -> bool:
        is_tried = member in case.paths and suffix_of(member) in suffixes  # its load will tell
        if not member.endswith(MODULE_ENDINGS) or member in case.headers or is_tried:
            return False
        start = case.wheel.archive.read(case.wheel.members[member], 8)
        kind = identify(stat.S_IFREG, start)
        is_plain = kind is Format.ELF and name_asked_for(member).startswith("lib")
        return kind in BINARY_FORMATS and kind is not case.tags.format and not is_plain

    foreign = list(filter(is_foreign, case.wheel.members))
    usable = (name for name in case.wheel.members if name.endswith(".py") or name in case.libraries)
    stems = set(map(stem, usable)) if foreign else set()
    return {member: stem(member) in stems for member in foreign}


def absent_from(case: WheelCase, build: Build) -> list[str]:
    """Return the imported C API names that a Python lacks, according to the catalogue."""
    absent = (name for name in c_api_imports(case) if not python_exports(build, name))
    return [name for name in absent if is_some_pythons(name) and not case.defines(name)]
