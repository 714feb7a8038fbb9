"""The kinds of file that are met where a library is expected."""

import enum
import re
import stat


class Format(enum.Enum):
    """Each value completes "the file is ..."."""

    ELF = "an ELF file"
    OBJECT = "an object file that was never linked"
    EMPTY = "empty"
    DIRECTORY = "a directory"
    SPECIAL = "a pipe, socket or device"
    MACH_O = "a macOS (Mach-O) binary"
    PE = "a Windows (PE) binary"
    WEBASSEMBLY = "a WebAssembly module"
    STATIC_LIBRARY = "a static library"
    COMPRESSED = "a compressed archive"
    LFS_POINTER = "a Git LFS pointer"
    LINKER_SCRIPT = "a linker script"
    WEB_PAGE = "a web page"
    FLATTENED_LINK = "a symbolic link that was saved as text"
    TEXT = "text"
    UNKNOWN = "not a binary of any known kind"


BINARY_FORMATS = (Format.ELF, Format.MACH_O, Format.PE)
_SIGNATURES = {
    Format.ELF: b"\x7fELF",
    Format.MACH_O: rb"[\xce\xcf]\xfa\xed\xfe|\xfe\xed\xfa[\xce\xcf]|\xca\xfe\xba[\xbe\xbf]",
    Format.PE: rb"MZ",
    Format.WEBASSEMBLY: rb"\0asm",
    Format.STATIC_LIBRARY: rb"!<arch>|!<thin>",
    Format.COMPRESSED: rb"PK\x03\x04|\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh",
    Format.LFS_POINTER: rb"version https://git-lfs",
    Format.LINKER_SCRIPT: rb"(?s)/\* GNU ld script|.*\b(?:INPUT|GROUP|OUTPUT_FORMAT) ?\(",
    Format.WEB_PAGE: rb"(?i)\s*<(?:!doctype|html|\?xml)",
    Format.FLATTENED_LINK: rb"[\w./+-]+\.so[\d.]*\s*\Z",
    Format.TEXT: rb"[^\0-\x08\x0e-\x1f]+\Z",
}


def identify(mode: int, start: bytes) -> Format:
    """Return a file's format, judged by its mode and first bytes."""
    if stat.S_ISDIR(mode):
        return Format.DIRECTORY
    if not stat.S_ISREG(mode):
        return Format.SPECIAL
    if not start:
        return Format.EMPTY

    matches = (kind for kind, pattern in _SIGNATURES.items() if re.match(pattern, start))
    return next(matches, Format.UNKNOWN)


def starts_as(kind: Format, start: bytes) -> bool:
    return bool(re.match(_SIGNATURES[kind], start))
