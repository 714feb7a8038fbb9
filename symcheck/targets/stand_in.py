"""A target that only stands in for the Python and the machine that some tags name."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from symcheck.errors import InputError
from symcheck.packages.tags import ARCHITECTURES, Build, PlatformTag, Tags
from symcheck.packages.wheel import Wheel
from symcheck.platforms.platform import AssumedPython
from symcheck.platforms.registry import platform_named
from symcheck.targets.c_api import is_some_pythons, python_exports
from symcheck.targets.interpreter import Interpreter
from symcheck.targets.target import Target
from symcheck.targets.wheels import (
    build_of,
    oldest_builds,
    suits,
    suits_python,
    with_wheels,
)

_OF_OTHER_SYSTEMS = {"nt", "msvcrt", "winreg", "winsound", "_winapi", "_overlapped", "_scproxy"}


def stand_in_for(
    given: Target, tag: PlatformTag, build: Build, *, is_stable: bool = False
) -> Target:
    """Return a stand-in target. The given one's packages stay only if they suit it."""
    platform = platform_named(tag.family)
    is_same_system = platform is given.platform and tag.processor == given.system.processor
    is_alike = is_same_system and build == build_of(given.interpreter)
    target = given if is_alike else with_wheels(given, [], alone=True)
    python = AssumedPython(build, partial(_python_has, build, is_stable))
    interpreter = Interpreter(
        f"python{build.release}",
        build.version,
        build.flags,
        build.suffixes(tag.triplet),
        "/usr",
        given.interpreter.standard_library,
        built_in=(*(sys.stdlib_module_names - _OF_OTHER_SYSTEMS), *platform.own_modules),
    )
    return replace(
        target,
        platform=platform,
        system=platform.stand_in(target.tree, tag, python),
        interpreter=interpreter,
        variables=platform.usual_variables,
        named_gpus=given.named_gpus or (),
        stands_in_for=f"CPython {build.release} on {tag.tag}",
    )


def _python_has(build: Build, is_stable: bool, name: str) -> bool | None:
    if python_exports(build, name, is_stable=is_stable):
        return True
    return False if name.startswith(("Py", "_Py")) and is_some_pythons(name) else None


def stand_in_for_wheel(
    given: Target, wheel: Wheel, tag: PlatformTag | None, partners: Sequence[Tags] = ()
) -> Target | None:
    """Return a stand-in for a wheel, or None if the given target suits it or none can.

    `tag` picks one of the machines that the wheel is for. It is the oldest system and Python on
    which the wheels with the `partners` tags can be installed too.
    """
    tags = wheel.tags
    if tag is None and all(suits(given, one) for one in (tags, *partners)):
        return None
    tag = tag or (own_tag(given) if tags.is_for_any_machine else next(iter(tags.machines), None))
    builds = oldest_builds(wheel) or (
        [build_of(given.interpreter)] if suits_python(given, tags) else []
    )
    if not builds or tag is None or tag.architecture not in ARCHITECTURES:
        return None
    if tags.stable_from and tag.family == "win":  # an older one searches PATH, and so hides faults
        builds = [max(builds[0], Build((3, 8), ""))]
    for other in partners:
        builds += other.builds or [Build(other.stable_from or builds[0].version, "")]
        alike = (one for one in other.machines if _system_of(one) == _system_of(tag))
        tag = max(tag, next(alike, tag), key=lambda one: one.libc)
    shared = (b for b in builds if all(one.suit_python(b) for one in (tags, *partners)))
    return stand_in_for(given, tag, next(shared, builds[0]), is_stable=bool(tags.stable_from))


def _system_of(tag: PlatformTag) -> tuple[str, str]:
    return tag.family, tag.architecture


def requested_stand_in(
    given: Target, platform: str | None, python: str | None, extra: Mapping[str, str]
) -> Target:
    """Return the stand-in for `--platform` and `--python-version`, by default the given's."""
    tag = PlatformTag.parse(platform) if platform is not None else own_tag(given)
    if tag is None or tag.architecture not in ARCHITECTURES:
        example = "such as manylinux_2_28_aarch64, macosx_11_0_arm64 or win_amd64"
        raise InputError(f"give --platform the tag of a platform, {example}")
    build = build_of(given.interpreter) if python is None else _named_build(python)
    target = stand_in_for(given, tag, build)
    listed = extra.get("PYTHONPATH", "").split(os.pathsep)
    folders = (*map(target.tree.absolute, filter(None, listed)), *target.import_path.folders)
    paths = target.import_path._replace(folders=tuple(dict.fromkeys(folders)))
    return replace(target, variables={**target.variables, **extra}, import_path=paths)


def own_tag(target: Target) -> PlatformTag | None:
    family = target.platform.libc.wheel_family
    return PlatformTag.naming(
        family, target.system.version[:2], target.system.processor.architecture
    )


def _named_build(text: str) -> Build:
    found = re.fullmatch(r"(?:(2)\.?(7)|(3)\.?(\d{1,2}))(?:\.\d+)?(t?)", text)
    if found is None:
        raise InputError(f"`{text}` is not a version of Python, such as 3.12 or 3.14t")
    version = int(found[1] or found[3]), int(found[2] or found[4])
    if found[5] and version < (3, 13):
        raise InputError(f"there is no Python {text}: free-threaded builds came with 3.13")
    return Build(version, "mu" if version < (3,) else "m" if version < (3, 8) else found[5])
