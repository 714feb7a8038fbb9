"""Has make and ninja build a file again, without a change to the file.

`outdated.c` shows those tools an old time for each marked file. Every other program, such as `cp`
or `zip`, sees the real one. A mark names the file's inode and time, so it ends with the rebuild.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from symcheck.host.replacing import copy_into_place


class Marks:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._copies: dict[str, str] = {}

    def watch(self, path: str) -> None:
        """Record whether a build tool looks at the file."""
        self._add("watched", path)

    def is_seen(self, path: str) -> bool:
        """Whether a build tool has looked at a watched file, and left it as it was."""
        with suppress(OSError):
            return self._mark("seen", path).exists()
        return False

    def outdate(self, path: str) -> None:
        """Show the file as out of date, and keep a copy in case it cannot be made again."""
        if self.keep(path):
            self._add("outdated", path)

    def keep(self, path: str) -> bool:
        """Keep a copy of the file for `restore`. Return whether there is one."""
        with suppress(OSError):
            copy = f"{self._folder}/kept-{len(self._copies)}"
            self._copies[path] = self._copies.get(path) or shutil.copy2(path, copy)
        return path in self._copies

    def restore(self, is_remade: Callable[[str], bool]) -> None:
        """Put back each kept file that a rebuild of our making has removed or damaged."""
        for path, copy in self._copies.items():
            with suppress(OSError):
                exists, old = os.path.exists(path), os.stat(copy)
                if not exists or not (
                    os.stat(path).st_mtime_ns == old.st_mtime_ns or is_remade(path)
                ):
                    copy_into_place(copy, path, like=copy)
                    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))

    def _add(self, kind: str, path: str) -> None:
        with suppress(OSError):  # a file that is gone needs no mark
            self._mark(kind, path).touch()

    def _mark(self, kind: str, path: str) -> Path:
        status = os.stat(path)
        return Path(self._folder, f"{kind}-{status.st_ino}-{status.st_mtime_ns:010}")
