"""The ELF header and the program headers, which the loader judges before it maps anything.

They are read here for both readers, because LIEF forgives faults that the loader does not.
The format is in elf(5).
"""

import struct
from dataclasses import dataclass, replace
from typing import NamedTuple

from symcheck.formats.elf import constants as elf
from symcheck.formats.header import Header, Processor
from symcheck.formats.kinds import Format


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    alignment: int


@dataclass(eq=False, repr=False)
class ElfHeader(Header):
    """An ELF header with its segments. Fields past the end of a short file are zero."""

    type: int = 0
    machine: int = 0
    version: int = 0
    flags: int = 0
    entry_size: int = 0
    # None if the program headers are cut off, or are not of the size that the class demands.
    segments: tuple[Segment, ...] | None = None
    table_offset: int = 0  # of the program headers

    @property
    def format(self) -> Format:
        return Format.OBJECT if self.type == elf.ET_REL else Format.ELF

    @property
    def processor(self) -> Processor:
        name = elf.machine(self.machine).name
        if self.machine == elf.EM_PPC64 and self.little_endian:
            name += "le"
        return Processor(name, self.bits, self.little_endian)

    @property
    def is_static(self) -> bool:
        return self.is_linked and not self.of_type(elf.PT_INTERP)

    @property
    def is_linked(self) -> bool:
        return self.type in (elf.ET_DYN, elf.ET_EXEC)

    @property
    def system_mark(self) -> str:
        return f"its ELF OS ABI is {self.start[7]}"

    @property
    def bits(self) -> int:
        return {b"\1": 32, b"\2": 64}.get(self.start[4:5], 0)

    @property
    def little_endian(self) -> bool:
        return self.start[5:6] != b"\2"

    @property
    def missing_bytes(self) -> int:
        ends = [
            load.offset + load.file_size for load in self.of_type(elf.PT_LOAD) if load.file_size
        ]
        return max(0, max(ends, default=0) - self.size)

    def is_foreign_to(self, processor: Processor) -> bool:
        return bool(self.machine) and not self.is_for(processor)

    def of_type(self, segment_type: int) -> list[Segment]:
        return [segment for segment in self.segments or () if segment.type == segment_type]


def read_elf_header(file: Header) -> ElfHeader:
    header = ElfHeader(**vars(file))
    if not header.bits:
        return header
    order = "<" if header.little_endian else ">"
    layout = struct.Struct(
        order + ("16xHHI8xQ8xI2xHH" if header.bits == 64 else "16xHHI4xI4xI2xHH")
    )
    if len(header.start) < layout.size:
        return header
    kind, machine, version, offset, flags, entry_size, count = layout.unpack_from(header.start)
    return replace(
        header,
        type=kind,
        machine=machine,
        version=version,
        flags=flags,
        table_offset=offset,
        entry_size=entry_size,
        segments=_read_segments(header, order, offset, entry_size, count),
    )


def _read_segments(
    header: ElfHeader, order: str, offset: int, entry_size: int, count: int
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
