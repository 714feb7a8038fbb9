"""The libraries that symcheck's own process uses. They may be missing or broken."""

import os
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType

_CXX_RUNTIME = "libstdc++.so.6"
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NEEDS = {"zlib": ("libz.so.1",), "pycxxfilt": ("libgcc_s.so.1", _CXX_RUNTIME)}


def cxx_runtime() -> str | None:
    """Load a libstdc++ and return its name, avoiding any copy on LD_LIBRARY_PATH."""
    if sys.platform != "linux":
        return None
    paths = _usual_paths(_CXX_RUNTIME)
    for library, mode in ((_CXX_RUNTIME, os.RTLD_NOLOAD), *((path, 0) for path in paths)):
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(library, mode)["__cxa_demangle"]
            return library
    return None


@cache
def llvm_demangler() -> ModuleType | None:
    """Return pycxxfilt, or None if the C++ runtime that it needs cannot be loaded."""
    cxx_runtime()  # loaded first, so that pycxxfilt does not search for one
    try:
        return _import_compiled("pycxxfilt")
    except ImportError:
        return None


def can_see_own_process() -> bool:
    """Whether `live.py` works here. It takes ctypes, whose import may be the fault in question."""
    try:
        import_module("ctypes")
    except ImportError:
        return False
    return sys.platform == "linux"


def _import_compiled(module: str) -> ModuleType:
    """Import a module. On failure, load the system's copies of its libraries and try again."""
    try:
        return import_module(module)
    except ImportError:
        for name in _NEEDS[module]:
            any(map(_load, _usual_paths(name)))
        return import_module(module)


@cache
def own_zlib() -> ModuleType:
    """Return `zlib`, or ISA-L's module with the same interface if libz cannot be loaded."""
    try:
        return _import_compiled("zlib")
    except ImportError:
        with suppress(ImportError):  # it has no wheels for some machines
            return import_module("isal.isal_zlib")
        raise


def secure_zlib() -> None:
    """Make the parts of the standard library that need libz importable, even without it.

    The stand-ins are withdrawn afterwards, so that a caller's own `import zlib` fails as before.
    """
    with suppress(ImportError):  # whatever needs libz will name it
        if (zlib := own_zlib()).__name__ == "zlib":
            return
        stand_ins = {"zlib": zlib}
        try:
            import_module("binascii")
        except ImportError:  # most builds link it to libz, for the sake of crc32
            stand_ins["binascii"] = binascii = ModuleType("binascii")
            # `email` imports the decoder, which reading a package's metadata never calls.
            vars(binascii).update(crc32=zlib.crc32, b2a_base64=_to_base64, a2b_base64=None)
        sys.modules.update(stand_ins)
        try:
            for name in ("base64", "gzip", "zipfile", "importlib.metadata"):
                import_module(name)
        finally:
            for name in stand_ins:
                del sys.modules[name]


def _to_base64(data: bytes, *, newline: bool = True) -> bytes:
    bits = "".join(f"{byte:08b}" for byte in data)
    text = bytes(_BASE64[int(bits[at : at + 6].ljust(6, "0"), 2)] for at in range(0, len(bits), 6))
    return text + b"=" * (-len(text) % 4) + b"\n" * newline


def _usual_paths(name: str) -> list[str]:
    triplet = getattr(sys.implementation, "_multiarch", "")
    system = (f"/usr/lib/{triplet}", f"/lib/{triplet}", "/usr/lib64", "/usr/lib", "/lib")
    folders = (f"{sys.base_prefix}/lib", *system)
    return [f"{folder}/{name}" for folder in folders]


def _load(path: str) -> bool:
    """Load a library without ctypes, by importing it as a module. Return whether it loaded."""
    from importlib.machinery import ExtensionFileLoader, ModuleSpec

    loader = ExtensionFileLoader("none", path)
    try:
        loader.create_module(ModuleSpec("none", loader, origin=path))
    except ImportError as error:
        return "PyInit_none" in str(error)
    return True
