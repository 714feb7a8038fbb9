"""What the process that runs symcheck has loaded, and what it was started with."""

import ctypes
import os
from collections.abc import Iterator

_LINK_MAP = 2  # RTLD_DI_LINKMAP


class _Link(ctypes.Structure):
    """The public start of `struct link_map`, as in link.h."""


_Link._fields_ = (
    ("address", ctypes.c_void_p),
    ("name", ctypes.c_char_p),
    ("dynamic", ctypes.c_void_p),
    ("next", ctypes.POINTER(_Link)),
)


class _Place(ctypes.Structure):
    """`Dl_info`, as in dlfcn.h."""

    _fields_ = (("file", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3))


def loaded_libraries() -> Iterator[str]:
    """Yield the paths of this process's libraries, in the order in which they were loaded."""
    program, link = ctypes.CDLL(None), ctypes.POINTER(_Link)()
    program.dlinfo(ctypes.c_void_p(program._handle), _LINK_MAP, ctypes.byref(link))
    while link:
        if b"/" in (link.contents.name or b""):
            yield os.fsdecode(link.contents.name)
        link = link.contents.next


def is_global(path: str, symbol: str) -> bool:
    """Whether the global scope leads to that library's own definition of the symbol."""
    program, place = ctypes.CDLL(None), _Place()
    # ctypes' own look-up crashes on a symbol whose address is 0, as a version's name is.
    program.dlsym.restype = ctypes.c_void_p
    address = program.dlsym(ctypes.c_void_p(program._handle), os.fsencode(symbol))
    is_found = address and program.dladdr(ctypes.c_void_p(address), ctypes.byref(place))
    return bool(is_found) and place.file == os.fsencode(path)


def first_variables() -> dict[str, str]:
    """Return the variables that this process started with, which the loader goes by."""
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = os.fsdecode(file.read()).split("\0")
    except OSError:
        return dict(os.environ)
    return {name: value for name, _, value in (entry.partition("=") for entry in entries) if name}
