"""A mangled name becomes the text that `nm -C` prints."""

import functools
from collections.abc import Callable

from symcheck.symbols.bounds import is_safe

_RUNTIMES = {
    "c": ("libc.so.6", "libc.so", "libc.dylib"),
    "stdc++": ("libstdc++.so.6",),
    "c++": ("libc++.so.1", "libc++.1.dylib"),
}


def demangle(name: str) -> str:
    """The name as C++ text, or unchanged if it is not C++, is invalid, or would be huge."""
    if not name.startswith("_Z") or "\0" in name or not is_safe(name):
        return name
    return _demangler()(name)


@functools.cache
def _demangler() -> Callable[[str], str]:
    import ctypes.util

    # Importing cxxfilt calls find_library, which would start ldconfig and then a compiler.
    find_library = ctypes.util.find_library

    def find_quietly(name: str) -> str | None:
        return _first_loadable(_RUNTIMES[name]) if name in _RUNTIMES else find_library(name)

    ctypes.util.find_library = find_quietly
    try:
        import cxxfilt
    finally:
        ctypes.util.find_library = find_library

    def run(name: str) -> str:
        try:
            text: bytes = cxxfilt.demangleb(name.encode("utf-8", "surrogateescape"))
        except (cxxfilt.Error, UnicodeEncodeError):
            return name
        return text.decode("utf-8", "surrogateescape")

    return run


def _first_loadable(sonames: tuple[str, ...]) -> str | None:
    import ctypes

    for soname in sonames:
        try:
            ctypes.CDLL(soname)
        except OSError:
            continue
        return soname
    return None
