"""The ELF header and the program headers, which the loader judges before it maps anything.

They are read here for both readers, because LIEF forgives faults that the loader does not.
The format is in elf(5).
"""

import os
import stat
import struct
from typing import NamedTuple

from symcheck.formats.elf import constants as elf

_START_SIZE = 256  # the ELF header, or enough of another format to name it


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    alignment: int


class Header(NamedTuple):
    """The start of any file, ELF or not. Fields that a file does not have are zero."""

    path: str
    identity: tuple[int, int]
    mode: int
    size: int
    start: bytes = b""
    type: int = 0
    machine: int = 0
    version: int = 0
    flags: int = 0
    entry_size: int = 0
    # None if the program headers are cut off, or are not of the size that the class demands.
    segments: tuple[Segment, ...] | None = None

    @property
    def is_elf(self) -> bool:
        return self.start.startswith(elf.MAGIC)

    @property
    def bits(self) -> int:
        return {b"\1": 32, b"\2": 64}.get(self.start[4:5], 0)

    @property
    def little_endian(self) -> bool:
        return self.start[5:6] != b"\2"

    @property
    def architecture(self) -> str:
        """The machine's name as `uname -m` and wheel tags spell it."""
        name = elf.machine(self.machine).name
        return f"{name}le" if self.machine == elf.EM_PPC64 and self.little_endian else name

    @property
    def missing_bytes(self) -> int:
        """How far the loadable segments reach past the end of the file."""
        ends = [
            load.offset + load.file_size for load in self.of_type(elf.PT_LOAD) if load.file_size
        ]
        return max(0, max(ends, default=0) - self.size)

    def of_type(self, segment_type: int) -> list[Segment]:
        return [segment for segment in self.segments or () if segment.type == segment_type]

    def read(self, offset: int, size: int) -> bytes:
        """Some of the file's bytes; fewer where it ends first."""
        if offset >= self.size:
            return b""
        with open(self.path, "rb", buffering=0) as file:
            return os.pread(file.fileno(), min(size, self.size - offset), offset)


def read_header(path: str, status: os.stat_result) -> Header:
    header = Header(path, (status.st_dev, status.st_ino), status.st_mode, status.st_size)
    if not stat.S_ISREG(status.st_mode):  # opening a FIFO would block
        return header
    header = header._replace(start=header.read(0, _START_SIZE))
    if not header.is_elf or not header.bits:
        return header
    order = "<" if header.little_endian else ">"
    layout = struct.Struct(
        order + ("16xHHI8xQ8xI2xHH" if header.bits == 64 else "16xHHI4xI4xI2xHH")
    )
    if len(header.start) < layout.size:
        return header
    kind, machine, version, offset, flags, entry_size, count = layout.unpack_from(header.start)
    return header._replace(
        type=kind,
        machine=machine,
        version=version,
        flags=flags,
        entry_size=entry_size,
        segments=_read_segments(header, order, offset, entry_size, count),
    )


def _read_segments(
    header: Header, order: str, offset: int, entry_size: int, count: int
) -> tuple[Segment, ...] | None:
    layout = struct.Struct(order + ("IIQQ8xQQQ" if header.bits == 64 else "III4xIIII"))
    table = header.read(offset, layout.size * count)
    if (count and entry_size != layout.size) or len(table) != layout.size * count:
        return None
    rows = layout.iter_unpack(table)
    if header.bits == 64:
        return tuple(Segment(*row) for row in rows)
    # The 32-bit layout has the flags last but one.
    return tuple(Segment._make((row[0], row[5], *row[1:5], row[6])) for row in rows)
