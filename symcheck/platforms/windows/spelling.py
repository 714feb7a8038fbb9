"""The flags of Microsoft's linker, and PowerShell's commands. See `Spelling`."""

import posixpath

from symcheck.formats.image import Image
from symcheck.formats.names import stem_of
from symcheck.formats.pe.image import OWN_FOLDER
from symcheck.host.files import FileTree
from symcheck.host.paths import to_windows
from symcheck.host.shell import quoted

LIBRARY_VARIABLE = "PATH"
LIBRARY_VARIABLE_RANK = "is searched before Python 3.8, and with `winmode=0`"
PRELOAD_VARIABLE = ""
SEPARATOR = ";"
NO_EXECUTABLE_STACK = "/NXCOMPAT"
HAS_SEARCH_PATHS = False


def set_variable(name: str, value: str, *, is_prefix: bool) -> str:
    entries = quoted(SEPARATOR.join(map(to_windows, split_folders(value))))
    return f"$env:{name} = {entries}" + (f" + ';' + $env:{name}" if is_prefix else "")


def split_folders(value: str) -> list[str]:
    return [entry.strip('"') for entry in value.split(SEPARATOR) if entry]


def split_preloads(value: str) -> list[str]:
    return []


def folder_flag(folder: str) -> str:
    return f"/LIBPATH:{to_windows(folder)}"


def library_flag(tree: FileTree, path: str) -> str:
    return f"{stem_of(posixpath.basename(path))}.lib"


def relative_entry(step: str) -> str:
    return f"{OWN_FOLDER}/{step}"


def is_relative(entry: str) -> bool:
    return entry.startswith(OWN_FOLDER)


# A DLL has no search path, and no common tool edits its imports.


def search_flag(entry: str) -> str:
    return ""


def search_entry_in(flag: str) -> None:
    return None


def set_search_path(image: Image, quoted_entries: str, quoted_path: str) -> str:
    return ""


def add_library(name: str, instead_of: str, quoted_path: str) -> str:
    return ""


def clear_executable_stack(quoted_path: str) -> str:
    return ""
