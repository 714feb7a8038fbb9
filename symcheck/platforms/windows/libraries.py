"""Which DLLs are Windows' own, which Python brings, and which come with Visual C++."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from symcheck.packages.stable_abi import stable_since
from symcheck.platforms.platform import SystemLibraries

if TYPE_CHECKING:
    from symcheck.packages.tags import PlatformTag

_OTHER_PYTHONS = r"libpypy[\d.]*-c\.dll|python-native\.dll"  # the second is GraalPy's
_API_SET = r"(api|ext)-ms-"
# The usual KnownDLLs of the registry. These come from the system, whatever lies beside a module.
_KNOWN = (
    r"(advapi32|clbcatq|combase|comdlg32|coml2|difxapi|gdi32|gdiplus|imagehlp|imm32|kernel32"
    r"|kernelbase|msctf|msvcrt|normaliz|nsi|ntdll|ole32|oleaut32|psapi|rpcrt4|sechost|setupapi"
    r"|shcore|shell32|shlwapi|ucrtbase|user32|wldap32|ws2_32)\.dll"
)
_FIRST_GENERATED = (3, 10)  # before it, python3.dll had a list that was kept by hand
LIBRARIES = SystemLibraries(
    runtime=r"(?i)api-ms-|ucrtbase|vcruntime|msvc[pr]|python\d",
    cxx_runtime="(?!)",
    cxx_runtime_name="msvcp140.dll",
    python=r"python(\d+)(t?)(?:_d)?\.dll",
    interposers=r"(?i)python\d",
    toolchain=(),
    desktop="(?!)",
    packages={},
    # Those with a `d` are for debugging, and come only with Visual Studio.
    redistributable=r"(concrt|mfcm?|msvc[pr]|vcamp|vccorlib|vcomp|vcruntime)(90|1[0-4]0)u?"
    r"(_\d|_atomic_wait|_codecvt_ids|_threads)?\.dll",
)


def is_reserved(name: str) -> bool:
    """Whether the system supplies it before any folder is searched."""
    return bool(re.match(f"{_API_SET}|{_KNOWN}", name))


def is_the_systems(name: str) -> bool:
    return is_reserved(name) or name in _system_names()


def runtimes_of_python(version: tuple[int, ...], bits: int) -> tuple[str, ...]:
    """Return the C runtimes that python.org's installers put beside python.exe."""
    if version < (3, 5):
        return ("msvcr90.dll",) if version < (3, 3) else ("msvcr100.dll",)
    has_both = version >= (3, 9) and bits == 64
    return ("vcruntime140.dll", "vcruntime140_1.dll") if has_both else ("vcruntime140.dll",)


def is_forwarded(name: str, version: tuple[int, ...]) -> bool:
    """Whether python3.dll may have it. CPython: PC/python3dll.c, made from the stable ABI."""
    if name.startswith("#") or name in stable_since():
        return True
    return not _FIRST_GENERATED <= version <= max(stable_since().values())


class Policy(NamedTuple):
    """The policy of a Windows tag. These name no release, so there is only one."""

    tag: str

    def has_library(self, name: str) -> bool:
        is_runtime = re.fullmatch(LIBRARIES.redistributable, name) or LIBRARIES.is_python(name)
        return bool(is_runtime or re.match(_OTHER_PYTHONS, name)) or is_the_systems(name)

    def has_version(self, version: str) -> bool:
        return True

    def banned_with(self, libraries: Iterable[str]) -> set[str]:
        return set()


def policy_for(tag: "PlatformTag") -> Policy:
    return Policy(tag.tag)


@cache
def _system_names() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("system_dlls.txt").read_text().split())
