"""What a library's file name shows."""

import re
from collections.abc import Iterator
from itertools import product

from symcheck.formats.kinds import Format


def _in_any_case(ending: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map("".join, product(*zip(ending, ending.upper(), strict=True)))))


_SO = re.compile(r"\.so(\.[\w.-]*)?$")
_OF_WINDOWS = (*_in_any_case(".dll"), *_in_any_case(".pyd"))
_ENDINGS = {Format.ELF: (), Format.PE: _OF_WINDOWS, Format.MACH_O: (".dylib",)}
_ANY_ENDING = (*_OF_WINDOWS, ".dylib")
MODULE_ENDINGS = (".so", *_in_any_case(".pyd"))
# What auditwheel and delvewheel put in the name of a copy: libcudart-80664282.so.10.2.
_VENDOR_HASH = r"[-.][0-9a-f]{8}(?:[0-9a-f]{24})?(?=[-.])"


def is_library_name(name: str, kind: Format | None = None) -> bool:
    """Whether the name is a shared library's, in that format or by default in any."""
    if name.endswith(_ENDINGS[kind] if kind else _ANY_ENDING):
        return True
    if ".so" not in name or kind is Format.PE:  # asked of every file in an environment
        return False
    return bool(_SO.search(name)) and not name.endswith((".py", ".pyc", ".hmac", ".debug"))


def lines_of_libraries(text: str) -> Iterator[str]:
    """Yield the lines that may name a library: a quick filter for long lists of files."""
    for found in re.finditer(r"\.(?:so|[dD][lLy]|[pP][yY][dD])[^\r\n]*", text):
        yield text[text.rfind("\n", 0, found.start()) + 1 : found.end()].rpartition("\r")[2]


def name_asked_for(path: str) -> str:
    """Return the file's name as other files ask for it, which on Windows is in lower case."""
    name = path.rpartition("/")[2]
    return name.lower() if name.endswith(_OF_WINDOWS) else name


def with_lower_suffix(name: str) -> str:
    """Lower the suffix, as an import does on Windows (CPython: FileFinder._fill_cache)."""
    stem, dot, suffix = name.partition(".")
    return stem + dot + suffix.lower()


def is_searched_for(name: str) -> bool:
    """Whether a needed library is looked for in several places, and not just at one path."""
    return "/" not in name or name.startswith("@rpath/")


def stem_of(path: str) -> str:
    """`libfoo` for libfoo.so.1 and libfoo.1.dylib, which is what their versions have in common."""
    name = name_asked_for(path)
    if name.endswith(_ANY_ENDING):
        return re.sub(r"(\.\d+)*\.\w+$", "", name)
    return name.partition(".so")[0]


def library_file(name: str, kind: Format) -> str:
    """Return the file name of the library `foo` on the system with that format."""
    return {Format.PE: f"{name}.dll", Format.MACH_O: f"lib{name}.dylib"}.get(kind, f"lib{name}.so")


def version_in(name: str) -> str:
    """`1.2` for libfoo.so.1.2."""
    return name.partition(".so.")[2]


def has_vendor_hash(name: str) -> bool:
    return bool(re.search(_VENDOR_HASH, name))


def without_vendor_hash(name: str) -> str:
    return re.sub(_VENDOR_HASH, "", name)
