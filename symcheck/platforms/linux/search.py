"""Walks the search lists until a file answers to a name. glibc: elf/dl-load.c, open_path."""

import errno
import os
import posixpath
from typing import NamedTuple, cast

from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.header import Header
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.loading.failures import NotFound
from symcheck.loading.objects import BY_PATH, Loaded, Route, SearchStep
from symcheck.platforms.linux.process import LinuxProcess
from symcheck.platforms.linux.refusals import reason_to_skip
from symcheck.platforms.linux.search_paths import BY_CACHE, cached_path, expand, search_lists
from symcheck.platforms.linux.system import LinuxSystem

_PASSES: tuple[int, ...] = (errno.ENOENT, errno.EACCES)  # any other error ends a list
_MUSL_PASSES = (*_PASSES, errno.ENOTDIR, errno.ENAMETOOLONG)
_MUSL_ERRORS = {errno.ELOOP: "Symbolic link loop", errno.ENAMETOOLONG: "Filename too long"}


class Found(NamedTuple):
    path: str
    header: Header
    route: Route


class Searcher:
    """Searches for libraries, and remembers which folders exist, as the loader does."""

    def __init__(self, tree: FileTree, reader: Reader, system: LinuxSystem) -> None:
        self.tree, self.reader, self.system = tree, reader, system
        self._places: dict[str, tuple[str, ...]] = {}
        self.effort = 0  # about one for each folder that has been tried

    def find(
        self, name: str, consumer: Loaded | None, process: LinuxProcess, *, as_path: bool = False
    ) -> Found | NotFound:
        search, asker = _Search(self, name), consumer or process.executable
        if as_path or "/" in name:
            path = expand(name, asker, self.system)
            return search.open(path, BY_PATH) or search.failure(consumer)
        for route, folders in search_lists(consumer, process, self.system):
            if route == BY_CACHE:
                found = search.in_cache(cached_path(name, asker, self.system), route)
            else:
                found = search.in_folders(folders, route)
            if found:
                return found
            if self.system.is_musl and search.error == errno.ELOOP:
                break
        return search.failure(consumer)

    def places(self, folder: str) -> tuple[str, ...]:
        """The folder's subfolders for this processor, then itself; nothing if it is missing."""
        if folder not in self._places:
            self._places[folder] = self._list_places(folder)
        return self._places[folder]

    def _list_places(self, folder: str) -> tuple[str, ...]:
        if not self.tree.is_dir(folder or "."):
            # A relative entry may come to exist, so it is tried every time.
            if self.system.is_musl or not folder.startswith("/"):
                return (folder,)
            is_closed = not (self.tree.is_gone(folder) or self.tree.exists(folder))
            return (folder,) if is_closed else ()
        tops = {subfolder.partition("/")[0] for subfolder in self.system.subfolders}
        present = {top for top in tops if self.tree.is_dir(posixpath.join(folder, top))}
        usable = (sub for sub in self.system.subfolders if sub.partition("/")[0] in present)
        return (*(posixpath.join(folder, subfolder) for subfolder in usable), folder)


class _Search:
    def __init__(self, searcher: Searcher, name: str) -> None:
        self._searcher, self._name = searcher, name
        self._trail: list[SearchStep] = []
        self._foreign: tuple[str, Header] | None = None
        self._other_class = False
        self._remark = ""
        self.error = 0

    def in_cache(self, path: str | None, route: Route) -> Found | None:
        found = self.open(path, route) if path else None
        remark = f"it lists {path}: {self._remark or 'no such file'}" if path else ""
        self._trail.append(SearchStep(route, "/etc/ld.so.cache", remark))
        return found

    def in_folders(self, folders: tuple[str, ...], route: Route) -> Found | None:
        is_musl = self._searcher.system.is_musl
        passed = _MUSL_PASSES if is_musl else _PASSES
        # Before this release, a relative entry had to be a folder.
        if self._searcher.system.is_glibc_from(2, 39):
            passed += (errno.ENOTDIR,)
        self._searcher.effort += sum(map(len, folders)) // 256
        for folder in folders:
            self._searcher.effort += 1
            self.error = errno.ENOENT
            places = self._searcher.places(folder)
            for place in places:
                path = f"{place}/{self._name}" if is_musl else posixpath.join(place, self._name)
                if found := self.open(path, route):
                    return found
            remark = self._remark if places else "no such folder"
            self._trail.append(SearchStep(route, folder or ".", remark, self.error, not places))
            if places and self.error not in passed:
                break  # such as a loop of links, which ends this one list
        return None

    def open(self, path: str, route: Route) -> Found | None:
        searcher = self._searcher
        self.error, self._remark = errno.ENOENT, ""
        try:
            header = searcher.reader.header(searcher.tree.locate(path))
        except OSError as error:
            self.error = error.errno or errno.ENOENT
            self._remark = "" if self.error == errno.ENOENT else os.strerror(self.error).lower()
            return None
        self._remark = reason_to_skip(header, searcher.system)
        if not self._remark:
            return Found(path, header, route)
        self._foreign = self._foreign or (path, header)
        self._other_class |= cast(ElfHeader, header).bits != searcher.system.executable.bits
        return None

    def failure(self, consumer: Loaded | None) -> NotFound:
        system, reason = self._searcher.system, os.strerror(self.error or errno.ENOENT)
        if system.is_musl:
            reason = _MUSL_ERRORS.get(self.error, reason)
            message = f"Error loading shared library {self._name}: {reason}"
            message += f" (needed by {consumer.path})" if consumer else ""
        elif self._other_class:
            reason = f"ELFCLASS{96 - system.executable.bits}"
            message = f"{self._name}: wrong ELF class: {reason}"
        else:
            message = f"{self._name}: cannot open shared object file"
            message += f": {reason}" if self.error else ""  # there was nowhere to look
        return NotFound(message, self._name, consumer, tuple(self._trail), self._foreign, reason)
