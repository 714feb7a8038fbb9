"""Takes the inventory of a wheel or a file. It does not depend on this machine."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from symcheck.catalogue.queries import Catalogue
from symcheck.context.wheel_case import WheelCase, architecture_of
from symcheck.evidence.libraries.msvc import RUNTIME_FILES, runtime_needed
from symcheck.evidence.symbols.c_api import is_c_api
from symcheck.evidence.wheels.framework_releases import releases_fitting
from symcheck.formats.image import Image
from symcheck.formats.kinds import Format
from symcheck.formats.names import (
    MODULE_ENDINGS,
    is_library_name,
    name_asked_for,
    without_vendor_hash,
)
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.host import disk
from symcheck.packages.entry_points import has_entry_point, module_name
from symcheck.packages.stable_abi import stable_since
from symcheck.packages.suffixes import STABLE_SUFFIX, python_tag_of
from symcheck.packages.tags import PlatformTag
from symcheck.platforms.platform import WheelPolicy
from symcheck.platforms.registry import LINUXES, platform_named
from symcheck.report.inventory import Inventory
from symcheck.report.types import BuiltFor
from symcheck.symbols import string_abi
from symcheck.wording import dotted

_NEWEST = (99, 0)
_FAMILIES = {Format.PE: "win", Format.MACH_O: "macosx"}


def wheel_inventory(case: WheelCase) -> Inventory:
    wheel, tags = case.wheel, case.tags
    requires = next(iter(wheel.fields("METADATA", "Requires-Python")), None)
    named = Inventory(wheel.path, wheel.name, wheel.version, str(tags), requires)
    if not case.tag or not case.headers:
        return named
    # One that is damaged, or for another machine, is another cause's to report: it is not absent.
    modules = {name for name in case.paths if _is_module(name, case.libraries.get(name))}
    places = (disk.relpath(case.paths[name], case.site) for name in modules)
    return replace(
        _with_needs(named, case.images, case.tag, is_stable=bool(tags.stable_from)),
        modules=tuple(sorted(set(map(_import_name, places)))),
        bundled={n: wheel.members[n].file_size for n in case.libraries if n not in modules},
        built_for=releases_fitting(case, list(case.libraries)),
        msvc_runtime=_msvc_runtimes(case) if tags.format is Format.PE else None,
    )


def _msvc_runtimes(case: WheelCase) -> dict[str, str]:
    """Map each file that needs a later runtime than 2015's to that. A bundled one is left out."""
    needs = {name: runtime_needed(image) for name, image in case.libraries.items()}
    return {
        _import_name(without_vendor_hash(name)): dotted(needed)
        for name, needed in needs.items()
        if needed and not case.ships(RUNTIME_FILES[needed])
    }


def file_inventory(path: str, image: Image) -> Inventory:
    family = _FAMILIES.get(image.header.format) or family_of(image.needed)
    tag = PlatformTag("", family, _NEWEST, architecture_of(image.header))
    is_stable = bool(re.search(f"{STABLE_SUFFIX}$", path))
    kinds = () if family in _FAMILIES.values() else FRAMEWORKS
    frameworks = {kind.module for kind in kinds if kind.claims(image)}
    fits = Catalogue().built_for((one.name for one in image.required_imports()), image.needed)
    return replace(
        _with_needs(Inventory(path), {path: image}, tag, is_stable=is_stable),
        modules=(module_name(path),) if _is_module(path, image) else (),
        built_for=tuple(BuiltFor(name, fits[name]) for name in sorted(frameworks & set(fits))),
    )


def family_of(needed: Collection[str]) -> str:
    """Return the tag family, such as `manylinux`, for binaries that need these libraries."""
    fitting = (platform for platform in LINUXES if any(map(platform.libc.has_file, needed)))
    return next(fitting, LINUXES[0]).libc.wheel_family


def _is_module(path: str, image: Image | None) -> bool:
    is_entered = image and path.endswith(MODULE_ENDINGS) and has_entry_point(image, path)
    return bool(is_entered or python_tag_of(path))


def _import_name(path: str) -> str:
    folder, name = posixpath.split(path)
    parts = [*folder.split("/"), name.partition(".")[0]]
    return ".".join(part for part in parts if part not in ("", "..", "__init__"))


def _with_needs(
    inventory: Inventory, images: Mapping[str, Image], tag: PlatformTag, *, is_stable: bool
) -> Inventory:
    own = {name for path, image in images.items() for name in (name_asked_for(path), image.name)}
    needed = {name for image in images.values() for name in image.needed}
    outside = sorted(name for name in needed if name_asked_for(name) not in own)
    # Where the tag promises nothing, the newest policy says what is commonplace.
    tag = tag if tag.libc else tag._replace(family=family_of(outside), libc=_NEWEST)
    policy = platform_named(tag.family).policy_for(tag)
    lowest, set_by = _lowest_tag(images.values(), outside, tag) if images else (None, {})
    libraries = [image for path, image in images.items() if is_library_name(path)]
    imports = {one.name for image in libraries for one in image.required_imports()}
    abis = {string_abi(name) for name in imports if name.startswith("_Z")}
    return replace(
        inventory,
        architecture=tag.architecture,
        outside=tuple(outside),
        unpromised=tuple(name for name in outside if not (policy and policy.has_library(name))),
        lowest_tag=lowest,
        lowest_tag_set_by=set_by,
        cxx11_abi=tuple(abi for abi in (0, 1) if abi in abis),
        stable_abi=_stable_abi(imports, libraries) if is_stable else None,
        gpu_architectures=_gpu_architectures(images.values()),
    )


def _lowest_tag(
    images: Collection[Image], outside: Collection[str], tag: PlatformTag
) -> tuple[str | None, dict[str, tuple[str, ...]]]:
    """Return the oldest true platform tag, and what rules out the one before it."""
    platform = platform_named(tag.family)
    if floor := max(image.minimum_system for image in images):
        floor = (floor[0], 0) if floor >= (11,) else floor
        return "macosx_{}_{}_{}".format(*floor, tag.architecture), {}
    policies = platform.policies(tag)
    if not policies or not platform.libc.version_prefix:  # a file does not say which musl it needs
        return None, {}
    libraries = list(filter(policies[-1].has_library, outside))
    needs: dict[str, list[str]] = {}
    for image in images:
        for version in image.required_versions:
            if version.file in outside and not version.weak:
                needs.setdefault(version.name, [])
        for one in image.required_imports():
            if one.library in outside and one.version in needs:
                needs[one.version].append(one.name)

    def lacked_by(policy: WheelPolicy) -> dict[str, tuple[str, ...]]:
        versions = {v: names for v, names in needs.items() if not policy.has_version(v)}
        absent = {name: _banned_imports(images, name, policy) for name in libraries}
        absent = {n: banned for n, banned in absent.items() if banned or not policy.has_library(n)}
        return {what: tuple(sorted(set(names))) for what, names in (versions | absent).items()}

    set_by: dict[str, tuple[str, ...]] = {}
    for policy in policies:
        if not (lacked := lacked_by(policy)):
            return policy.tag, set_by
        set_by = dict(sorted(lacked.items()))
    return None, set_by


def _banned_imports(images: Collection[Image], library: str, policy: WheelPolicy) -> list[str]:
    """Return the symbols taken from a library that only some builds of it export."""
    users = [image for image in images if library in image.needed]
    return [
        name
        for name in policy.banned_with([library])
        if any(image.imports_any(name) for image in users if image.required_imports())
        if not any(image.exports.defines(name) for image in images)
    ]


def _stable_abi(imports: Collection[str], libraries: Collection[Image]) -> str | None:
    """The oldest Python whose stable ABI has all that they use of the C API, if any has."""
    since = stable_since()
    outside = (
        n for n in imports if is_c_api(n) and not any(one.exports.defines(n) for one in libraries)
    )
    used = {*outside, *since.keys() & imports}
    if not used or not all(name in since for name in used):
        return None
    return "{}.{}".format(*max(since[name] for name in used))


def _gpu_architectures(images: Collection[Image]) -> tuple[str, ...]:
    codes = list(filter(None, (image.device_code() for image in images)))
    cubins = sorted({cubin for code in codes for cubin in code.cubins})
    ptx = sorted({one for code in codes for one in code.ptx})
    return (*map(str, cubins), *(f"compute_{one.number}" for one in ptx))
