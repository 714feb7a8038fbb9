"""What a program on Windows calls to find and open DLLs."""

from functools import partial
from pathlib import PurePosixPath

from symcheck.programs.control import Control
from symcheck.programs.files import Files, Model
from symcheck.programs.libraries import Libraries
from symcheck.programs.values import UNKNOWN, Bound, Instance, Raised, Unknown, Value

_SEARCH_FLAGS = 0x1F00  # LOAD_LIBRARY_SEARCH_*; with none of them, PATH is searched
_NO_MODULE, _NO_PROCEDURE = 126, 127


class Dlls:
    def __init__(self, control: Control, files: Files, libraries: Libraries) -> None:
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
                f"{owner}.AddDllDirectory": self._add_folder,
                f"{owner}.LoadLibraryExW": self._load,
                f"{owner}.LoadLibraryW": partial(self._load, file=None, flags=0),
            }

    def _add_folder(self, path: Value) -> Value:
        if not isinstance(path, str | PurePosixPath):
            self._control.lose_track("which folder is added for DLLs here", is_rare=True)
            return UNKNOWN
        folder = self._files.real(path)
        self._control.history.add_folder(folder)
        close = Bound(Unknown("AddedFolder.close"), folder)
        return Instance(None, close=close, __exit__=close)

    def _load(self, name: Value, file: Value, flags: Value) -> Value:
        """It raises nothing, and gives None for a failure."""
        is_old = isinstance(flags, int) and not flags & _SEARCH_FLAGS
        # A PATH that cannot be worked out is taken to have the folders that the program has added.
        is_old &= self._files.variables.get("PATH") is not UNKNOWN
        try:
            with self._control.catching(frozenset(["OSError"])):
                library = self._libraries.by_ctypes(name, winmode=0 if is_old else None)
        except Raised as raised:
            self._control.caught(raised)
            is_absent = "Could not find" in (raised.events[0].error or "")
            self._last_error = _NO_MODULE if is_absent else _NO_PROCEDURE
            return None
        self._last_error = UNKNOWN if library is UNKNOWN else 0
        return UNKNOWN if library is UNKNOWN else 1
