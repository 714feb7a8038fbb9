"""The flags of GNU ld, the variables of ld.so and the commands of patchelf. See `Spelling`."""

import posixpath
import re
from typing import cast

from symcheck.formats.elf.image import ElfImage
from symcheck.formats.image import Image
from symcheck.formats.names import stem_of
from symcheck.host.files import FileTree
from symcheck.wording import export_command, shell_path

LIBRARY_VARIABLE = "LD_LIBRARY_PATH"
LIBRARY_VARIABLE_RANK = "comes before RUNPATH and the system's folders"
PRELOAD_VARIABLE = "LD_PRELOAD"
SEPARATOR = ":"
NO_EXECUTABLE_STACK = "-Wl,-z,noexecstack"

HAS_SEARCH_PATHS = True
_RPATH = "-Wl,-rpath,"
set_variable = export_command


def split_folders(value: str) -> list[str]:
    return re.split("[:;]", value)


def split_preloads(value: str) -> list[str]:
    return [entry for entry in re.split(r"[\s:]", value) if entry]


def folder_flag(folder: str) -> str:
    return f"-L{folder}"


def library_flag(tree: FileTree, path: str) -> str:
    """`-lfoo` where that leads the linker to this file, and `-l:libfoo.so.1` where it does not."""
    folder, name = posixpath.split(path)
    stem = stem_of(name)
    plain = posixpath.join(folder, f"{stem}.so")
    # Of a name alone nobody knows what lies beside it.
    is_same = folder and tree.real_path(plain) == tree.real_path(path)
    if stem.startswith("lib") and stem[3:] and is_same:
        return f"-l{stem[3:]}"
    return f"-l:{name}"


def search_flag(entry: str) -> str:
    """Return the flag that adds a search path entry, avoiding `-Wl,` if it has a comma."""
    return f"--for-linker=-rpath={entry}" if "," in entry else _RPATH + entry


def search_entry_in(flag: str) -> str | None:
    return flag.removeprefix(_RPATH) if flag.startswith(_RPATH) else None


def relative_entry(step: str) -> str:
    return "$ORIGIN" if step == "." else f"$ORIGIN/{step}"


def is_relative(entry: str) -> bool:
    return entry.startswith(("$ORIGIN", "${ORIGIN}"))


def set_search_path(image: Image, quoted_entries: str, quoted_path: str) -> str:
    """Return the patchelf command that sets a search path, and keeps an RPATH an RPATH."""
    has_rpath = cast(ElfImage, image).runpath is None and image.search_path
    option = "--force-rpath --set-rpath" if has_rpath else "--set-rpath"
    return _patch(f"{option} {quoted_entries}", quoted_path)


def add_library(name: str, instead_of: str, quoted_path: str) -> str:
    words = ["--replace-needed", instead_of, name] if instead_of else ["--add-needed", name]
    return _patch(" ".join([words[0], *map(shell_path, words[1:])]), quoted_path)


def clear_executable_stack(quoted_path: str) -> str:
    return _patch("--clear-execstack", quoted_path)


def _patch(options: str, quoted_path: str) -> str:
    """Return a command that patches a copy and moves it into place.

    uv and conda link installed files to their caches, so the file itself must not be written.
    `cp -a` keeps the owner, mode and attributes, which patchelf's `--output` would lose.
    """
    new = f"{quoted_path}.symcheck"
    copy = f"cp -afL {quoted_path} {new} && chmod u+w {new}"
    return f"{copy} && patchelf {options} {new} && mv -f {new} {quoted_path}"
