"""What a file's notes ask of the machine."""

import struct
from collections.abc import Iterator

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader

_ABI_TAG, _PROPERTIES = 1, 5
_X86_ISA_NEEDED = 0xC0008002
_MAX_NOTES = 1 << 16


def isa_level_needed(header: ElfHeader) -> int:
    """The x86-64 level, from 1 to 4, that the file insists on; 0 if it does not say."""
    if header.machine not in (elf.EM_X86_64, elf.EM_386):
        return 0
    for body in _gnu_notes(header, _PROPERTIES):
        offset = 0
        while offset + 12 <= len(body):
            kind, size, value = struct.unpack_from("<III", body, offset)
            if kind == _X86_ISA_NEEDED:
                return int(value).bit_length()
            offset += 8 + _round_up(size, header.bits // 8)
    return 0


def kernel_needed(header: ElfHeader) -> tuple[int, ...]:
    for body in _gnu_notes(header, _ABI_TAG):
        if len(body) >= 16:
            return struct.unpack_from("<4x3I" if header.little_endian else ">4x3I", body)
    return ()


def _gnu_notes(header: ElfHeader, wanted: int) -> Iterator[bytes]:
    layout = struct.Struct("<III" if header.little_endian else ">III")
    for segment in header.of_type(elf.PT_NOTE)[:16]:
        notes = header.read(segment.offset, min(segment.file_size, _MAX_NOTES))
        if layout.pack(0, 0, wanted)[8:] + b"GNU\0" not in notes:  # annobin leaves thousands
            continue
        alignment, offset = 8 if segment.alignment == 8 else 4, 0
        while offset + layout.size <= len(notes):
            name_size, size, kind = layout.unpack_from(notes, offset)
            body = _round_up(offset + layout.size + name_size, alignment)
            if kind == wanted and notes.startswith(b"GNU\0", offset + layout.size):
                yield notes[body : body + size]
            offset = _round_up(body + size, alignment)


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
