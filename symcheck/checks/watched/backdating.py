"""Has a build make a file again, which build tools do when it is older than its inputs.

To delete the file would do as well, but it may be one that the build cannot make.
"""

import os
from contextlib import suppress

_LONG_AGO = 10**9  # in nanoseconds. Zero means `missing` to ninja.


class Backdated:
    def __init__(self) -> None:
        self._times: dict[str, int] = {}

    def add(self, path: str) -> None:
        with suppress(OSError):  # then it stays as it is, and so does its fault
            status = os.stat(path)
            if status.st_mtime_ns != _LONG_AGO:
                self._times[path] = status.st_mtime_ns
                os.utime(path, ns=(status.st_atime_ns, _LONG_AGO))

    def restore(self) -> None:
        """Those that were not made again get their times back."""
        for path, time in self._times.items():
            with suppress(OSError):
                if (status := os.stat(path)).st_mtime_ns == _LONG_AGO:
                    os.utime(path, ns=(status.st_atime_ns, time))
        self._times.clear()
