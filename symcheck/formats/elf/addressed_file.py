"""A file, addressed as the loader addresses it."""

import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.open_file import OpenFile

MAX_NAME = 1 << 16
_USUAL_NAME, _BLOCK = 400, 4096


class AddressedFile:
    def __init__(self, header: ElfHeader, opener: Callable[[ElfHeader], OpenFile]) -> None:
        self._header, self._opener = header, opener
        self._loads = header.of_type(elf.PT_LOAD)
        self._block_start, self._block = 0, b""

    @property
    def opened(self) -> OpenFile:
        # Asked for anew each time: the reader keeps only a few files open.
        return self._opener(self._header)

    def span(self, address: int, table: str) -> tuple[int, int]:
        """The file offset of an address, and of the end of its segment.

        patchelf scatters the tables over several segments, so each is looked for on its own.
        """
        for load in reversed(self._loads):
            if load.address <= address < load.address + load.file_size:
                start = load.offset + address - load.address
                end = min(load.offset + load.file_size, self._header.size)
                if start < end:
                    return start, end
        raise DamagedError(f"its {table} lies outside the file")

    def unpack(self, layout: struct.Struct, offset: int, table: str) -> tuple[Any, ...]:
        try:
            return layout.unpack(self._near(offset, layout.size))
        except struct.error:
            raise DamagedError(f"its {table} runs past the end of the file") from None

    def string(self, offset: int) -> bytes:
        text, end, _ = self._near(offset, _USUAL_NAME).partition(b"\0")
        return text if end else self._long_string(offset)

    def strings(self, offsets: Sequence[int], *, forgiving: bool = False) -> Iterator[bytes]:
        """`forgiving` gives a NUL, which equals no name, for one that cannot be read."""
        for offset, piece in zip(offsets, self.opened.pieces(offsets, _USUAL_NAME), strict=True):
            text, end, _ = piece.partition(b"\0")
            yield text if end else self._long_string(offset, forgiving=forgiving)

    def _long_string(self, offset: int, *, forgiving: bool = False) -> bytes:
        for size in (_BLOCK, MAX_NAME):
            text, end, _ = self.opened.read(offset, size).partition(b"\0")
            if end:
                return text
        if forgiving:
            return b"\0"
        if len(text) == MAX_NAME:
            raise LimitError.past(MAX_NAME - 1, "bytes in one name")
        raise DamagedError("a name lies outside its string table, or has no end")

    def _near(self, offset: int, size: int) -> bytes:
        """Small tables are read an entry at a time, so what follows an entry is kept."""
        if not 0 <= offset - self._block_start <= len(self._block) - size:
            self._block_start, self._block = offset, self.opened.read(offset, _BLOCK)
        return self._block[offset - self._block_start : offset - self._block_start + size]
