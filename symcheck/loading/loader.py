"""What the rest of symcheck asks of a system's loader."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from symcheck.formats.header import Identity
from symcheck.formats.image import Image, Import
from symcheck.loading.failures import MissingFunction
from symcheck.loading.objects import Loaded, Route
from symcheck.loading.process import Load, Process

# Files to be read as other than they are. This is how a fix is tried out.
Edits = Mapping[Identity, Image]


class Loader(Protocol):
    """A pure simulation: nothing is run, and no process is ever changed."""

    def start(self, executable: str, variables: Mapping[str, str]) -> Process:
        """The process as it enters main(). Raises InputError if it cannot start."""

    def open(
        self,
        process: Process,
        name: str,
        *,
        is_global: bool = False,
        lazy: bool = False,
        by_variable: bool = False,
        caller: Loaded | None = None,
        edits: Edits | None = None,
    ) -> Load:
        """Load a file, and go on past a failure to find them all.

        A bare name is searched for only on behalf of a `caller`. `by_variable` asks for the
        loader's variable to be searched, where that is not the rule.
        """

    def after_failure(self, load: Load) -> Process:
        """Return the process as a program that catches the load's failure finds it."""

    def look_up(self, load: Load, function: str) -> MissingFunction | None:
        """Asks the library that was opened for a function, as ctypes does."""

    def find(self, process: Process, name: str, caller: Loaded) -> str | None:
        """The path that the caller would get for a name, without loading anything."""

    def search_lists(
        self, process: Process, caller: Loaded
    ) -> Iterable[tuple[Route, tuple[str, ...]]]:
        """The folders that are searched on the caller's behalf, in order."""

    def bind(self, imports: Iterable[Import], scope: Iterable[Loaded]) -> dict[Import, Loaded]:
        """The first object in the scope that satisfies each import. Unmet ones are left out."""
