"""Where a wheel's modules do not suit the Pythons that its tags name."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symcheck.evidence.entry_points import expected_entries, module_name
from symcheck.evidence.wheel_case import WheelCase
from symcheck.packages.tags import Build
from symcheck.report import Fix
from symcheck.wording import listing

_ONE_PYTHON = re.compile(r"\.cpython-\d")
_MACHINE = re.compile(r"\.cpython-\w+-(\w+)-linux-(gnu|musl)\w*\.so$")
_TRIPLET_NAMES = {"i686": "i386", "armv7l": "arm", "ppc64le": "powerpc64le", "ppc64": "powerpc64"}


class Breach(NamedTuple):
    message: str
    notes: Sequence[str]
    symbols: Sequence[str]
    fix: Fix


def python_breaches(case: WheelCase) -> Iterator[Breach]:
    modules = _modules(case)
    for build in case.tags.builds:
        yield from _unseen(case, modules, build)
        yield from _unicode_width(case, build)
        if build.version != case.base.interpreter.version[:2]:
            yield from _absent_functions(case, build)
    if not case.tags.builds and (case.tags.stable_from or "none" in case.tags.abis):
        yield from _tied_to_one_python(case, modules)
    yield from _other_triplets(case, modules)
    if "PyFPE_jbuf" in _imported(case):
        message = "it needs a Python configured `--with-fpectl`, which no tag promises"
        yield Breach(message, [], ["PyFPE_jbuf"], Fix("build it with an ordinary Python"))


def _modules(case: WheelCase) -> list[list[str]]:
    """The members that are extension modules; the builds of one module come together."""
    groups: dict[tuple[str, str], list[str]] = {}
    for member, image in case.libraries.items():
        name = module_name(member)
        entries = (*expected_entries(name, (2,)), *expected_entries(name, (3, 15)))
        if member.endswith(".so") and any(map(image.symbols.defines, entries)):
            groups.setdefault((os.path.dirname(member), name), []).append(member)
    return list(groups.values())


def _suffix(member: str) -> str:
    return "." + os.path.basename(member).partition(".")[2]


def _imported(case: WheelCase) -> list[str]:
    names = (r.name for image in case.libraries.values() for r in case.imports_of(image))
    return list(dict.fromkeys(name for name in names if name.startswith(("Py", "_Py"))))


def _unseen(case: WheelCase, modules: list[list[str]], build: Build) -> Iterator[Breach]:
    def is_seen(member: str) -> bool:
        entries = expected_entries(module_name(member), build.version)
        has_entry = any(map(case.libraries[member].symbols.defines, entries))
        return has_entry and build.imports(_suffix(member))

    if unseen := [group[0] for group in modules if not any(map(is_seen, group))]:
        fix = Fix(f"delete the old build, then build the wheel with {build} alone")
        message = f"it is tagged `{build}`, but holds modules for another Python"
        yield Breach(message, [f"they are {listing(unseen)}"], [], fix)


def _tied_to_one_python(case: WheelCase, modules: list[list[str]]) -> Iterator[Breach]:
    """A wheel for any Python may hold a build for each, but one for the stable ABI has no need."""
    tied = [
        group[0]
        for group in modules
        if all(_ONE_PYTHON.match(_suffix(member)) for member in group)
        if len(group) == 1 or case.tags.stable_from
    ]
    if tied and not case.tags.is_for_any_machine:
        tag = f"{'.'.join(case.tags.pythons)}-{'.'.join(case.tags.abis)}"
        fix = Fix(
            "tag the wheel for that Python",
            alternatives=(Fix("build for the stable ABI, and name the modules `.abi3.so`"),),
        )
        message = f"it is tagged `{tag}`, but holds modules that only one Python imports"
        yield Breach(message, [f"they are {listing(tied)}"], [], fix)


def _other_triplets(case: WheelCase, modules: list[list[str]]) -> Iterator[Breach]:
    """A cross build may name its modules for the machine that it ran on."""
    machine = _TRIPLET_NAMES.get(case.architecture, case.architecture)
    is_glibc = any(platform.family == "manylinux" for platform in case.tags.linux)

    def is_wrong(member: str) -> bool:
        named = _MACHINE.search(member)
        return bool(named and (named[1] != machine or (is_glibc and named[2] == "musl")))

    if case.tags.linux and (wrong := [g[0] for g in modules if all(map(is_wrong, g))]):
        message = f"it is tagged `{case.tags.linux[0].tag}`, but its modules are named for another"
        fix = Fix(
            "take the suffix from the target's Python; setuptools reads SETUPTOOLS_EXT_SUFFIX"
        )
        yield Breach(f"{message} platform", [f"they are {listing(wrong)}"], [], fix)


def _unicode_width(case: WheelCase, build: Build) -> Iterator[Breach]:
    if build.version >= (3, 3):
        return
    wrong = "PyUnicodeUCS" if not build.flags else f"PyUnicodeUCS{2 if 'u' in build.flags else 4}"
    if names := [name for name in _imported(case) if wrong in name]:
        width = "UCS4" if "UCS4" in names[0] else "UCS2"
        true = build._replace(flags="mu" if width == "UCS4" else "m")
        message = f"it is tagged `{build}`, but was built for a {width} Python"
        yield Breach(message, [], names, Fix(f"give it the ABI tag `{true}`"))


def _absent_functions(case: WheelCase, build: Build) -> Iterator[Breach]:
    """With no such interpreter at hand, the catalogue knows what it exports."""
    from symcheck.evidence.history import series

    catalogue, wanted = case.session.catalogue, ".".join(map(str, build.version))
    known = {series(release.version) for release in catalogue.releases("cpython")}
    if wanted not in known or set(build.flags) & set("dt") or build.version < (3,):
        return
    absent = [
        name
        for name in _imported(case)
        if (having := catalogue.having(name).get("cpython")) and wanted not in map(series, having)
        if not case.defines(name)
    ]
    if absent:
        message = f"it is tagged `{build}`, but uses functions that Python {wanted} does not have"
        yield Breach(message, [], absent, Fix(f"build it with Python {wanted}"))
