"""A progress bar for standard error."""

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5  # a quicker check would spend longer importing rich than working
_SECONDS_BETWEEN = 0.1


class ProgressBar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bar: Progress | None = None

    def show(self, done: int, total: int) -> None:
        if time.monotonic() >= self._due:
            self._bar = self._bar or _start()
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, refresh=True)
            self._due = time.monotonic() + _SECONDS_BETWEEN

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def _start() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    # Refreshing by itself would take a thread, and a process with threads cannot safely fork.
    bar = Progress(
        *("checking", BarColumn(), MofNCompleteColumn()),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    bar.start()
    return bar
