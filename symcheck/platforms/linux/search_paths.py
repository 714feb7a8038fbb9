"""The lists of folders in which a library is looked for, in the loader's order.

glibc: elf/dl-load.c, _dl_map_object. musl: ldso/dynlink.c, load_library and fixup_rpath.
"""

import posixpath
import re
from collections.abc import Iterator

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.image import expand_tokens
from symcheck.loading.objects import Loaded, Route, Source
from symcheck.platforms.linux.process import LinuxProcess, elf_of
from symcheck.platforms.linux.system import LinuxSystem

SearchList = tuple[Route, tuple[str, ...]]

BY_CACHE = Route("ld.so.cache", Source.SYSTEM)
_BY_VARIABLE = Route("LD_LIBRARY_PATH", Source.VARIABLE)
_BY_DEFAULT = Route("default path", Source.SYSTEM)

_MUSL_ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")


def origin_of(path: str, cwd: str) -> str:
    """Return a file's $ORIGIN. Links stay unresolved, so it is the link's own folder."""
    return posixpath.join(cwd, path).rpartition("/")[0] or "/"


def expand(text: str, owner: Loaded, system: LinuxSystem) -> str:
    if "$" not in text or system.is_musl:
        return text

    values = {"ORIGIN": owner.origin, "LIB": system.lib_token, "PLATFORM": system.cpu.platform}
    return expand_tokens(text, values)


def search_lists(
    consumer: Loaded | None, process: LinuxProcess, system: LinuxSystem
) -> Iterator[SearchList]:
    """Yield the search lists in order. The cache is among them, as a list with no folders."""
    chain = dict.fromkeys((*(consumer.lineage() if consumer else ()), process.executable))
    if system.is_musl:
        yield _BY_VARIABLE, _split_musl(process.library_path)
        # Only dlopen makes the executable a parent, so a preload's chain does not reach it.
        is_preloaded = consumer is None or [*consumer.lineage()][-1] in process.preloads
        owners = (o for o in chain if not (is_preloaded and o is process.executable))
        yield from map(_musl_list, owners)
        yield _BY_DEFAULT, system.default_folders
        return
    consumer = consumer or process.executable
    runpath = elf_of(consumer).runpath
    if runpath is None:
        for owner in chain:
            rpath = elf_of(owner).rpath
            if rpath and elf_of(owner).runpath is None:
                route = Route("RPATH", Source.FILE, owner.path, beats_variable=True)
                yield route, _split(rpath, ":", owner, system)
    if process.library_path:
        folders = _split(process.library_path, "[:;]", process.executable, system)
        yield _BY_VARIABLE, folders
    if runpath:
        yield Route("RUNPATH", Source.FILE, consumer.path), _split(runpath, ":", consumer, system)
    yield BY_CACHE, ()
    if not elf_of(consumer).has_flag(elf.DF_1_NODEFLIB):
        yield _BY_DEFAULT, system.default_folders


def cached_path(name: str, consumer: Loaded, system: LinuxSystem) -> str | None:
    path = system.cache.find(name, system.subfolders)
    if path and elf_of(consumer).has_flag(elf.DF_1_NODEFLIB):
        return None if any(path.startswith(f"{f}/") for f in system.default_folders) else path
    return path


def _split(paths: str, separator: str, owner: Loaded, system: LinuxSystem) -> tuple[str, ...]:
    """Split and expand a search path. An empty entry stays: it is the working directory."""
    entries = (expand(entry, owner, system) for entry in re.split(separator, paths))
    return tuple(dict.fromkeys(entry.rstrip("/") or entry[:1] for entry in entries))


def _split_musl(paths: str) -> tuple[str, ...]:
    return tuple(filter(None, re.split("[:\n]", paths)))


def _musl_list(owner: Loaded) -> SearchList:
    image = elf_of(owner)
    route = Route("RPATH" if image.runpath is None else "RUNPATH", Source.FILE, owner.path)
    paths = (image.rpath if image.runpath is None else image.runpath) or ""
    if "$" in _MUSL_ORIGIN.sub("", paths):  # any other token voids the whole list
        return route, ()
    origin = owner.origin if posixpath.isabs(owner.path) else owner.path.rpartition("/")[0] or "."
    return route, _split_musl(_MUSL_ORIGIN.sub(lambda _: origin, paths))
