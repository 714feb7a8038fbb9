"""Finds the libstdc++ that symcheck's own process may use."""

import os
import sys
from contextlib import suppress

_CXX_RUNTIME = "libstdc++.so.6"


def cxx_runtime() -> str | None:
    """By path where it can be: LD_LIBRARY_PATH may lead to the very copy that is under check."""
    if sys.platform != "linux":
        return None
    triplet = getattr(sys.implementation, "_multiarch", "")
    folders = (f"{sys.base_prefix}/lib", f"/usr/lib/{triplet}", "/usr/lib64", "/usr/lib")
    paths = (f"{folder}/{_CXX_RUNTIME}" for folder in folders)
    for library, mode in ((_CXX_RUNTIME, os.RTLD_NOLOAD), *((path, 0) for path in paths)):
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(library, mode)["__cxa_demangle"]
            return library
    return None
