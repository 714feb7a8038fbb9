"""The files that the target sees: this machine's, or another tree's with folders laid over it."""

import errno
import os
import stat
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import filterfalse, islice

_MAX_LINKS, _MAX_NAME = 40, 255  # as in Linux
_MAX_TEXT = 1 << 26


class FileTree:
    """This machine's disk. Paths are as the target spells them, and are never tidied as text."""

    def locate(self, path: str) -> str:
        """Where that file is on this machine. May raise OSError if there is none."""
        return path

    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    def names(self, directory: str) -> list[str]:
        try:
            return sorted(os.listdir(self.locate(directory)))
        except (OSError, ValueError):
            return []

    def exists(self, path: str) -> bool:
        return self._mode(path) != 0

    def is_dir(self, path: str) -> bool:
        return stat.S_ISDIR(self._mode(path))

    def is_file(self, path: str) -> bool:
        return stat.S_ISREG(self._mode(path))

    def read_bytes(self, path: str, limit: int = _MAX_TEXT) -> bytes:
        """Empty unless it is a regular file that can be read."""
        if not self.is_file(path):
            return b""
        try:
            with open(self.locate(path), "rb") as file:
                return file.read(min(limit, os.fstat(file.fileno()).st_size or limit))
        except OSError:
            return b""

    def read_text(self, path: str, limit: int = _MAX_TEXT) -> str:
        return self.read_bytes(path, limit).decode("utf-8-sig", "surrogateescape")

    def glob(self, directory: str, pattern: str) -> list[str]:
        """Paths under the directory, whose own name is never taken for a pattern."""
        found = [directory]
        for part in pattern.split("/"):
            if any(wildcard in part for wildcard in "*?["):
                found = [
                    os.path.join(parent, name)
                    for parent in found
                    for name in self.names(parent)
                    if fnmatchcase(name, part)
                ]
            else:
                found = [os.path.join(parent, part) for parent in found]
        return [path for path in found if self.exists(path)]

    def walk(self, directory: str) -> Iterator[tuple[str, list[str], list[str]]]:
        """As os.walk, sorted. Links to folders are not followed."""
        pending = [directory]
        while pending:  # before Python 3.12, os.walk itself recurses
            for parent, folders, files in islice(os.walk(pending.pop()), 1):
                folders.sort()
                yield parent, folders, sorted(files)
                inner = (os.path.join(parent, name) for name in reversed(folders))
                pending += filterfalse(os.path.islink, inner)

    def _mode(self, path: str) -> int:
        try:
            return os.stat(self.locate(path)).st_mode
        except (OSError, ValueError):
            return 0


class LayeredTree(FileTree):
    """A root folder, and over it host folders, each at a real path of the target's.

    Earlier layers win. `hidden` holds real paths that the root is taken not to have. Links are
    followed here and not by the kernel, so that absolute ones stay inside the root.
    """

    def __init__(
        self, root: str = "/", layers: Sequence[tuple[str, str]] = (), hidden: Collection[str] = ()
    ) -> None:
        self.root, self.layers, self.hidden = root, tuple(layers), hidden

    def locate(self, path: str) -> str:
        hosts = self._hosts(self._resolve(path))
        if not hosts:
            raise _error(errno.ENOENT, path)
        return hosts[0]

    def real_path(self, path: str) -> str:
        try:
            return self._resolve(path)
        except OSError:
            return os.path.abspath(path)

    def names(self, directory: str) -> list[str]:
        try:
            real = self._resolve(directory)
        except OSError:
            return []
        found = {name for host in self._hosts(real) for name in FileTree().names(host)}
        found.update(self._steps_to_layers(real))
        return sorted(name for name in found if self._hosts(os.path.join(real, name)))

    def walk(self, directory: str) -> Iterator[tuple[str, list[str], list[str]]]:
        pending = [directory]
        while pending:
            parent = pending.pop()
            real = self.real_path(parent)
            folders: list[str] = []
            files: list[str] = []
            for name in self.names(parent):
                host = self._hosts(os.path.join(real, name))[0]
                (folders if stat.S_ISDIR(os.lstat(host).st_mode) else files).append(name)
            yield parent, folders, files
            pending += [os.path.join(parent, name) for name in reversed(folders)]

    def _hosts(self, real: str) -> list[str]:
        """Every place on this machine that stands for a path whose folders are all real."""
        places = [
            host + real[len(mount.rstrip("/")) :]
            for mount, host in self.layers
            if real == mount or real.startswith(mount.rstrip("/") + "/")
        ]
        if real not in self.hidden:
            places.append(self.root.rstrip("/") + real)
        found = [place for place in places if os.path.lexists(place)]
        return found or ([self.root] if self._steps_to_layers(real) else [])

    def _steps_to_layers(self, real: str) -> list[str]:
        """Folders above a layer exist, even where the root lacks them."""
        prefix = real.rstrip("/") + "/"
        below = (mount[len(prefix) :] for mount, _ in self.layers if mount.startswith(prefix))
        return [rest.split("/")[0] for rest in below if rest]

    def _resolve(self, path: str) -> str:
        """A relative path starts from our working directory, whether the root has it or not."""
        pending, real, links = path.split("/")[::-1], "/", 0
        if not path.startswith("/"):
            real = self.real_path(os.getcwd())
        while pending:
            part = pending.pop()
            if part in ("", ".", ".."):
                real = os.path.dirname(real) if part == ".." else real
                continue
            if len(os.fsencode(part)) > _MAX_NAME:
                raise _error(errno.ENAMETOOLONG, path)
            hosts = self._hosts(os.path.join(real, part))
            if not hosts:
                raise _error(errno.ENOENT, path)
            mode = os.lstat(hosts[0]).st_mode
            if stat.S_ISLNK(mode):
                if (links := links + 1) > _MAX_LINKS:
                    raise _error(errno.ELOOP, path)
                target = os.readlink(hosts[0])
                real = "/" if target.startswith("/") else real
                pending += target.split("/")[::-1]
            elif pending and not stat.S_ISDIR(mode):
                raise _error(errno.ENOTDIR, path)
            else:
                real = os.path.join(real, part)
        return real


def _error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)
