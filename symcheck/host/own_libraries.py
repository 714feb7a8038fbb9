"""The libraries that symcheck's own process uses. LD_LIBRARY_PATH may lead to broken ones."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType

_CXX_RUNTIME = "libstdc++.so.6"
_NEEDS = {"zlib": ("libz.so.1",), "pycxxfilt": ("libgcc_s.so.1", _CXX_RUNTIME)}


def cxx_runtime() -> str | None:
    """By path where it can be: the variable may lead to the very copy that is under check."""
    if sys.platform != "linux":
        return None
    paths = _usual_paths(_CXX_RUNTIME)
    for library, mode in ((_CXX_RUNTIME, os.RTLD_NOLOAD), *((path, 0) for path in paths)):
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(library, mode)["__cxa_demangle"]
            return library
    return None


def can_see_own_process() -> bool:
    """Whether `live.py` works here. It takes ctypes, whose import may be the fault in question."""
    try:
        import_module("ctypes")
    except ImportError:
        return False
    return sys.platform == "linux"


def import_compiled(module: str) -> ModuleType:
    """If it fails, then again with the usual copies of its libraries, which win once loaded."""
    try:
        return import_module(module)
    except ImportError:
        for name in _NEEDS[module]:
            any(map(_load, _usual_paths(name)))
        return import_module(module)


def secure_zlib() -> None:
    """Much of the standard library imports it, or a module that needs the same library."""
    if os.environ.get("LD_LIBRARY_PATH"):
        with suppress(ImportError):  # what needs it will say so
            import_compiled("zlib")


def _usual_paths(name: str) -> list[str]:
    triplet = getattr(sys.implementation, "_multiarch", "")
    folders = (
        f"{sys.base_prefix}/lib",
        f"/usr/lib/{triplet}",
        f"/lib/{triplet}",
        "/usr/lib64",
        "/usr/lib",
        "/lib",
    )
    return [f"{folder}/{name}" for folder in folders]


def _load(path: str) -> bool:
    """Without ctypes, which may be broken too. An import keeps a library that proves no module."""
    from importlib.machinery import ExtensionFileLoader, ModuleSpec

    loader = ExtensionFileLoader("none", path)
    try:
        loader.create_module(ModuleSpec("none", loader, origin=path))
    except ImportError as error:
        return "PyInit_none" in str(error)
    return True
