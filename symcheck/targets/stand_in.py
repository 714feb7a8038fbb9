"""A target that only stands in for the Python and the machine that some tags name."""

import re
import sys
from dataclasses import replace
from functools import partial

from symcheck.errors import InputError
from symcheck.packages.tags import ARCHITECTURES, Build, PlatformTag
from symcheck.packages.wheel import Wheel
from symcheck.platforms.registry import platform_named
from symcheck.targets.c_api import python_exports
from symcheck.targets.interpreter import Interpreter
from symcheck.targets.target import Target
from symcheck.targets.wheels import (
    build_of,
    oldest_builds,
    suits_machine,
    suits_python,
    with_wheels,
)

_OF_OTHER_SYSTEMS = {"nt", "msvcrt", "winreg", "winsound", "_winapi", "_overlapped", "_scproxy"}


def stand_in_for(
    given: Target, tag: PlatformTag, build: Build, *, is_stable: bool = False
) -> Target:
    """The given target's packages stay only if they are for that Python and that machine."""
    platform = platform_named(tag.family)
    is_alike = (
        build == build_of(given.interpreter)
        and platform is given.platform
        and tag.processor == given.system.processor
    )
    target = given if is_alike else with_wheels(given, [], alone=True)
    interpreter = Interpreter(
        f"python{build.release}",
        build.version,
        build.flags,
        build.suffixes(tag.triplet),
        "/usr",
        given.interpreter.standard_library,
        built_in=tuple(sys.stdlib_module_names - _OF_OTHER_SYSTEMS),
    )
    return replace(
        target,
        platform=platform,
        system=platform.stand_in(
            target.tree, tag, partial(python_exports, build, is_stable=is_stable)
        ),
        interpreter=interpreter,
        variables={},
        named_gpus=given.named_gpus or (),
        stands_in_for=f"CPython {build.release} on {tag.tag}",
    )


def stand_in_for_wheel(given: Target, wheel: Wheel) -> Target | None:
    """None if the given target suits the wheel, or if nothing can stand in for one that does."""
    tags = wheel.tags
    if suits_machine(given, tags) and suits_python(given, tags):
        return None
    tag = _own_tag(given) if tags.is_for_any_machine else next(iter(tags.linux), None)
    builds = oldest_builds(wheel) or (
        [build_of(given.interpreter)] if suits_python(given, tags) else []
    )
    if not builds or tag is None or tag.architecture not in ARCHITECTURES:
        return None
    return stand_in_for(given, tag, builds[0], is_stable=bool(tags.stable_from))


def requested_stand_in(given: Target, platform: str | None, python: str | None) -> Target:
    """For `--platform` and `--python-version`. The one that is left out is the given target's."""
    tag = PlatformTag.parse(platform) if platform is not None else _own_tag(given)
    if tag is None or tag.architecture not in ARCHITECTURES:
        example = "such as manylinux_2_28_aarch64 or musllinux_1_2_x86_64"
        raise InputError(f"give --platform the tag of a Linux platform, {example}")
    build = build_of(given.interpreter) if python is None else _named_build(python)
    return stand_in_for(given, tag, build)


def _own_tag(target: Target) -> PlatformTag | None:
    family, libc = target.platform.libc.wheel_family, "_".join(map(str, target.system.version[:2]))
    return PlatformTag.parse(f"{family}_{libc}_{target.system.processor.architecture}")


def _named_build(text: str) -> Build:
    found = re.fullmatch(r"(?:(2)\.?(7)|(3)\.?(\d{1,2}))(?:\.\d+)?(t?)", text)
    if found is None:
        raise InputError(f"`{text}` is not a version of Python, such as 3.12 or 3.14t")
    version = int(found[1] or found[3]), int(found[2] or found[4])
    if found[5] and version < (3, 13):
        raise InputError(f"there is no Python {text}: free-threaded builds came with 3.13")
    return Build(version, "mu" if version < (3,) else "m" if version < (3, 8) else found[5])
