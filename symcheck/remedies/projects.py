"""Installs in the words of uv, Poetry, PDM or pixi, whose next run would undo pip's."""

import re
from itertools import pairwise

from symcheck.host.shell import CHANNEL_PLACEHOLDER, INDEX_PLACEHOLDER, command_line
from symcheck.packages.dependencies import Dependencies, admits, specifier_in
from symcheck.packages.distributions import project_in
from symcheck.remedies.pins import Pin, pins_of
from symcheck.simulation.changes import Install
from symcheck.targets.projects import Project, locked_versions
from symcheck.targets.target import Target

# Each installs the lock file's releases from its sources, and leaves other packages.
_SYNC = {
    "uv": ("sync", "--inexact"),
    "poetry": ("install", "--no-root"),
    "pdm": ("sync", "--no-self"),
}
_DEFAULT = ((), ("--dev",), ("--group", "dev"))
# The option of the sync for each that names a table in `add`.
_IN_SYNC = {
    "uv": {"--optional": "--extra={}", "--group": "--group={}", "--package": "--all-packages"},
    "poetry": {"--optional": "--extras={}", "--group": "--with={}"},
    "pdm": {"--group": "--group={}"},
}
_FOLDER_OPTIONS = {"uv": "--project", "poetry": "--directory", "pdm": "--project"}


def project_command(target: Target, project: Project, install: Install) -> str | None:
    """Return the project's command for an install, or None if the plain one will last."""
    is_named = all(re.match(r"[\w.-]+(?:$|[ <>=!~\[])(?!@)", one) for one in install.requirements)
    is_elsewhere = {"--target", "-e", "--ignore-installed"}.intersection(install.start)
    if install.compiles or install.displaces or is_elsewhere or not is_named:
        return None
    wanted = [_past_installed(target, install, one) for one in install.requirements]
    names = [project_in(one) for one in wanted]
    is_unsure = {INDEX_PLACEHOLDER, CHANNEL_PLACEHOLDER}.intersection(install.start)
    if project.tool == "pixi":
        return (
            None
            if is_unsure and not install.restores
            else _by_pixi(target, project, install, wanted)
        )
    locked = locked_versions(target, project)
    # The project knows where its own packages come from, and leaves the others as they are.
    is_foreign = any(
        name not in locked and (is_unsure or target.installed.get(name)) for name in names
    )
    if "--force-reinstall" in install.start or is_foreign or any("+" in one for one in wanted):
        return None
    is_here, pins = project.folder == target.tree.cwd, pins_of(target, project)
    place = () if is_here else (_FOLDER_OPTIONS[project.tool], project.folder)
    if all(admits(specifier_in(one), locked.get(project_in(one), "")) for one in wanted):
        # Only the environment has drifted.
        if (groups := _groups_to_sync(target, project.tool, pins, names)) is not None:
            return command_line([project.tool, *_SYNC[project.tool], *place, *groups])
        return install._replace(requirements=tuple(f"{n}=={locked[n]}" for n in names)).command
    if pinned_beyond_add(target, project, install):
        return None
    *earlier, last = _additions(pins, wanted)
    # Until each pin has been changed, the project may have no solution.
    unsolved = {"uv": ("--frozen",), "pdm": ("--no-sync",)}.get(project.tool, ())
    lines = [*([*unsolved, *words] for words in earlier), last]
    return " && ".join(command_line([project.tool, "add", *place, *words]) for words in lines)


def pinned_beyond_add(target: Target, project: Project, install: Install) -> list[str]:
    """Return the packages of an install whose pins `add` could not write again in full."""
    pinned = {pin.name for pin in pins_of(target, project) if pin.kept is None}
    return [] if install.restores else sorted(pinned & set(map(project_in, install.requirements)))


def _past_installed(target: Target, install: Install, requirement: str) -> str:
    """Give an upgrade a lower bound, since `add` leaves the pin of a bare name as it is."""
    present = target.installed.get(requirement)
    is_upgrade = present and present.version and install.upgrades
    return f"{requirement}>{present.version}" if present and is_upgrade else requirement


def _additions(pins: list[Pin], wanted: list[str]) -> list[list[str]]:
    """Return the arguments of an `add` for each table that pins one. Extras and markers stay."""
    tables: dict[tuple[str, ...], list[str]] = {}
    for one in wanted:
        name = project_in(one)
        for pin in [pin for pin in pins if pin.name == name] or [Pin(name, ())]:
            entry = one if "[" in one else name + pin.extras + specifier_in(one)
            tables.setdefault(pin.options + (pin.kept or ()), []).append(entry + pin.marker)
    return [[*options, *entries] for options, entries in tables.items()]


def _groups_to_sync(
    target: Target, tool: str, pins: list[Pin], names: list[str]
) -> list[str] | None:
    """Return the options with which a sync covers the packages, or None if none are known."""
    chosen: dict[str, None] = {}
    left, installed = set(names), target.installed.get
    for options in sorted({pin.options for pin in pins}, key=lambda o: (o not in _DEFAULT, o)):
        own = {pin.name for pin in pins if pin.options == options}
        roots = [*filter(None, map(installed, own))]
        covered = own.union(*(Dependencies(r, installed, target.markers).required for r in roots))
        # Poetry 1 removes the extras that are not named.
        is_in_use = tool == "poetry" and "--optional" in options and roots
        if (is_in_use or left & covered) and options not in _DEFAULT:
            spelled = (_IN_SYNC[tool].get(option, "").format(n) for option, n in pairwise(options))
            chosen |= dict.fromkeys(filter(None, spelled))
        left -= covered
    return None if left else list(chosen)


def _by_pixi(target: Target, project: Project, install: Install, wanted: list[str]) -> str:
    place = () if project.folder == target.tree.cwd else ("--manifest-path", project.manifest)
    which = () if project.environment == "default" else ("--environment", project.environment)
    if "--force-reinstall" in install.start:
        return command_line(["pixi", "reinstall", *place, *which, *map(project_in, wanted)])
    kind = () if install.tool == "conda" else ("--pypi",)
    lines = [
        ["add", *place, *kind, *words] for words in _additions(pins_of(target, project), wanted)
    ]
    lines += (
        [["install", *place, *which]] if which or any("--feature" in one for one in lines) else []
    )
    return " && ".join(command_line(["pixi", *words]) for words in lines)
