"""Why dyld passes over a file."""

from typing import NamedTuple

from symcheck.formats.header import Header
from symcheck.formats.macho.header import BUNDLE, DYLIB, MACOS, MachHeader
from symcheck.formats.macho.signature import has_intact_pages
from symcheck.loading.failures import Refusal
from symcheck.platforms.macos.system import MacSystem

_KNOWS_CHAINED_FIXUPS, _STRICTER, _LATEST = (10, 15), (15, 4), (26,)
_CHECKS_STRING_POOL = (27,)


class Objection(NamedTuple):
    reason: Refusal
    words: str  # dyld's own; empty if the process is killed


def objection_to(header: Header, system: MacSystem, *, is_opened: bool) -> Objection | None:
    """Return dyld's objection to a file, if any. [compatibleSlice, UnsafeHeader::valid]"""
    if not isinstance(header, MachHeader):
        return Objection(Refusal.OTHER_FORMAT, "slice is not valid mach-o file")
    if header.cpu != system.processor:
        have = ",".join(one.cpu.architecture for one in header.slices or [header] if one.cpu)
        start = "mach-o file, but is an incompatible"
        start = "fat file, but missing compatible" if header.slices else start
        words = f"{start} architecture (have '{have}', need '{system.processor.architecture}')"
        return Objection(Refusal.OTHER_PLATFORM, words)
    if header.missing_bytes:
        return Objection(Refusal.TRUNCATED, "segment content extends beyond end of file")
    if header.fault:
        return Objection(Refusal.BAD_HEADER, header.fault)
    if header.platforms and MACOS not in header.platforms:
        return Objection(Refusal.OTHER_PLATFORM, "incompatible platform")
    if header.type not in ((DYLIB, BUNDLE) if is_opened else (DYLIB,)):
        words = "cannot link against bundle" if header.type == BUNDLE else "unloadable mach-o file"
        return Objection(Refusal.NOT_A_LIBRARY, words)
    return _objection_by_release(header, system) or _objection_by_signature(header, system)


def _objection_by_release(header: MachHeader, system: MacSystem) -> Objection | None:
    """Apply the rules that hold only for files built with a recent SDK. [Policy.cpp]"""

    def is_strict(sdk: tuple[int, ...]) -> bool:
        return (header.sdk >= sdk and system.may_be(_STRICTER, _LATEST)) or (
            header.sdk >= _LATEST and system.may_be(_LATEST)
        )

    if header.fixups and system.version < _KNOWS_CHAINED_FIXUPS:
        return Objection(Refusal.TOO_NEW, "load command 0x80000034 is unknown")
    if (entry := _repeated(header.rpaths)) and is_strict(_STRICTER):
        return Objection(Refusal.REPEATED, f"duplicate LC_RPATH '{entry}'")
    if (name := _repeated([dylib.name for dylib in header.dylibs])) and is_strict((15,)):
        return Objection(Refusal.REPEATED, f"duplicate linked dylib '{name}'")
    if system.may_be(_STRICTER) and not header.has_uuid and header.sdk >= (12,):
        return Objection(Refusal.BAD_HEADER, "missing LC_UUID load command")
    if system.may_be(_STRICTER) and not header.dylibs and header.sdk >= _STRICTER:
        return Objection(Refusal.BAD_HEADER, "missing LC_LOAD_DYLIB")
    # That dyld's source is not public. Rust's and LLVM's bug reports show such an SDK in each file.
    is_checked = header.sdk >= _CHECKS_STRING_POOL and system.may_be(_CHECKS_STRING_POOL)
    if is_checked and header.string_pool % (system.processor.bits // 8):
        words = f"mis-aligned LINKEDIT string pool, fileOffset=0x{header.string_pool:08X}"
        return Objection(Refusal.MISALIGNED, words)
    return None


def _objection_by_signature(header: MachHeader, system: MacSystem) -> Objection | None:
    if system.processor.architecture != "arm64":
        return None
    if header.signature is None:
        return Objection(Refusal.UNSIGNED, "missing code signature")
    return None if has_intact_pages(header) else Objection(Refusal.BAD_SIGNATURE, "")


def _repeated(names: list[str]) -> str | None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None
