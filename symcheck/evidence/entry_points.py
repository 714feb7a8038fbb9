"""The functions through which Python enters an extension module."""

import os

from symcheck.formats.elf.symbols import Image

_PREFIXES = ("PyInit_", "PyInitU_", "PyModExport_", "PyModExportU_")
_MAX_NAME = 200


def module_name(path: str) -> str:
    name = os.path.basename(path).partition(".")[0]
    return os.path.basename(os.path.dirname(os.path.abspath(path))) if name == "__init__" else name


def expected_entries(name: str, python: tuple[int, ...]) -> list[str]:
    """The functions that this Python would look for in a module of that name."""
    if python < (3,):
        return [f"init{name[:_MAX_NAME]}"]
    mark, spelled = ("", name) if name.isascii() else ("U", name.encode("punycode").decode())
    prefixes = ("PyInit", "PyModExport") if python >= (3, 15) else ("PyInit",)
    return [f"{prefix}{mark}_{spelled.replace('-', '_')[:_MAX_NAME]}" for prefix in prefixes]


def entry_points(image: Image) -> list[str]:
    """Every init function that the file exports, for any Python."""
    search = image.symbols.search
    found = [
        n for part in ("PyInit", "PyModExport") for n in search(part) if n.startswith(_PREFIXES)
    ]
    if not found and image.symbols.count_names("Py_InitModule4"):
        return [name for name in search("init") if name.startswith("init")]
    return found
