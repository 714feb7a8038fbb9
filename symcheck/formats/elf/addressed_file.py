"""A file, addressed as the loader addresses it."""

import struct
from collections.abc import Callable, Sequence
from typing import Any

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.symbols import decode
from symcheck.formats.limits import MAX_IMPORT_TEXT
from symcheck.formats.open_file import ENDLESS, OpenFile

MAX_NAME = 1 << 16
_USUAL_NAME, _BLOCK = 1024, 4096


class AddressedFile:
    def __init__(self, header: ElfHeader, opener: Callable[[ElfHeader], OpenFile]) -> None:
        self._header, self._opener = header, opener
        self._loads = header.of_type(elf.PT_LOAD)
        self._blocks: dict[int, bytes] = {}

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
            return layout.unpack(self._read_cached(offset, layout.size))
        except struct.error:
            raise DamagedError(f"its {table} runs past the end of the file") from None

    def string(self, offset: int) -> bytes:
        text, end, _ = self._read_cached(offset, _USUAL_NAME).partition(b"\0")
        return text if end else self._long_string(offset)

    def names(self, offsets: Sequence[int], *, forgiving: bool = False) -> list[str]:
        """Read the string at each offset. With `forgiving`, an unreadable one is empty."""
        texts, place, room = self.opened.texts(offsets, _USUAL_NAME), 0, MAX_IMPORT_TEXT
        for _ in range(texts.count(ENDLESS)):
            place = texts.index(ENDLESS, place)
            texts[place] = self._long_string(offsets[place], forgiving=forgiving)
            # Entries can share their text, so that the names add up to far more than the file.
            if (room := room - len(texts[place])) < 0:
                raise LimitError.past(MAX_IMPORT_TEXT, "bytes of symbol names")
        return decode(b"\0".join(texts)).split("\0") if texts else []

    def _long_string(self, offset: int, *, forgiving: bool = False) -> bytes:
        for size in (_BLOCK, MAX_NAME):
            text, end, _ = self.opened.read(offset, size).partition(b"\0")
            if end:
                return text
        if forgiving:
            return b""
        if len(text) == MAX_NAME:
            raise LimitError.past(MAX_NAME - 1, "bytes in one name")
        raise DamagedError("a name lies outside its string table, or has no end")

    def _read_cached(self, offset: int, size: int) -> bytes:
        """Read a few bytes through a block cache, since small tables are read entry by entry."""
        number, start = divmod(offset, _BLOCK)
        if number not in self._blocks:
            self._blocks[number] = self.opened.read(number * _BLOCK, _BLOCK + _USUAL_NAME)
        return self._blocks[number][start : start + size]

    def forget_blocks(self) -> None:
        self._blocks.clear()
