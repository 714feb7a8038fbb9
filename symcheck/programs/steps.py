"""What a program does that bears on loading.

A step is `certain` if it always runs, and its failure ends the program. A load that is not
certain counts only if it succeeds.
"""

from typing import NamedTuple


class ImportModule(NamedTuple):
    module: str  # may start with dots
    names: tuple[str, ...] = ()  # what is taken from it, any of which may be a submodule
    certain: bool = True


class SetFlags(NamedTuple):
    """`sys.setdlopenflags`, which governs the imports that follow."""

    is_global: bool
    lazy: bool
    certain: bool = True


class OpenLibrary(NamedTuple):
    path: str
    is_global: bool = False
    lazy: bool = False
    certain: bool = True
    only_with: str = ""  # it is passed over unless a loaded library has this in its path


class OpenNamed(NamedTuple):
    """Libraries that are opened by a computed path, of which only the names' stems are known."""

    stems: tuple[str, ...]
    is_global: bool
    certain: bool = False


class Try(NamedTuple):
    """A load whose failure is caught."""

    step: OpenLibrary
    on_success: "tuple[Step, ...]" = ()
    on_failure: "tuple[Step, ...]" = ()
    certain: bool = True


Step = ImportModule | SetFlags | OpenLibrary | OpenNamed | Try
