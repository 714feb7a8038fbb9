"""A mangled name becomes text: GNU's for people to read, and LLVM's for the catalogue's keys.

GNU's is what `nm -C` prints, but it comes from this machine's libstdc++, by way of ctypes.
LLVM's ships in pycxxfilt, and serves people too where either of those is lacking.
Both need a C++ runtime. On a machine without one, names stay mangled.
"""

import functools
from collections.abc import Callable
from contextlib import suppress

from symcheck.host.own_libraries import cxx_runtime, llvm_demangler
from symcheck.symbols.bounds import is_safe

# What LLVM refuses, and a spelling of the same that it takes: GCC 4's argument packs, empty
# or first, and the short form of std::allocator in the type of a conversion operator.
_RESPELLINGS = (("IEE", "JEE"), ("II", "IJ"), ("SaI", "St9allocatorI"))


def is_cxx(name: str) -> bool:
    """Whether it starts as GCC's and clang's mangled names do, or as Visual C++'s."""
    return name.startswith(("_Z", "?"))


def demangle(name: str) -> str:
    """The name as C++ text, or unchanged if it is not C++, is invalid, or would be huge."""
    if name.startswith("?"):
        from symcheck.symbols.visual_cxx import demangle_visual

        return demangle_visual(name)
    return _gnu_demangler()(name) if _can_demangle(name) else name


def demangle_portably(name: str) -> str:
    """Demangle in a spelling that does not depend on the machine."""
    if _can_demangle(name) and (llvm := llvm_demangler()):
        for spelling in (name, *(name.replace(*pair) for pair in _RESPELLINGS)):
            with suppress(ValueError):
                return llvm.itanium_demangle(spelling) or name
    return name


def _can_demangle(name: str) -> bool:
    return name.startswith("_Z") and "\0" not in name and is_safe(name)


@functools.cache
def _gnu_demangler() -> Callable[[str], str]:
    if not (runtime := cxx_runtime()):
        return demangle_portably
    import cxxfilt

    demangler = cxxfilt.Demangler(runtime, runtime)  # `free` is found through it too

    def run(name: str) -> str:
        try:
            text: bytes = demangler.demangleb(name.encode("utf-8", "surrogateescape"))
        except (cxxfilt.Error, UnicodeEncodeError):
            return name
        return text.decode("utf-8", "surrogateescape")

    return run
