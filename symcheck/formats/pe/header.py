"""A PE file's headers and sections, which the loader judges before it maps anything."""

import struct
from dataclasses import dataclass
from typing import NamedTuple

from symcheck.formats.header import Header, Processor
from symcheck.formats.kinds import Format

EXPORTS, IMPORTS, RESOURCES, _LOAD_CONFIG, DELAYED_IMPORTS, _MANAGED_CODE = 0, 1, 2, 10, 13, 14
_MACHINES = {0x14C: "i686", 0x8664: "x86_64", 0xAA64: "arm64", 0x1C4: "armv7l"}
_LAYOUTS = {0x10B: (32, 96), 0x20B: (64, 112)}  # by magic: the bits, and where the directories are
_COFF = struct.Struct("<4sHH12xHHHBB")
_SECTION = struct.Struct("<8sIIII16x")
_DLL, _ONLY_MANAGED = 0x2000, 1


class Section(NamedTuple):
    name: bytes
    memory_size: int
    address: int
    file_size: int
    offset: int


@dataclass(eq=False, repr=False)
class PeHeader(Header):
    machine: int = 0
    bits: int = 0
    is_dll: bool = False
    linker: tuple[int, int] = (0, 0)
    sections: tuple[Section, ...] = ()
    directories: tuple[tuple[int, int], ...] = ()  # each table's address and size

    @property
    def processor(self) -> Processor:
        name = _MACHINES.get(self.machine, f"machine {self.machine:#x}")
        return Processor(name, self.bits, format=Format.PE)

    @property
    def is_linked(self) -> bool:
        return True

    @property
    def missing_bytes(self) -> int:
        ends = (one.offset + one.file_size for one in self.sections if one.file_size)
        return max(0, max(ends, default=0) - self.size)

    @property
    def dependent_load_flags(self) -> int:
        """The `LOAD_LIBRARY_SEARCH_*` flags for its own imports; 0 leaves them to the caller."""
        address, place = self.directory(_LOAD_CONFIG)[0], 78 if self.bits == 64 else 54
        table = self.at(address, place + 2) if address else b""
        size = int.from_bytes(table[:4], "little")
        return int.from_bytes(table[place:size], "little")

    def directory(self, index: int) -> tuple[int, int]:
        return self.directories[index] if index < len(self.directories) else (0, 0)

    def at(self, address: int, size: int) -> bytes:
        """Return the bytes at a mapped address, or fewer where the section's data ends."""
        for section in self.sections:
            if 0 <= (inside := address - section.address) < section.file_size:
                return self.read(section.offset + inside, min(size, section.file_size - inside))
        return b""


def read_pe_header(file: Header) -> Header:
    """Read a PE header. Return `file` if it is for DOS or .NET only, or is damaged."""
    start = int.from_bytes(file.start[60:64], "little")
    try:
        signature, machine, count, size, flags, magic, *linker = _COFF.unpack(
            file.read(start, _COFF.size)
        )
        bits, place = _LAYOUTS[magic]
        optional = file.read(start + 24, size)
        (listed,) = struct.unpack_from("<I", optional, place - 4)
        directories = struct.iter_unpack("<II", optional[place:][: 8 * min(listed, 16)])
        table = _SECTION.iter_unpack(file.read(start + 24 + size, count * _SECTION.size))
        sections = tuple(Section(name.rstrip(b"\0"), *rest) for name, *rest in table)
    except (struct.error, KeyError):
        return file
    if signature != b"PE\0\0" or len(sections) < count:
        return file
    header = PeHeader(**vars(file), machine=machine, bits=bits, is_dll=bool(flags & _DLL))
    header.linker, header.sections = (linker[0], linker[1]), sections
    header.directories = tuple(directories)
    managed = header.at(header.directory(_MANAGED_CODE)[0], 20)[16:]
    return file if managed and managed[0] & _ONLY_MANAGED else header
