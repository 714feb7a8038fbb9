"""What a program on Windows calls to find and open DLLs."""

import posixpath
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from symcheck.programs.control import Control
from symcheck.programs.files import Files, Model
from symcheck.programs.libraries import ALTERED_SEARCH, Libraries
from symcheck.programs.values import UNKNOWN, Bound, Instance, Raised, Unknown, Value
from symcheck.targets.target import Target

_SEARCH_FLAGS = 0x1F00  # LOAD_LIBRARY_SEARCH_*; with none of them, PATH is searched
_NO_MODULE, _NO_PROCEDURE = 126, 127


class _Error(NamedTuple):
    number: int
    kind: str  # what Python raises for it
    text: str


# AddDllDirectory takes only an absolute path that exists.
_INVALID = _Error(87, "OSError", "The parameter is incorrect")
_NO_FILE = _Error(2, "FileNotFoundError", "The system cannot find the file specified")


class Dlls:
    def __init__(
        self, target: Target, control: Control, files: Files, libraries: Libraries
    ) -> None:
        self._target = target
        self._control, self._files, self._libraries = control, files, libraries
        self._last_error: Value = UNKNOWN
        by_ctypes = ("WinDLL", "OleDLL", "windll.LoadLibrary", "oledll.LoadLibrary")
        self.models: dict[str, Model] = {
            **{f"ctypes.{name}": libraries.by_ctypes for name in by_ctypes},
            "os.add_dll_directory": self._add_folder,
            "AddedFolder.close": control.history.drop_folder,
            "ctypes.get_last_error": lambda: self._last_error,
        }
        for owner in ("kernel32", "ctypes.windll.kernel32"):
            self.models |= {
                f"{owner}.AddDllDirectory": partial(self._add_folder, raises=False),
                f"{owner}.LoadLibraryExW": self._load,
                f"{owner}.LoadLibraryW": partial(self._load, file=None, flags=0),
            }

    def _add_folder(self, path: Value, *, raises: bool = True) -> Value:
        if not isinstance(path, str | PurePosixPath):
            self._control.lose_track("which folder is added for DLLs here", is_rare=True)
            return UNKNOWN
        name = self._files.with_slashes(str(path))
        if not name.startswith("/"):
            return self._refuse(name, _INVALID, raises)
        folder = self._files.real(path)
        if self._is_absent(folder):
            return self._refuse(folder, _NO_FILE, raises)
        self._control.history.add_folder(folder)
        close = Bound(Unknown("AddedFolder.close"), folder)
        return Instance(None, close=close, __exit__=close)

    def _refuse(self, folder: str, error: _Error, raises: bool) -> None:
        self._last_error = error.number
        if raises:
            control, message = self._control, f"[WinError {error.number}] {error.text}: '{folder}'"
            control.history.miss_library(f"{folder or '.'}/", message, control.context)
            control.fail(error.kind, control.history.events[-1])

    def _is_absent(self, folder: str) -> bool:
        """Whether a folder is known not to exist. For another system, few can be seen."""
        tree = self._target.tree
        own = posixpath.dirname(tree.real_path(self._control.frame.piece.path))
        is_seen = self._target.system.default_folders or folder.startswith(f"{own}/")
        return bool(is_seen) and not self._control.may_make_files and not self._exists(folder)

    def _exists(self, path: str) -> bool:
        """Whether the path exists, in any letter case."""
        tree, found = self._target.tree, "/"
        if tree.exists(path):
            return True
        for part in filter(None, path.split("/")):
            if not tree.exists(posixpath.join(found, part)):
                part = next((n for n in tree.names(found) if n.lower() == part.lower()), "")
            if not part:
                return False
            found = posixpath.join(found, part)
        return True

    def _load(self, name: Value, file: Value, flags: Value) -> Value:
        """Model LoadLibraryEx, which returns None for a failure and sets the last error."""
        is_old = isinstance(flags, int) and not flags & _SEARCH_FLAGS
        # A PATH that cannot be worked out is taken to have the folders that the program has added.
        is_old &= self._files.variables.get("PATH") is not UNKNOWN
        mode = flags & ALTERED_SEARCH if isinstance(flags, int) and is_old else None
        try:
            with self._control.catching(frozenset(["OSError"])):
                library = self._libraries.by_ctypes(name, winmode=mode)
        except Raised as raised:
            self._control.caught(raised)
            is_absent = "Could not find" in (raised.events[0].error or "")
            self._last_error = _NO_MODULE if is_absent else _NO_PROCEDURE
            return None
        self._last_error = UNKNOWN if library is UNKNOWN else 0
        return UNKNOWN if library is UNKNOWN else 1
