"""What the process that runs symcheck has loaded, and what it was started with."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import suppress

_LINK_MAP = 2  # RTLD_DI_LINKMAP


class _Link(ctypes.Structure):
    """The public start of `struct link_map`, as in link.h."""


_Link._fields_ = (
    ("address", ctypes.c_void_p),
    ("name", ctypes.c_char_p),
    ("dynamic", ctypes.c_void_p),
    ("next", ctypes.POINTER(_Link)),
)


def loaded_libraries() -> Iterator[str]:
    """In the order in which they were loaded."""
    program, link = ctypes.CDLL(None), ctypes.POINTER(_Link)()
    program.dlinfo(ctypes.c_void_p(program._handle), _LINK_MAP, ctypes.byref(link))
    while link:
        if b"/" in (link.contents.name or b""):
            yield os.fsdecode(link.contents.name)
        link = link.contents.next


def is_global(path: str, symbol: str) -> bool:
    """Whether that library's own definition of the symbol is in the global scope."""
    with suppress(OSError, AttributeError, UnicodeError):
        libraries = (ctypes.CDLL(None), ctypes.CDLL(path, os.RTLD_NOLOAD))
        return len({ctypes.cast(one[symbol], ctypes.c_void_p).value for one in libraries}) == 1
    return False


def first_variables() -> dict[str, str]:
    """The loader read them at the start, and has not heard of any change to `os.environ`."""
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = os.fsdecode(file.read()).split("\0")
    except OSError:
        return dict(os.environ)
    return {name: value for name, _, value in (entry.partition("=") for entry in entries) if name}
