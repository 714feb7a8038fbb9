"""What a file is, when it is not a shared object."""

import enum
import re
import stat

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import Header


class Format(enum.Enum):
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
    UNKNOWN = "not an ELF file"


_SIGNATURES = {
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


def identify(header: Header) -> Format:
    if stat.S_ISDIR(header.mode):
        return Format.DIRECTORY
    if not stat.S_ISREG(header.mode):
        return Format.SPECIAL
    if not header.size:
        return Format.EMPTY
    if header.is_elf:
        return Format.OBJECT if header.type == elf.ET_REL else Format.ELF
    matches = (kind for kind, pattern in _SIGNATURES.items() if re.match(pattern, header.start))
    return next(matches, Format.UNKNOWN)
