"""Another machine's root, with folders of this one laid over it."""

import errno
import os
import posixpath
import stat
from collections.abc import Iterator, Sequence
from typing import Protocol

from symcheck.host import disk
from symcheck.host.files import FileTree
from symcheck.host.paths import native

_MAX_LINKS, _MAX_NAME = 40, 255  # as in Linux


class Root(Protocol):
    """A source of files. Each path that it is given is absolute, with no link before its end."""

    name: str

    def kind(self, real: str) -> int:
        """Return the file type bits, without following a link; 0 if nothing is there."""

    def link_target(self, real: str) -> str: ...

    def names(self, real: str) -> list[str]: ...

    def locate(self, real: str) -> str:
        """Return the native path that holds the file."""


class Folder:
    """A folder or a file of this machine, as a `Root`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def kind(self, real: str) -> int:
        return disk.own_kind(self.locate(real))

    def link_target(self, real: str) -> str:
        return disk.link_target(self.locate(real))

    def names(self, real: str) -> list[str]:
        return FileTree().names(self._path(real))

    def locate(self, real: str) -> str:
        return native(self._path(real))

    def _path(self, real: str) -> str:
        return self.name.rstrip("/") + real if real.strip("/") else self.name


class LayeredTree(FileTree):
    """A root, and over it host folders, each at a real path of the target's.

    Earlier layers win. Links are followed here and not by the kernel, so that absolute ones stay
    inside the root.
    """

    def __init__(
        self, root: str | Root = "/", layers: Sequence[tuple[str, str]] = (), cwd: str | None = None
    ) -> None:
        super().__init__(cwd)
        self.root = Folder(root) if isinstance(root, str) else root
        self._layers = [(mount.rstrip("/"), Folder(host)) for mount, host in layers]

    def locate(self, path: str) -> str:
        source, inner = self._place(self._resolve(path), path)
        return source.locate(inner)

    def real_path(self, path: str) -> str:
        try:
            return self._resolve(path)
        except OSError:
            return self.absolute(path)

    def names(self, directory: str) -> list[str]:
        try:
            real = self._resolve(directory)
        except OSError:
            return []
        found = {name for source, inner in self._places(real) for name in source.names(inner)}
        return sorted(found.union(self._steps_to_layers(real)))

    module_names = names

    def forbids_execution(self, path: str) -> bool:
        return False  # how the root is mounted here says nothing of its own machine

    def walk(self, directory: str) -> Iterator[tuple[str, list[str], list[str]]]:
        pending = [directory]
        while pending:
            parent = pending.pop()
            real = self.real_path(parent)
            folders: list[str] = []
            files: list[str] = []
            for name in self.names(parent):
                kind = self._kind(posixpath.join(real, name))
                (folders if stat.S_ISDIR(kind) else files).append(name)
            yield parent, folders, files
            pending += [posixpath.join(parent, name) for name in reversed(folders)]

    def _mode(self, path: str) -> int:
        try:
            return self._kind(self._resolve(path))
        except (OSError, ValueError):
            return 0

    def _kind(self, real: str) -> int:
        kinds = (source.kind(inner) for source, inner in self._places(real))
        return next(kinds, stat.S_IFDIR if self._steps_to_layers(real) else 0)

    def _place(self, real: str, path: str) -> tuple[Root, str]:
        place = next(self._places(real), (self.root, "/") if self._steps_to_layers(real) else None)
        if place is None:
            raise _error(errno.ENOENT, path)
        return place

    def _places(self, real: str) -> Iterator[tuple[Root, str]]:
        """Yield every source that has a path whose folders are all real, with its own spelling."""
        for mount, source in (*self._layers, ("", self.root)):
            if f"{real}/".startswith(f"{mount}/") and source.kind(inner := real[len(mount) :]):
                yield source, inner

    def _steps_to_layers(self, real: str) -> list[str]:
        """Return the names in a folder that lead to a layer, even where the root lacks them."""
        prefix = real.rstrip("/") + "/"
        below = (mount[len(prefix) :] for mount, _ in self._layers if mount.startswith(prefix))
        return [rest.split("/")[0] for rest in below if rest]

    def _resolve(self, path: str) -> str:
        """Resolve links inside the root. A relative path starts from the working directory."""
        pending, real, links = path.split("/")[::-1], "/", 0
        if not path.startswith("/"):
            real = self.real_path(self.cwd)
        while pending:
            part = pending.pop()
            if part in ("", ".", ".."):
                real = posixpath.dirname(real) if part == ".." else real
                continue
            if len(os.fsencode(part)) > _MAX_NAME:
                raise _error(errno.ENAMETOOLONG, path)
            if not (mode := self._kind(posixpath.join(real, part))):
                raise _error(errno.ENOENT, path)
            if stat.S_ISLNK(mode):
                if (links := links + 1) > _MAX_LINKS:
                    raise _error(errno.ELOOP, path)
                source, inner = self._place(posixpath.join(real, part), path)
                target = source.link_target(inner)
                real = "/" if target.startswith("/") else real
                pending += target.split("/")[::-1]
            elif pending and not stat.S_ISDIR(mode):
                raise _error(errno.ENOTDIR, path)
            else:
                real = posixpath.join(real, part)
        return real


def _error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)
