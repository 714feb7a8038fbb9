"""The files that a target sees, and its working directory."""

import os
import posixpath
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase

from symcheck.host import disk
from symcheck.host.paths import native

MAX_TEXT = 1 << 26


class FileTree:
    """This machine's disk. Paths are as the target spells them, and are never tidied as text."""

    def __init__(self, cwd: str | None = None) -> None:
        """`cwd` is the target's working directory; by default it is ours."""
        self.cwd = cwd or disk.getcwd()
        # Where relative paths start. Ours is left unspoken: a folder above it may be closed to us.
        self.start = cwd or ""

    def absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.cwd, path))

    def relative(self, path: str) -> str:
        return disk.relpath(self.absolute(path), self.cwd)

    def locate(self, path: str) -> str:
        """Return the native path that holds the file. May raise OSError if there is none."""
        return path and native(posixpath.join(self.start, path))

    def real_path(self, path: str) -> str:
        return disk.realpath(posixpath.join(self.start, path))

    def names(self, directory: str) -> list[str]:
        try:
            return list(disk.names_in(self.locate(directory)))
        except (OSError, ValueError):
            return []

    def module_names(self, directory: str) -> list[str]:
        """Return at least those names in a folder that an import could find."""
        try:
            return list(disk.modules_in(self.locate(directory)))
        except (OSError, ValueError):
            return []

    def laid_in(self, folder: str) -> set[str]:
        """Return the names in a real folder that only an overlay has, such as a wheel's."""
        return set()

    def exists(self, path: str) -> bool:
        return self._mode(path) != 0

    def is_dir(self, path: str) -> bool:
        return stat.S_ISDIR(self._mode(path))

    def is_file(self, path: str) -> bool:
        return stat.S_ISREG(self._mode(path))

    def stamp(self, path: str) -> disk.Stamp:
        """Return the file's identity, size and times. Raise OSError if it is absent."""
        return disk.stamp(self.locate(path))

    def is_gone(self, path: str) -> bool:
        """Whether nothing is at the path. A folder that we may not enter does not count."""
        try:
            return not (self.exists(path) or self.stamp(path))
        except (OSError, ValueError) as error:
            return not isinstance(error, PermissionError)

    def may_read(self, path: str) -> bool:
        """Whether no permission stands in the way of reading the file."""
        try:
            disk.opened(self.locate(path)).close()
        except (OSError, ValueError) as error:
            return not isinstance(error, PermissionError)
        return True

    def forbids_execution(self, path: str) -> bool:
        """Whether the file lies on a file system that is mounted `noexec`."""
        try:
            return disk.is_mounted_noexec(self.locate(path))
        except (OSError, ValueError):
            return False

    def read_bytes(self, path: str, limit: int = MAX_TEXT) -> bytes:
        """Return a file's bytes, or none unless it is a regular file that can be read."""
        if not self.is_file(path):
            return b""
        try:
            with disk.opened(self.locate(path)) as file:
                return file.read(min(limit, os.fstat(file.fileno()).st_size or limit))
        except OSError:
            return b""

    def read_text(self, path: str, limit: int = MAX_TEXT) -> str:
        return self.read_bytes(path, limit).decode("utf-8-sig", "surrogateescape")

    def glob(self, directory: str, pattern: str) -> list[str]:
        """Paths under the directory, whose own name is never taken for a pattern."""
        found = [directory]
        for part in pattern.split("/"):
            if any(wildcard in part for wildcard in "*?["):
                listed = ((parent, name) for parent in found for name in self.names(parent))
                found = [posixpath.join(*pair) for pair in listed if fnmatchcase(pair[1], part)]
            else:
                found = [posixpath.join(parent, part) for parent in found]
        return [path for path in found if self.exists(path)]

    def walk(self, directory: str) -> Iterator[tuple[str, list[str], list[str]]]:
        """Walk as `os.walk` does, in sorted order. Links to folders are not followed."""
        pending = [posixpath.join(self.start, directory)]
        while pending:
            parent = pending.pop()
            try:
                found = disk.listing(native(parent))
            except (OSError, ValueError):
                continue
            folders = list(found.folders)
            yield parent, folders, list(found.others)
            pending += (
                posixpath.join(parent, f) for f in reversed(folders) if f not in found.links
            )

    def _mode(self, path: str) -> int:
        try:
            return disk.kind(self.locate(path))
        except (OSError, ValueError):
            return 0
