"""The functions through which Python enters an extension module."""

import posixpath

from symcheck.formats.image import Image

_PREFIXES = ("PyInit_", "PyInitU_", "PyModExport_", "PyModExportU_")
_MAX_NAME = 200


def module_name(path: str) -> str:
    """Return a file's module name. For an `__init__` file, that is its folder's name."""
    name = posixpath.basename(path).partition(".")[0]
    folder = posixpath.dirname(posixpath.normpath(path))
    return posixpath.basename(folder) if name == "__init__" else name


def expected_entries(name: str, python: tuple[int, ...]) -> list[str]:
    """Return the init functions that a Python looks for (CPython: Python/importdl.c)."""
    if python < (3,):
        return [f"init{name[:_MAX_NAME]}"]
    mark, spelled = ("", name) if name.isascii() else ("U", name.encode("punycode").decode())
    prefixes = ("PyInit", "PyModExport") if python >= (3, 15) else ("PyInit",)
    return [f"{prefix}{mark}_{spelled.replace('-', '_')[:_MAX_NAME]}" for prefix in prefixes]


def entry_points(image: Image) -> list[str]:
    """Every init function that the file exports, for any Python."""
    search = image.exports.search
    found = [
        n for part in ("PyInit", "PyModExport") for n in search(part) if n.startswith(_PREFIXES)
    ]
    if not found and image.exports.count_names("Py_InitModule4"):
        return [name for name in search("init") if name.startswith("init")]
    return found


def has_entry_point(image: Image, path: str) -> bool:
    """Whether some Python would find the init function for a file of that name."""
    name = module_name(path)
    entries = (*expected_entries(name, (2,)), *expected_entries(name, (3, 15)))
    return any(map(image.exports.defines, entries))


def missing_entry_error(entry: str) -> str:
    """Return Python's message for a module that lacks its init function."""
    kind = "init" if entry.startswith("init") else "module export"
    return f"dynamic module does not define {kind} function ({entry})"
