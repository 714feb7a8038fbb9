"""Where a project's manifests pin each package, as the options of its tool's `add` command."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from symcheck.packages.distributions import project_in
from symcheck.targets.projects import Project, locked_packages, read_toml
from symcheck.targets.target import Target

Table = tuple[tuple[str, ...], Any]  # the options that name it, and its list or table of entries
_POETRY_OPTIONS = ("source", "python", "platform", "allow-prereleases")
_IN_REQUIREMENT = ("version", "extras", "markers")


class Pin(NamedTuple):
    name: str
    options: tuple[str, ...]  # empty for the project's main dependencies
    extras: str = ""  # with its brackets
    marker: str = ""  # with its semicolon
    kept: tuple[str, ...] | None = ()  # options for the rest of it; None if `add` would lose some


def pins_of(target: Target, project: Project) -> list[Pin]:
    """Return the pins of the project and of its workspace, up to any malformed table."""
    pins: list[Pin] = []
    with suppress(TypeError, AttributeError):
        for options, entries in _tables(target, project):
            for entry in (one for one in entries if isinstance(one, str)):
                pins.append(
                    _pin(entry, options, entries[entry] if isinstance(entries, dict) else "")
                )
        if project.tool == "poetry":
            pins = [*_with_poetry_details(pins, read_toml(target, project.manifest))]
    return pins


def _pin(entry: str, options: tuple[str, ...], value: object) -> Pin:
    details = value if isinstance(value, dict) else {}
    named = f"[{','.join(details.get('extras', ()))}]".replace("[]", "")
    extras = re.findall(r"^[\w. -]+(\[[\w., -]+\])", entry) or [named]
    marker = entry.partition(";")[2] or details.get("markers", "")
    return Pin(project_in(entry), options, extras[0], marker and f"; {marker.strip()}")


def _with_poetry_details(pins: list[Pin], settings: dict[str, Any]) -> Iterator[Pin]:
    """Yield the pins with what `tool.poetry` adds to them, all of which `poetry add` replaces."""
    own = settings.get("tool", {}).get("poetry", {})
    tables: dict[tuple[str, ...], Any] = {
        ("--group", name): g.get("dependencies", {}) for name, g in own.get("group", {}).items()
    }
    tables["--dev",] = own.get("dev-dependencies", {})
    for pin in pins:
        table = tables.get(pin.options, own.get("dependencies", {}))
        value = next((table[name] for name in table if project_in(name) == pin.name), "")
        details = {} if isinstance(value, str) else value
        if isinstance(details, dict) and details.keys() <= {*_POETRY_OPTIONS, *_IN_REQUIREMENT}:
            named = (f"--{key}={details[key]}" for key in _POETRY_OPTIONS if details.get(key))
            yield pin._replace(kept=tuple(word.removesuffix("=True") for word in named))
        elif not (isinstance(details, dict) and details.get("optional") and not pin.options):
            yield pin._replace(kept=None)
    for name, entries in own.get("extras", {}).items():
        yield from (Pin(project_in(entry), ("--optional", name), kept=None) for entry in entries)


def _tables(target: Target, project: Project) -> Iterator[Table]:
    settings = read_toml(target, project.manifest)
    if project.tool == "pixi":
        features = settings.get("tool", {}).get("pixi", settings).get("feature", {})
        for name, feature in features.items():
            for kind in ("dependencies", "pypi-dependencies"):
                yield ("--feature", name), feature.get(kind, ())
        return
    yield from _own_tables(project.tool, settings)
    for entry in locked_packages(target, project) if project.tool == "uv" else ():
        source = entry.get("source", {})
        if (member := source.get("editable") or source.get("virtual") or ".") != ".":
            path = posixpath.join(project.folder, member, "pyproject.toml")
            for options, entries in _own_tables("uv", read_toml(target, path)):
                yield ("--package", entry["name"], *options), entries


def _own_tables(tool: str, settings: dict[str, Any]) -> Iterator[Table]:
    standard, own = settings.get("project", {}), settings.get("tool", {}).get(tool, {})
    in_group = ("--dev", "--group") if tool == "pdm" else ("--group",)
    in_extra = ("--group",) if tool == "pdm" else ("--optional",)
    yield (), standard.get("dependencies") or own.get("dependencies", ())
    for name, entries in standard.get("optional-dependencies", {}).items():
        yield (*in_extra, name), entries
    groups = {name: group.get("dependencies", ()) for name, group in own.get("group", {}).items()}
    groups |= settings.get("dependency-groups", {})
    older = own.get("dev-dependencies", {})  # from before there were standard groups
    if tool == "pdm":
        groups |= older
    else:
        yield ("--dev",), older
    yield from (((*in_group, name), entries) for name, entries in groups.items())
