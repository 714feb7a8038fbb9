"""Loads another machine's wheel into a process that only stands in for that machine's.

The stand-in answers to every library that the wheel does not hold, and has every symbol that such
a library might have. What still fails is the wheel's own fault.
"""

import re
from dataclasses import replace

from symcheck.evidence.wheel_case import WheelCase
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import Header
from symcheck.formats.elf.lief_parser import DynamicTables
from symcheck.formats.elf.listed_symbols import ListedSymbols
from symcheck.formats.elf.symbols import Image, Relocations, Symbol
from symcheck.loading.objects import Loaded, Route
from symcheck.loading.process import Process, TlsReserve
from symcheck.packages.tags import PlatformTag
from symcheck.platforms.linux.system import System

# Every symbol of these has a version, so a reference without one cannot be meant for them.
_VERSIONED = re.compile(r"ld-linux|ld64\.|lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+)\.so\.")
_NEWEST_MUSL, _NEWEST_GLIBC = (1, 2, 5), (2, 40)  # the last before executable stacks are refused
_NO_RELOCATIONS = Relocations((), ())


def system_for(host: System, platform: PlatformTag, sample: Header) -> System:
    """`sample` is the header of any binary for that machine."""
    is_musl = platform.family == "musllinux"
    version = _NEWEST_MUSL if is_musl else _NEWEST_GLIBC
    return replace(
        host,
        executable=sample,
        is_musl=is_musl,
        version=version,
        lacks_python=True,
        loader_content=b"",
    )


def stand_in_process(case: WheelCase) -> Process:
    system = case.target.system
    outside = {n for b in case.libraries.values() for n in b.needed if not case.holds_name(n)}
    defined = [Symbol(n, elf.STB_GLOBAL, elf.STT_FUNC, 0, 1, 1, 1) for n in _granted(case, outside)]
    tables = DynamicTables(
        strings=(),
        values={},
        versions={},
        entries=defined,
        hashed=list(range(len(defined))),
        data=_NO_RELOCATIONS,
        plt=_NO_RELOCATIONS,
    )
    header = system.executable._replace(identity=(0, 0), segments=())
    image = Image(header, (), {}, {}, ListedSymbols(tables))
    main = Loaded("the system", "", image, Route("path"), None, "/")
    names = dict.fromkeys((*outside, system.loader_path), main)
    roomy = TlsReserve(free=1 << 30, alignment=1 << 12, sure_alignment=1 << 12)
    return Process((main,), {main: ()}, (main,), names, names, tls=roomy)


def _granted(case: WheelCase, outside: set[str]) -> list[str]:
    """The imported names that the machine may have."""
    references = [r for image in case.libraries.values() for r in case.imports_of(image)]
    names = list(dict.fromkeys(reference.name for reference in references))
    if not all(map(case.is_standard, outside)):
        return names
    versioned = {r.name for r in references if r.requirement and r.requirement.file in outside}
    has_plain_c = case.target.system.is_musl or not all(map(_VERSIONED.match, outside))

    def may_have(name: str) -> bool:
        if name in versioned or (has_plain_c and not name.startswith("_Z")):
            return True
        # A module need not link the parts of glibc that Python has loaded.
        return bool(case.session.catalogue.symbol_versions("glibc", name))

    return list(filter(may_have, names))
