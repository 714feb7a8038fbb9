"""A limit on CPU time."""

import time

from symcheck.errors import LimitError
from symcheck.host.journal import mark_uncacheable


class Deadline:
    """A limit on CPU time, for work that grows as a product of sizes."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._end = seconds, float("inf")

    def start(self) -> "Deadline":
        self._end = time.thread_time() + self._seconds
        return self

    def stop(self) -> None:
        self._end = float("inf")

    def check(self) -> None:
        if time.thread_time() > self._end:
            mark_uncacheable()
            raise LimitError(f"it takes more than {self._seconds:g} seconds")
