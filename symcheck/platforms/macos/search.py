"""The paths at which dyld looks for an install name."""

import posixpath
import re
from collections.abc import Iterator
from typing import cast

from symcheck.formats.macho.header import MachHeader
from symcheck.loading.objects import BY_PATH, Loaded, Route, Source
from symcheck.loading.process import Process
from symcheck.platforms.macos.spelling import split_folders

_FALLBACK = Route("fallback folders", Source.SYSTEM)
_LAST_SDK_WITH_FALLBACK = (14,)
_IN_FRAMEWORK = r"(?:^|/)(([^/]+)\.framework/(?:.*/)?\2)$"  # [getFrameworkPartialPath]


def candidates(name: str, asker: Loaded, process: Process) -> Iterator[tuple[Route, str]]:
    """Yield the paths that dyld tries for an install name. [forEachPathVariant]"""
    yield from _overrides(name, process)
    yield from _as_named(name, asker, process)
    yield from _fallbacks(name, asker, process)


def opened_candidates(name: str, caller: Loaded, process: Process) -> Iterator[tuple[Route, str]]:
    """Yield the paths that dlopen tries. A relative one is tried as `@rpath/` too."""
    yield from _overrides(name, process)
    yield from _as_named(name, caller, process)
    if not name.startswith(("/", "@")):
        yield from _as_named(f"@rpath/{name}", caller, process)
        yield _FALLBACK, f"/usr/lib/{name}"
    if "/" not in name or re.search(_IN_FRAMEWORK, name):
        yield from _fallbacks(name, caller, process)


def _kind_and_tail(name: str) -> tuple[str, str]:
    framework = re.search(_IN_FRAMEWORK, name)
    return ("FRAMEWORK", framework[1]) if framework else ("LIBRARY", posixpath.basename(name))


def _overrides(name: str, process: Process) -> Iterator[tuple[Route, str]]:
    kind, tail = _kind_and_tail(name)
    return _on_variable(process, f"DYLD_{kind}_PATH", tail)


def _as_named(name: str, asker: Loaded, process: Process) -> Iterator[tuple[Route, str]]:
    if name.startswith("@rpath/"):
        for route, folders in run_paths(asker, process):
            yield from ((route, f"{folder}/{name.removeprefix('@rpath/')}") for folder in folders)
    else:
        route = Route("path", Source.FILE, asker.path) if name.startswith("@") else BY_PATH
        yield route, _expanded(name, asker, process)


def _fallbacks(name: str, asker: Loaded, process: Process) -> Iterator[tuple[Route, str]]:
    """Yield the fallback paths, except the system's frameworks. [forEachDylibFallback]"""
    kind, tail = _kind_and_tail(name)
    if (variable := f"DYLD_FALLBACK_{kind}_PATH") in process.variables:
        yield from _on_variable(process, variable, tail)
    elif _sdk_of(asker) < _LAST_SDK_WITH_FALLBACK:
        usual = ["/Library/Frameworks"] if kind == "FRAMEWORK" else ["/usr/local/lib", "/usr/lib"]
        yield from ((_FALLBACK, f"{folder}/{tail}") for folder in usual)


def run_paths(asker: Loaded, process: Process) -> Iterator[tuple[Route, tuple[str, ...]]]:
    """Yield the run paths of an image and of each that loaded it. [forEachResolvedAtPathVar]"""
    for holder in dict.fromkeys((*asker.lineage(), process.executable)):
        folders = (_expanded(entry, holder, process) for entry in holder.image.search_path)
        yield Route("LC_RPATH", Source.FILE, holder.path), tuple(f.rstrip("/") for f in folders)


def _on_variable(process: Process, variable: str, tail: str) -> Iterator[tuple[Route, str]]:
    for folder in split_folders(process.variables.get(variable, "")):
        yield Route(variable, Source.VARIABLE), f"{folder}/{tail}"


def _expanded(path: str, holder: Loaded, process: Process) -> str:
    """Expand `@loader_path` and `@executable_path`. [expandAtLoaderPath]"""
    path = holder.image.expand(path, holder.origin)
    return re.sub(r"^@executable_path(?=/|$)", lambda _: process.executable.origin, path)


def _sdk_of(loaded: Loaded) -> tuple[int, ...]:
    header = loaded.image.header
    return cast(MachHeader, header).sdk if header.is_linked else _LAST_SDK_WITH_FALLBACK
