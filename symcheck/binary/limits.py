"""How much a file may ask of us. Real libraries stay far below these: see docs/limits.md."""

import os
import time

from symcheck.binary.model import DamagedError
from symcheck.report import InputError

MAX_SEGMENTS = 256
MAX_DYNAMIC_ENTRIES = MAX_VERSIONS = 4096
MAX_LIBRARY_NAME = 4096  # PATH_MAX, which also keeps a number in a name within what int() reads
MAX_DYNAMIC_TEXT = 1 << 20
MAX_RELOCATIONS = 5_000_000
MAX_HASH_WORDS = 1 << 23
MAX_IMPORTS, MAX_IMPORT_TEXT = 200_000, 32 << 20
MAX_SEARCHED = 256 << 20  # of one table or section; a sparse file can claim terabytes


class LimitError(DamagedError, InputError):
    """The real loader might take the file, so it gets no verdict. A search passes over it."""

    @classmethod
    def past(cls, limit: int, things: str) -> "LimitError":
        return cls(f"it has more than {limit:,} {things}")

    def of(self, path: str) -> "LimitError":
        """With the name of the file that passed the limit, which may be a dependency."""
        return LimitError(str(self).replace("it has", f"`{os.path.basename(path)}` has", 1))

    def refusing(self, target: str) -> "LimitError":
        return LimitError(f"{target}: too much to check: {self}")


class Deadline:
    """For work that grows as a product of sizes, each within its limit. It counts CPU time."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._end = seconds, float("inf")

    def start(self) -> "Deadline":
        self._end = time.thread_time() + self._seconds
        return self

    def stop(self) -> None:
        self._end = float("inf")

    def check(self) -> None:
        if time.thread_time() > self._end:
            raise LimitError(f"it takes more than {self._seconds:g} seconds")
