"""The lists of folders in which a library is looked for, in the loader's order."""

import os
import re
from collections.abc import Iterator

from symcheck.formats.elf import constants as elf
from symcheck.loading.objects import Loaded, Route
from symcheck.loading.process import Process
from symcheck.platforms.linux.system import System

SearchList = tuple[Route, tuple[str, ...]]

_TOKEN = re.compile(r"\$(?:\{(ORIGIN|LIB|PLATFORM)\}|(ORIGIN|LIB|PLATFORM)(?![A-Za-z0-9_]))")
_MUSL_ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")


def origin_of(path: str) -> str:
    """Links stay unresolved, so a linked library searches beside the link."""
    absolute = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    return absolute.rpartition("/")[0] or "/"


def expand(text: str, owner: Loaded, system: System) -> str:
    if "$" not in text or system.is_musl:
        return text

    def value(token: re.Match[str]) -> str:
        name = token[1] or token[2]
        if name == "ORIGIN":
            return owner.origin
        return system.lib_token if name == "LIB" else system.cpu.platform

    return _TOKEN.sub(value, text)


def search_lists(consumer: Loaded | None, process: Process, system: System) -> Iterator[SearchList]:
    """The cache is among them as a list with no folders. A preload has no requester."""
    chain = dict.fromkeys((*(consumer.lineage() if consumer else ()), process.executable))
    if system.is_musl:
        yield Route("LD_LIBRARY_PATH"), _split_musl(process.library_path)
        # Only dlopen makes the executable a parent, so a preload's chain does not reach it.
        is_preloaded = consumer is None or [*consumer.lineage()][-1] in process.preloads
        owners = (o for o in chain if not (is_preloaded and o is process.executable))
        yield from map(_musl_list, owners)
        yield Route("default path"), system.default_folders
        return
    consumer = consumer or process.executable
    runpath = consumer.image.runpath
    if runpath is None:
        for owner in chain:
            if owner.image.rpath and owner.image.runpath is None:
                yield Route("RPATH", owner.path), _split(owner.image.rpath, ":", owner, system)
    if process.library_path:
        folders = _split(process.library_path, "[:;]", process.executable, system)
        yield Route("LD_LIBRARY_PATH"), folders
    if runpath:
        yield Route("RUNPATH", consumer.path), _split(runpath, ":", consumer, system)
    yield Route("ld.so.cache"), ()
    if not consumer.image.has_flag(elf.DF_1_NODEFLIB):
        yield Route("default path"), system.default_folders


def cached_path(name: str, consumer: Loaded, system: System) -> str | None:
    path = system.cache.find(name, system.subfolders)
    if path and consumer.image.has_flag(elf.DF_1_NODEFLIB):
        return None if any(path.startswith(f"{f}/") for f in system.default_folders) else path
    return path


def _split(paths: str, separator: str, owner: Loaded, system: System) -> tuple[str, ...]:
    """An empty entry stays: it is the working directory."""
    entries = (expand(entry, owner, system) for entry in re.split(separator, paths))
    return tuple(dict.fromkeys(entry.rstrip("/") or entry[:1] for entry in entries))


def _split_musl(paths: str) -> tuple[str, ...]:
    return tuple(filter(None, re.split("[:\n]", paths)))


def _musl_list(owner: Loaded) -> SearchList:
    image = owner.image
    route = Route("RPATH" if image.runpath is None else "RUNPATH", owner.path)
    paths = (image.rpath if image.runpath is None else image.runpath) or ""
    if "$" in _MUSL_ORIGIN.sub("", paths):  # any other token voids the whole list
        return route, ()
    origin = owner.origin if os.path.isabs(owner.path) else owner.path.rpartition("/")[0] or "."
    return route, _split_musl(_MUSL_ORIGIN.sub(lambda _: origin, paths))
