"""The words of Apple's linker, dyld and install_name_tool. See `Spelling`."""

import posixpath
import re
import shlex

from symcheck.formats.image import Image
from symcheck.formats.names import stem_of
from symcheck.host.files import FileTree
from symcheck.wording import export_command

LIBRARY_VARIABLE = "DYLD_LIBRARY_PATH"
LIBRARY_VARIABLE_RANK = "comes before every other place, even a full path"
PRELOAD_VARIABLE = "DYLD_INSERT_LIBRARIES"
SEPARATOR = ":"
NO_EXECUTABLE_STACK = ""
HAS_SEARCH_PATHS = True
_RPATH = "-Wl,-rpath,"
_FRAMEWORK = r"(.*)/(\w+)\.framework(/|$)"
set_variable = export_command


def split_folders(value: str) -> list[str]:
    return [entry for entry in value.split(SEPARATOR) if entry]


split_preloads = split_folders


def folder_flag(folder: str) -> str:
    return f"-F{found[1]}" if (found := re.match(_FRAMEWORK, folder)) else f"-L{folder}"


def library_flag(tree: FileTree, path: str) -> str:
    """Return the `-l` or framework flag for a library, or its path if none leads to it."""
    if found := re.match(_FRAMEWORK, path):
        return f"-Wl,-framework,{found[2]}"
    stem = stem_of(path)
    plain = posixpath.join(posixpath.dirname(path), f"{stem}.dylib")
    is_same = "/" not in path or tree.real_path(plain) == tree.real_path(path)
    is_found = stem.startswith("lib") and is_same
    return f"-l{stem[3:]}" if is_found else path


def search_flag(entry: str) -> str:
    return _RPATH + entry


def search_entry_in(flag: str) -> str | None:
    return flag.removeprefix(_RPATH) if flag.startswith(_RPATH) else None


def relative_entry(step: str) -> str:
    return "@loader_path" if step == "." else f"@loader_path/{step}"


def is_relative(entry: str) -> bool:
    return entry.startswith("@")


def set_search_path(image: Image, quoted_entries: str, quoted_path: str) -> str:
    (entries,) = shlex.split(quoted_entries)
    new = (e.removeprefix("./") for e in split_folders(entries))
    added = (f"-add_rpath {shlex.quote(e)}" for e in new if e not in image.search_path)
    return _patch(" ".join(added), quoted_path)


def add_library(name: str, instead_of: str, quoted_path: str) -> str:
    """Return the command that replaces a library's name. Adding one is not possible."""
    words = shlex.join(["-change", instead_of, name])
    return _patch(words, quoted_path) if instead_of else ""


def clear_executable_stack(quoted_path: str) -> str:
    return ""


def _patch(options: str, quoted_path: str) -> str:
    """Return a command that patches a copy, since installers link files to their caches."""
    new = f"{quoted_path}.new"
    steps = f"install_name_tool {options} {new} && codesign --force --sign - {new}"
    return f"cp {quoted_path} {new} && {steps} && mv -f {new} {quoted_path}"
