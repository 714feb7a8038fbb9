"""Whether a definition answers a reference, by the GNU rules for visibility and versions.

glibc: elf/dl-lookup.c, check_match and do_lookup_x.
"""

from collections.abc import Iterable, Mapping

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.symbols import Reference, Symbol
from symcheck.formats.image import Version

BINDINGS = (elf.STB_GLOBAL, elf.STB_WEAK, elf.STB_GNU_UNIQUE)
_TYPES = (
    elf.STT_FUNC,
    elf.STT_OBJECT,
    elf.STT_NOTYPE,
    elf.STT_COMMON,
    elf.STT_TLS,
    elf.STT_GNU_IFUNC,
)
_FIRST_VERSION = 2  # indexes up to this one answer an unversioned reference


def answers(versions: Mapping[int, Version], reference: Reference, named: Iterable[Symbol]) -> bool:
    later_defaults = []
    for symbol in named:
        _, binding, kind, visibility, section, value, index, _ = symbol
        if value and section and not visibility and kind in _TYPES and binding in BINDINGS:
            # Nearly all are like this, and are settled here without a call.
            wanted, offered = reference.requirement, versions.get(index)
            if (
                index == 1
                if wanted is None
                else offered and offered[:2] == wanted[:2] and not offered.base
            ):
                return True
        if not is_usable(symbol, reference):
            continue
        if reference.requirement:
            if _has_version(versions, symbol, reference):
                return _is_visible(symbol)
        elif symbol.version_index & elf.VERSION_INDEX <= _FIRST_VERSION:
            return _is_visible(symbol)
        elif not symbol.version_index & elf.VERSION_HIDDEN:
            later_defaults.append(symbol)
    return len(later_defaults) == 1 and _is_visible(later_defaults[0])


def is_usable(symbol: Symbol, reference: Reference) -> bool:
    # An executable's undefined entry with a value is a function's address, but cannot be called.
    if symbol.section == elf.SHN_UNDEF and (reference.call_only or symbol.type == elf.STT_TLS):
        return False
    has_value = symbol.value or symbol.section == elf.SHN_ABS or symbol.type == elf.STT_TLS
    return bool(has_value) and symbol.type in _TYPES


def _is_visible(symbol: Symbol) -> bool:
    return symbol.binding in BINDINGS and not symbol.is_local


def _has_version(versions: Mapping[int, Version], symbol: Symbol, reference: Reference) -> bool:
    wanted, offered = reference.requirement, version_of(versions, symbol)
    if wanted is None or not versions:
        return True
    if offered:
        return (offered.name, offered.hash) == (wanted.name, wanted.hash)
    return not wanted.hidden and not symbol.version_index & elf.VERSION_HIDDEN


def version_of(versions: Mapping[int, Version], symbol: Symbol) -> Version | None:
    version = versions.get(symbol.version_index & elf.VERSION_INDEX)
    return None if version is None or version.base or not version.hash else version
