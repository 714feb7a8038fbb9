"""Another machine's root folder, with folders of this one laid over it."""

import errno
import os
import posixpath
import stat
from collections.abc import Collection, Iterator, Sequence

from symcheck.host import disk
from symcheck.host.files import FileTree
from symcheck.host.paths import native

_MAX_LINKS, _MAX_NAME = 40, 255  # as in Linux


class LayeredTree(FileTree):
    """A root folder, and over it host folders, each at a real path of the target's.

    Earlier layers win. `hidden` holds real paths that the root is taken not to have. Links are
    followed here and not by the kernel, so that absolute ones stay inside the root.
    """

    def __init__(
        self,
        root: str = "/",
        layers: Sequence[tuple[str, str]] = (),
        hidden: Collection[str] = (),
        cwd: str | None = None,
    ) -> None:
        super().__init__(cwd)
        self.root, self.layers, self.hidden = root, tuple(layers), hidden

    def locate(self, path: str) -> str:
        hosts = self._hosts(self._resolve(path))
        if not hosts:
            raise _error(errno.ENOENT, path)
        return native(hosts[0])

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
        found = {name for host in self._hosts(real) for name in FileTree().names(host)}
        found.update(self._steps_to_layers(real))
        return sorted(name for name in found if self._hosts(posixpath.join(real, name)))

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
                host = self._hosts(posixpath.join(real, name))[0]
                (folders if stat.S_ISDIR(disk.own_kind(native(host))) else files).append(name)
            yield parent, folders, files
            pending += [posixpath.join(parent, name) for name in reversed(folders)]

    def _hosts(self, real: str) -> list[str]:
        """Every place on this machine that stands for a path whose folders are all real."""
        places = [
            host + real[len(mount.rstrip("/")) :]
            for mount, host in self.layers
            if real == mount or real.startswith(mount.rstrip("/") + "/")
        ]
        if real not in self.hidden:
            places.append(self.root.rstrip("/") + real)
        found = [place for place in places if disk.lexists(place)]
        return found or ([self.root] if self._steps_to_layers(real) else [])

    def _steps_to_layers(self, real: str) -> list[str]:
        """Return the names in a folder that lead to a layer, even where the root lacks them."""
        prefix = real.rstrip("/") + "/"
        below = (mount[len(prefix) :] for mount, _ in self.layers if mount.startswith(prefix))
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
            hosts = self._hosts(posixpath.join(real, part))
            if not hosts:
                raise _error(errno.ENOENT, path)
            mode = disk.own_kind(native(hosts[0]))
            if stat.S_ISLNK(mode):
                if (links := links + 1) > _MAX_LINKS:
                    raise _error(errno.ELOOP, path)
                target = disk.link_target(native(hosts[0]))
                real = "/" if target.startswith("/") else real
                pending += target.split("/")[::-1]
            elif pending and not stat.S_ISDIR(mode):
                raise _error(errno.ENOTDIR, path)
            else:
                real = posixpath.join(real, part)
        return real


def _error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)
