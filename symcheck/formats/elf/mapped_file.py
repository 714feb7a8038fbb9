"""A mapped file, addressed as the loader addresses it."""

import mmap
import struct
from collections.abc import Callable
from typing import Any

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader

MAX_NAME = 1 << 16


def map_file(path: str) -> mmap.mmap:
    with open(path, "rb", buffering=0) as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class MappedFile:
    def __init__(self, header: ElfHeader, mapper: Callable[["MappedFile"], mmap.mmap]) -> None:
        self.path = header.path
        self._loads = header.of_type(elf.PT_LOAD)
        self._mapper = mapper

    @property
    def data(self) -> mmap.mmap:
        # Asked for anew each time: a map holds a descriptor, so the reader keeps only so many.
        return self._mapper(self)

    def span(self, address: int, table: str) -> tuple[int, int]:
        """The file offset of an address, and of the end of its segment.

        patchelf scatters the tables over several segments, so each is mapped on its own.
        """
        for load in reversed(self._loads):
            if load.address <= address < load.address + load.file_size:
                start = load.offset + address - load.address
                end = min(load.offset + load.file_size, len(self.data))
                if start < end:
                    return start, end
        raise DamagedError(f"its {table} lies outside the file")

    def unpack(self, layout: struct.Struct, offset: int, table: str) -> tuple[Any, ...]:
        try:
            return layout.unpack_from(self.data, offset)
        except (struct.error, OverflowError):
            raise DamagedError(f"its {table} runs past the end of the file") from None

    def string(self, offset: int) -> bytes:
        data = self.data
        end = data.find(b"\0", offset, offset + MAX_NAME) if offset < len(data) else -1
        if end < 0:
            if offset + MAX_NAME <= len(data):
                raise LimitError.past(MAX_NAME - 1, "bytes in one name")
            raise DamagedError("a name lies outside its string table, or has no end")
        return data[offset:end]
