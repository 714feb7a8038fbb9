"""The target as it would be with wheels installed, on the Python and machine that they are for."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from symcheck.formats.header import Header
from symcheck.formats.image import Image
from symcheck.packages.distributions import Distribution
from symcheck.packages.suffixes import suffix_of
from symcheck.packages.tags import Build, PlatformTag, Tags
from symcheck.packages.wheel import Wheel
from symcheck.packages.wheel_tree import WheelTree
from symcheck.platforms.platform import Platform, WheelPolicy
from symcheck.platforms.registry import platform_named
from symcheck.targets.interpreter import Interpreter
from symcheck.targets.target import Target


def with_wheels(target: Target, wheels: Sequence[Wheel], *, alone: bool = False) -> Target:
    """Each replaces any installed copy of its distribution. `alone`, they replace every package."""
    paths, real = target.import_path, target.tree.real_path
    site, prefix = real(paths.site_packages[0]), real(target.prefix)
    latest = {wheel.name: wheel for wheel in wheels}
    if alone:
        below = target.tree
        supplied = below.laid_in(site) if isinstance(below, WheelTree) else ()
        hidden = {f"{site}/{name}" for name in below.names(site) if name not in supplied}
        paths = paths._replace(folders=(), site_packages=(), editable={}, redirects={})
    else:
        replaced = (found for found in target.installed.all if found.name in latest)
        hidden = {path for old in replaced for path in _files_of(old)}
    tree = WheelTree(target.tree, hidden)
    for wheel in latest.values():
        tree.add(wheel, site, prefix)
    # First on the path, so that no source checkout of the same package stands in for the wheel.
    folders = (site, *(folder for folder in paths.folders if real(folder) != site))
    paths = paths._replace(folders=folders, site_packages=(site, *paths.site_packages[1:]))
    tops = tree.laid_in(site)
    redirects = {m: file for m, file in paths.redirects.items() if m.partition(".")[0] not in tops}
    return replace(target, tree=tree, import_path=paths._replace(redirects=redirects))


def _files_of(distribution: Distribution) -> Iterator[str]:
    tree = distribution.tree
    base = tree.real_path(os.path.dirname(distribution.record))
    yield tree.real_path(distribution.record)
    for library in distribution.libraries:
        yield f"{tree.real_path(os.path.dirname(library))}/{os.path.basename(library)}"
    for line in tree.read_text(f"{distribution.record}/RECORD").splitlines():
        yield os.path.normpath(os.path.join(base, line.rsplit(",", 2)[0].strip('"')))


def suits_python(target: Target, tags: Tags) -> bool:
    return tags.suit_python(_build_of(target.interpreter))


def suits_machine(target: Target, tags: Tags) -> bool:
    def runs_here(tag: PlatformTag) -> bool:
        is_ours = tag.family == target.platform.libc.wheel_family
        has_libc = tag.family == "linux" or (is_ours and tag.libc <= target.system.version)
        return has_libc and tag.architecture == target.system.processor.architecture

    return tags.is_for_any_machine or any(map(runs_here, tags.linux))


def other_build(target: Target, tags: Tags) -> Build | None:
    """The CPython to imagine, if the wheel is for one that the target is not."""
    if suits_python(target, tags):
        return None
    if tags.stable_from:
        return Build(tags.stable_from, "" if "abi3" in tags.abis else "t")
    return next(iter(tags.builds), None)


def on_python(target: Target, wheel: Wheel, build: Build | None = None) -> Target:
    """With an imagined interpreter, whose suffixes are those in the wheel that it would import."""
    build = build or _build_of(target.interpreter)
    named = {".so", *map(suffix_of, wheel.binaries)}
    suffixes = sorted(filter(build.imports, named), key=lambda suffix: (-len(suffix), suffix))
    interpreter = target.interpreter._replace(
        version=build.version, abi_flags=build.flags, suffixes=tuple(suffixes)
    )
    return replace(target, interpreter=interpreter, system=target.system.without_python())


def on_machine(target: Target, wheel: Wheel, images: Sequence[Image], sample: Header) -> Target:
    """With a stand-in for the system of the wheel's tag, made to fit those of its images.

    `sample` is the header of any binary for that system.
    """
    tag = wheel.tags.linux[0]
    platform = platform_named(tag.family)
    names = set(map(os.path.basename, wheel.binaries))
    system = platform.stand_in(
        target.system, sample, images, names, usual_policy(platform, wheel.tags, tag.architecture)
    )
    target = on_python(target, wheel)
    return replace(target, platform=platform, system=system, variables={}, named_gpus=())


def usual_policy(platform: Platform, tags: Tags, architecture: str) -> WheelPolicy | None:
    """Where the tags promise nothing, the newest policy says what is commonplace."""
    newest = PlatformTag("", platform.libc.wheel_family, (99, 0), architecture)
    return platform.policy_for(next((tag for tag in tags.linux if tag.libc), newest))


def _build_of(interpreter: Interpreter) -> Build:
    return Build(interpreter.version[:2], interpreter.abi_flags)
