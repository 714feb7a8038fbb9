"""A mangled name becomes text: GNU's for people to read, and LLVM's for the catalogue's keys.

GNU's is what `nm -C` prints, but it comes from this machine's libstdc++. LLVM's ships in pycxxfilt.
"""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

from symcheck.symbols.bounds import is_safe

_C_LIBRARIES = ("libc.so.6", "libc.so", "libc.dylib")
_CXX_LIBRARIES = ("libstdc++.so.6", "libc++.so.1", "libc++.1.dylib")
# What LLVM refuses, and a spelling of the same that it takes: GCC 4's argument packs, empty
# or first, and the short form of std::allocator in the type of a conversion operator.
_RESPELLINGS = (("IEE", "JEE"), ("II", "IJ"), ("SaI", "St9allocatorI"))


def demangle(name: str) -> str:
    """The name as C++ text, or unchanged if it is not C++, is invalid, or would be huge."""
    if name.startswith("?"):
        from symcheck.symbols.visual_cxx import demangle_visual

        return demangle_visual(name)
    return _gnu_demangler()(name) if _can_demangle(name) else name


def demangle_portably(name: str) -> str:
    """The same, in a spelling that does not depend on the machine."""
    if _can_demangle(name):
        for spelling in (name, *(name.replace(*pair) for pair in _RESPELLINGS)):
            with suppress(ValueError):
                return _llvm_demangler()(spelling) or name
    return name


def _can_demangle(name: str) -> bool:
    return name.startswith("_Z") and "\0" not in name and is_safe(name)


@functools.cache
def _llvm_demangler() -> Callable[[str], str | None]:
    _cxx_runtime()  # loaded first, so that pycxxfilt does not search for one
    import pycxxfilt

    return pycxxfilt.itanium_demangle


@functools.cache
def _gnu_demangler() -> Callable[[str], str]:
    import ctypes.util

    runtimes = {"c": _first_with("free", _C_LIBRARIES), "stdc++": _cxx_runtime()}
    if not all(runtimes.values()):
        return str
    # Importing cxxfilt calls find_library, which would start ldconfig and then a compiler.
    find_library = ctypes.util.find_library

    def find_quietly(name: str) -> str | None:
        return runtimes.get("stdc++" if name == "c++" else name) or find_library(name)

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


def _cxx_runtime() -> str | None:
    """By path where it can be: LD_LIBRARY_PATH may lead to the very copy that is under check."""
    triplet = getattr(sys.implementation, "_multiarch", "")
    folders = (f"{sys.base_prefix}/lib", f"/usr/lib/{triplet}", "/usr/lib64", "/usr/lib")
    paths = (f"{folder}/{_CXX_LIBRARIES[0]}" for folder in folders)
    loaded = _first_with("__cxa_demangle", _CXX_LIBRARIES[:1], os.RTLD_NOLOAD)
    return loaded or _first_with("__cxa_demangle", (*paths, *_CXX_LIBRARIES))


def _first_with(function: str, libraries: Iterable[str], mode: int = 0) -> str | None:
    import ctypes

    for library in libraries:
        with suppress(OSError, AttributeError):
            ctypes.CDLL(library, mode)[function]
            return library
    return None
