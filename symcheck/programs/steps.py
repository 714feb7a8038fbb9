"""What a program does that bears on loading."""

from collections.abc import Callable
from typing import NamedTuple, Self

RTLD_LAZY, RTLD_NOW, RTLD_NOLOAD, RTLD_DEEPBIND, RTLD_GLOBAL = 1, 2, 4, 8, 0x100


class OpenLibrary(NamedTuple):
    name: str
    is_global: bool = False
    lazy: bool = False
    # How the path or file name of the library that asks for it starts, which decides where a bare
    # name is looked for. With None, a bare name is a file in the working directory.
    caller: str | None = None
    module: str = ""  # its dotted name, if it is imported
    has_operators: bool = False  # it is opened for the operators that it gives a framework
    by_variable: bool = False  # Windows' older search, which takes in PATH

    @classmethod
    def with_mode(cls, name: str, mode: int, caller: str | None = None, module: str = "") -> Self:
        """Return the step for dlopen's flags. RTLD_LAZY wins, even beside RTLD_NOW."""
        return cls(name, bool(mode & RTLD_GLOBAL), bool(mode & RTLD_LAZY), caller, module)

    @property
    def mode(self) -> int:
        return (RTLD_GLOBAL if self.is_global else 0) | (RTLD_LAZY if self.lazy else RTLD_NOW)


class LookUp(NamedTuple):
    """A function is asked of a library that has been opened."""

    library: OpenLibrary
    function: str


class FindModule(NamedTuple):
    """An import that finds nothing. `name` may also be one that is taken from a module."""

    name: str
    folders: tuple[str, ...]  # where its file was looked for
    path: tuple[str, ...]  # sys.path at the time
    importer: str = ""  # the file that imports it
    parent: str = ""  # the file of the module or package that lacks it


class FindLibrary(NamedTuple):
    """The program's own search for a library, which finds nothing."""

    name: str  # a path, a pattern or a file's name; a folder for DLLs ends in a slash

    @property
    def is_relative_folder(self) -> bool:
        return self.name.endswith("/") and not self.name.startswith("/")


Step = OpenLibrary | LookUp | FindModule | FindLibrary


class Site(NamedTuple):
    """A line of a source."""

    path: str
    line: int
    cell: int = 0  # in a notebook


class Gap(NamedTuple):
    """Something that could not be read or worked out."""

    site: Site | None
    reason: str
    is_decisive: bool = False  # the program may well end here
    package: str = ""  # if any, it may end here unless that package's compiled files all load


class Program(NamedTuple):
    """A program: a script or notebook, the import of a module, or loads that were recorded."""

    script: str = ""
    module: str = ""
    code: str = ""  # as after `python -c`
    within: tuple[str, ...] = ()  # if any, the only top-level modules that are followed
    # With `within`: whether a module outside those is absent, given where it is found, if anywhere.
    lacks: Callable[[str, str], bool] = lambda dotted, path: False
    recorded: tuple[OpenLibrary | LookUp, ...] = ()
    ended_by: tuple[str, ...] = ()  # the names of the recorded loads whose failure was not caught
    # Files that the loader takes and Python then refuses, each with Python's message.
    refused: tuple[tuple[str, str], ...] = ()


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


class Outside(NamedTuple):
    """The facts about frameworks that the evaluator is given."""

    calls: "tuple[OperatorCalls, ...]"
    # For a top-level module, the loads that its import is known to end with; none for most.
    last_loads: Callable[[str], tuple[OpenLibrary, ...]]


class OperatorCalls(NamedTuple):
    """How a framework opens its extensions. The patterns are for a function's dotted name."""

    opens: str = "(?!)"
    error: str = "OSError"  # the name of what that raises
    caller: str | None = None  # as in `OpenLibrary`
    needs: str = "(?!)"  # these take "package::operator", and fail if it is not registered
