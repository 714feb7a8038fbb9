"""Has make and ninja build a file again, without a change to the file.

`outdated.c` shows those tools an old time for each marked file. Every other program, such as `cp`
or `zip`, sees the real one. A mark names the file's inode and time, so it ends with the rebuild.
"""

import os
from contextlib import suppress
from pathlib import Path


class Marks:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def watch(self, path: str) -> None:
        """Record whether a build tool looks at the file."""
        self._add("watched", path)

    def is_seen(self, path: str) -> bool:
        """Whether a build tool has looked at a watched file, and left it as it was."""
        with suppress(OSError):
            return self._mark("seen", path).exists()
        return False

    def outdate(self, path: str) -> None:
        self._add("outdated", path)

    def _add(self, kind: str, path: str) -> None:
        with suppress(OSError):  # a file that is gone needs no mark
            self._mark(kind, path).touch()

    def _mark(self, kind: str, path: str) -> Path:
        status = os.stat(path)
        return Path(self._folder, f"{kind}-{status.st_ino}-{status.st_mtime_ns:010}")
