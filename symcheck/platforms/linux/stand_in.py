"""A system that only stands in for the one that a wheel is for.

The stand-in answers to every library that the wheel does not hold, and has every symbol that such
a library might have. What still fails is the wheel's own fault.
"""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import cast

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.image import ElfImage
from symcheck.formats.elf.symbols import Relocations, Symbol
from symcheck.formats.header import Header
from symcheck.formats.image import Image
from symcheck.loading.objects import BY_PATH, Loaded
from symcheck.platforms.linux.process import LinuxProcess, TlsReserve
from symcheck.platforms.linux.system import LinuxSystem
from symcheck.platforms.platform import WheelPolicy

# Every symbol of these has a version, so a reference without one cannot be meant for them.
_VERSIONED = r"ld-linux|ld64\.|lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+)\.so\."
_NEWEST_MUSL, _NEWEST_GLIBC = (1, 2, 5), (2, 40)  # the last before executable stacks are refused


def stand_in_system(
    host: LinuxSystem,
    sample: Header,
    images: Sequence[Image],
    own_names: Collection[str],
    policy: WheelPolicy | None,
    *,
    is_musl: bool,
) -> LinuxSystem:
    outside = {n for image in images for n in image.needed if os.path.basename(n) not in own_names}
    header = cast(ElfHeader, sample)
    main = Loaded(
        "the system",
        "",
        _defining(_granted(images, outside, policy, is_musl), header),
        BY_PATH,
        None,
        "/",
    )
    names = dict.fromkeys((*outside, host.loader_path), main)
    roomy = TlsReserve(free=1 << 30, alignment=1 << 12, sure_alignment=1 << 12)
    return replace(
        host,
        executable=header,
        is_musl=is_musl,
        version=_NEWEST_MUSL if is_musl else _NEWEST_GLIBC,
        lacks_python=True,
        loader_content=b"",
        stand_in=LinuxProcess((main,), {main: ()}, (main,), names, names, {}, tls=roomy),
    )


def _defining(names: list[str], like: ElfHeader) -> ElfImage:
    from symcheck.formats.elf.lief_parser import DynamicTables
    from symcheck.formats.elf.listed_symbols import ListedSymbols

    defined = [Symbol(name, elf.STB_GLOBAL, elf.STT_FUNC, 0, 1, 1, 1) for name in names]
    none = Relocations((), ())
    tables = DynamicTables((), {}, {}, defined, list(range(len(defined))), none, none)
    return ElfImage(replace(like, identity=(0, 0), segments=()), (), {}, {}, ListedSymbols(tables))


def _granted(
    images: Sequence[Image], outside: set[str], policy: WheelPolicy | None, is_musl: bool
) -> list[str]:
    """The imported names that the machine may have."""
    from symcheck.catalogue.queries import Catalogue

    imports = [one for image in images for one in image.required_imports()]
    names = list(dict.fromkeys(one.name for one in imports))
    if not all(policy and policy.has_library(name) for name in outside):
        return names
    versioned = {one.name for one in imports if one.library in outside}
    has_plain_c = is_musl or not all(re.match(_VERSIONED, name) for name in outside)
    catalogue = Catalogue()

    def may_have(name: str) -> bool:
        if name in versioned or (has_plain_c and not name.startswith("_Z")):
            return True
        # A module need not link the parts of glibc that Python has loaded.
        return bool(catalogue.symbol_versions("glibc", name))

    return list(filter(may_have, names))
