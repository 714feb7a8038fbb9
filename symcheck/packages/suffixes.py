"""What the name of an extension module's file tells."""

import posixpath
import re
from typing import NamedTuple

from symcheck.formats.names import with_lower_suffix

# CPython: Python/dynload_shlib.c, _PyImport_DynLoadFiletab
CPYTHON_SUFFIX = r"\.cpython-(\d)(\d+)([a-z]*)([\w-]*)\.so"
STABLE_SUFFIX = r"\.abi3[\w-]*\.so"
_WINDOWS_SUFFIX = r"\.cp(\d)(\d+)([a-z]*)(-win\w+)\.pyd"
_OTHER_PYTHON_SUFFIX = r"\.(?:pypy|graalpy)[\w-]*\.(?:so|pyd)"


class CPythonSuffix(NamedTuple):
    text: str
    version: tuple[int, int]
    flags: str
    triplet: str  # such as x86_64-linux-gnu; empty before Python 3.5


def _name_of(path: str) -> str:
    name = posixpath.basename(path)
    return with_lower_suffix(name) if name.lower().endswith(".pyd") else name


def suffix_of(path: str) -> str:
    """Return a file name from its first dot on, which is what the import system matches."""
    name = _name_of(path)
    return name[len(name.partition(".")[0]) :]


def import_suffix(path: str) -> str:
    """Return the part of the suffix that names a Python, or else the whole suffix."""
    return python_tag_of(path) or suffix_of(path)


def cpython_suffix(path: str) -> CPythonSuffix | None:
    name = _name_of(path)
    found = re.search(f"{_WINDOWS_SUFFIX if name.endswith('.pyd') else CPYTHON_SUFFIX}$", name)
    if found is None:
        return None
    return CPythonSuffix(found[0], (int(found[1]), int(found[2])), found[3], found[4].lstrip("-"))


def is_for_other_implementation(path: str) -> bool:
    return bool(re.search(f"{_OTHER_PYTHON_SUFFIX}$", path))


def python_tag_of(path: str) -> str:
    """The suffix, if it is one that only a module has: for one Python, or the stable ABI."""
    name = _name_of(path)
    own = _WINDOWS_SUFFIX if name.endswith(".pyd") else f"{CPYTHON_SUFFIX}|{STABLE_SUFFIX}"
    found = re.search(f"(?:{own}|{_OTHER_PYTHON_SUFFIX})$", name)
    return found[0] if found else ""
