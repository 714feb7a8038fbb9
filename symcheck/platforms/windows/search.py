"""Where a DLL is looked for. The order is in Microsoft's "Dynamic-link library search order"."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

from symcheck.host.files import FileTree
from symcheck.host.paths import from_windows
from symcheck.loading.objects import Loaded, Route, Source
from symcheck.loading.process import Process
from symcheck.platforms.windows import spelling
from symcheck.platforms.windows.libraries import LIBRARIES
from symcheck.platforms.windows.system import WindowsSystem

SearchList = tuple[Route, tuple[str, ...]]
ADDED = Route("folders that the program has added", Source.FILE)
SYSTEM = Route("System32", Source.SYSTEM)
_BESIDE_PYTHON = Route("folder of python.exe", Source.SYSTEM)
_WORKING = Route("working directory", Source.VARIABLE)
_ON_PATH = Route("PATH", Source.VARIABLE)
# LoadLibraryExW's flags LOAD_LIBRARY_SEARCH_*. The last stands for the three before it.
_LOAD_DIR, _APPLICATION_DIR, _USER_DIRS, _SYSTEM32, _DEFAULT_DIRS = (0x100 << n for n in range(5))


class Searcher:
    def __init__(self, tree: FileTree, system: WindowsSystem) -> None:
        self.tree, self.system = tree, system
        self._names = cache(lambda folder: {name.lower(): name for name in tree.names(folder)})

    def file_in(self, folder: str, name: str) -> str | None:
        """Find a file in a folder, ignoring the case of both names."""
        parent, last = posixpath.split(folder)
        if parent and last and not self._names(folder):
            folder = self.file_in(parent, last) or folder
        found = self._names(folder).get(name.lower())
        return posixpath.join(folder, found) if found else None

    def lists(
        self, process: Process, module: Loaded | None, *, by_variable: bool
    ) -> Iterator[SearchList]:
        """Yield the search lists. The module's folder counts, and a DLL's own does not."""
        if module:
            own = (module.origin, *module.image.search_folders(module.origin))
            yield Route("folder", Source.FILE, module.path), own
        is_altered = module and by_variable  # then the module's folder replaces the program's
        if not self.system.python and not is_altered:
            yield _BESIDE_PYTHON, (process.executable.origin,)
        if not by_variable:
            yield ADDED, process.added_folders[::-1]
        yield SYSTEM, self.system.default_folders
        if by_variable:
            entries = spelling.split_folders(process.variables.get("PATH", ""))
            yield _WORKING, () if self.system.python else (self.tree.cwd,)
            yield _ON_PATH, tuple(self.tree.absolute(from_windows(entry)) for entry in entries)

    def restricted_lists(self, process: Process, user: Loaded, flags: int) -> Iterator[SearchList]:
        """Yield the search lists of a file that was linked with `/DEPENDENTLOADFLAG`."""
        if flags & _LOAD_DIR:
            yield Route("folder", Source.FILE, user.path), (user.origin,)
        if flags & (_APPLICATION_DIR | _DEFAULT_DIRS) and not self.system.python:
            yield _BESIDE_PYTHON, (process.executable.origin,)
        if flags & (_USER_DIRS | _DEFAULT_DIRS):
            yield ADDED, process.added_folders[::-1]
        if flags & (_SYSTEM32 | _DEFAULT_DIRS):
            yield SYSTEM, self.system.default_folders


def python_library(process: Process) -> str:
    """Return the name of the process's Python DLL, such as python312.dll."""
    return next(filter(LIBRARIES.python_in, process.executable.image.needed or process.names), "")


def searches_variable(process: Process) -> bool:
    """Whether an import searches PATH, as it did before Python 3.8."""
    return bool(re.match(r"python(2\d|3[0-7])\D", python_library(process)))
