"""The target as it would be with wheels installed, and whether their tags suit it."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from symcheck.packages.distributions import Ambiguous, Distribution, record_hashes
from symcheck.packages.tags import Build, PlatformTag, Tags
from symcheck.packages.wheel import Wheel
from symcheck.packages.wheel_tree import WheelTree
from symcheck.platforms.platform import Platform, WheelPolicy
from symcheck.targets.interpreter import Interpreter
from symcheck.targets.site_folders import SiteFolders
from symcheck.targets.target import Target

_LAST_MINOR = 40


def with_wheels(
    target: Target,
    wheels: Sequence[Wheel],
    *,
    without: Collection[str] = (),
    alone: bool = False,
    first: bool = True,
    installer: str = "",
) -> Target:
    """Return the target with wheels installed over it. With `alone`, they are all it has.

    They come `first` on the path, so that no checkout of the same package stands in for one.
    `without` names distributions to uninstall.
    """
    paths, real = target.import_path, target.tree.real_path
    site, prefix = real(paths.site_packages[0]), real(target.prefix)
    latest = {wheel.name: wheel for wheel in wheels}
    if alone:
        hidden = {f"{site}/{name}" for name in target.tree.names(site)}
        paths = paths._replace(folders=(), site_packages=(), editable={}, redirects={}, hooks=())
    else:
        replaced = (found for found in target.installed.all if found.name in (*latest, *without))
        hidden = {path for old in replaced for path in _files_of(old)}
        hidden |= _emptied_folders(target, site, hidden)
    tree = WheelTree(target.tree, hidden)
    for wheel in latest.values():
        tree.add(wheel, site, prefix, installer)
    folders = [site if real(folder) == site else folder for folder in paths.folders]
    folders.insert(0 if first else len(folders), site)
    tops, added = tree.laid_in(site), SiteFolders(tree)
    added.read_path_files(site, tops)
    paths = paths._replace(
        folders=tuple(dict.fromkeys((*folders, *filter(tree.is_dir, added.folders)))),
        site_packages=(site, *paths.site_packages[1:]),
        hooks=(*paths.hooks, *added.hooks),
    )
    redirects = {m: file for m, file in paths.redirects.items() if m.partition(".")[0] not in tops}
    return replace(target, tree=tree, import_path=paths._replace(redirects=redirects))


def _files_of(distribution: Distribution) -> Iterator[str]:
    if isinstance(distribution, Ambiguous):
        yield from (path for one in distribution.candidates for path in _files_of(one))
    tree = distribution.tree
    base = tree.real_path(posixpath.dirname(distribution.record))
    yield tree.real_path(distribution.record)
    for library in distribution.libraries:
        yield f"{tree.real_path(posixpath.dirname(library))}/{posixpath.basename(library)}"
    for name in record_hashes(tree.read_text(f"{distribution.record}/RECORD").splitlines()):
        yield posixpath.normpath(posixpath.join(base, name))


def _emptied_folders(target: Target, site: str, removed: set[str]) -> set[str]:
    """Return the folders that an uninstall takes along. Each would be a namespace package."""
    emptied: set[str] = set()
    parents = {
        str(folder)
        for path in {*map(posixpath.dirname, removed)}
        for folder in (PurePosixPath(path), *PurePosixPath(path).parents)
    }
    for folder in sorted((f for f in parents if f.startswith(f"{site}/")), reverse=True):
        paths = (f"{folder}/{name}" for name in target.tree.names(folder) if name != "__pycache__")
        if all(path in removed or path in emptied for path in paths):
            emptied.add(folder)
    return emptied


def suits(target: Target, tags: Tags) -> bool:
    return suits_machine(target, tags) and suits_python(target, tags)


def suits_python(target: Target, tags: Tags) -> bool:
    return tags.suit_python(build_of(target.interpreter))


def suits_machine(target: Target, tags: Tags) -> bool:
    def runs_here(tag: PlatformTag) -> bool:
        is_ours = tag.family == target.platform.libc.wheel_family
        has_libc = tag.family == "linux" or (is_ours and tag.libc <= target.system.version)
        return has_libc and tag.processor == target.system.processor

    return tags.is_for_any_machine or any(map(runs_here, tags.machines))


def oldest_builds(wheel: Wheel) -> list[Build]:
    """The CPythons that it names; for the stable ABI, the oldest of each kind that takes it."""
    tags, start = wheel.tags, wheel.tags.stable_from
    if start is None:
        return tags.builds
    later = ((3, minor) for minor in range(start[1], _LAST_MINOR))
    version = next(filter(wheel.allows_python, later), start)
    flags = {"abi3": "m" if version < (3, 8) else "", "abi3t": "t"}
    return [Build(version, flags[abi]) for abi in flags if abi in tags.abis]


def admits_a_python(wheel: Wheel) -> bool:
    """Whether its `Requires-Python` leaves any of the Pythons that its tags allow."""
    tags = wheel.tags
    every = [(2, 7), *((3, minor) for minor in range(_LAST_MINOR))]
    if tags.builds:
        allowed = [build.version for build in tags.builds]
    elif tags.stable_from:
        allowed = [series for series in every if series >= tags.stable_from]
    else:
        allowed = [series for series in every if tags.suit_python(Build(series, ""))]
    return not allowed or any(map(wheel.allows_python, allowed))


def usual_policy(platform: Platform, tags: Tags, architecture: str) -> WheelPolicy | None:
    """Return the tags' policy, or the newest one if they promise nothing."""
    newest = PlatformTag("", platform.libc.wheel_family, (99, 0), architecture)
    return platform.policy_for(next((tag for tag in tags.machines if tag.libc), newest))


def build_of(interpreter: Interpreter) -> Build:
    return Build(interpreter.version[:2], interpreter.abi_flags)
