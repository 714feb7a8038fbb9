"""Reads parts of a file. Nothing is mapped: a map of a file that is cut short kills the process."""

import os
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from symcheck.errors import ChangedError
from symcheck.host import disk
from symcheck.host.journal import mark_uncacheable

# The size, and the time of the last write. Some network file systems make up their inodes.
Mark = tuple[int, int]

ENDLESS = b"\0"  # which no text can be

_PRICE_OF_A_READ = 4096  # in bytes that could be copied meanwhile
_MAX_AT_ONCE = 16 << 20
_PIECE = 1 << 18  # stays in the processor's cache


class OpenFile:
    """An open file. A read raises ChangedError once its size or time differs from `mark`."""

    _descriptor = -1

    def __init__(self, path: str, mark: Mark) -> None:
        self._path, self._mark, self.size = path, mark, mark[0]
        try:
            self._descriptor = disk.descriptor_of(path)
        except FileNotFoundError:
            raise self._changed() from None

    def __del__(self, close: Any = os.close) -> None:
        if self._descriptor >= 0:
            close(self._descriptor)

    def read(self, offset: int, size: int) -> bytes:
        """Return the bytes at an offset, or fewer where the file ends first."""
        size = min(size, self.size - offset)
        data = disk.read_at(self._descriptor, size, offset) if size > 0 else b""
        status = os.fstat(self._descriptor)
        if (status.st_size, status.st_mtime_ns) != self._mark:
            raise self._changed()
        return data

    def stretch(self, start: int, end: int, unit: int) -> Iterator[bytes]:
        """Yield the bytes from `start` to `end`, in chunks that are multiples of `unit`."""
        step = _PIECE - _PIECE % unit
        for offset in range(start, end, step):
            yield self.read(offset, min(step, end - offset))

    def places_of(self, text: bytes, start: int, end: int) -> Iterator[int]:
        """Each offset in that stretch at which the text stands."""
        for offset in range(start, end, _PIECE):
            piece, place = self.read(offset, min(_PIECE + len(text), end - offset)), -1
            while 0 <= (place := piece.find(text, place + 1)) < _PIECE:
                yield offset + place

    def texts(self, offsets: Sequence[int], most: int) -> list[bytes]:
        """Return the string at each offset, or ENDLESS if it has no NUL within `most` bytes."""
        first, data = self._spanning(offsets, most)
        if data is None:
            parts = (piece.partition(b"\0") for piece in self._one_by_one(offsets, most))
            return [text if end else ENDLESS for text, end, _ in parts]
        find = data.find
        return [
            data[start:end] if (end := find(0, start, start + most)) >= 0 else ENDLESS
            for offset in offsets
            for start in (offset - first,)
        ]

    def records(
        self, layout: struct.Struct, start: int, indexes: Sequence[int]
    ) -> list[tuple[Any, ...]]:
        """Unpack some rows of a table. They must lie within the file."""
        size, unpack = layout.size, layout.unpack_from
        offsets = [start + size * index for index in indexes]
        first, data = self._spanning(offsets, size)
        if data is None:
            return list(map(unpack, self._one_by_one(offsets, size)))
        return [unpack(data, offset - first) for offset in offsets]

    def _spanning(self, offsets: Sequence[int], size: int) -> tuple[int, bytes | None]:
        """Return the first offset, and all bytes up to the last if one read is cheaper."""
        first = min(offsets, default=0)
        length = max(offsets, default=-size) + size - first
        is_close = length <= min(len(offsets) * _PRICE_OF_A_READ, _MAX_AT_ONCE)
        return first, self.read(first, length) if is_close else None

    def _one_by_one(self, offsets: Sequence[int], size: int) -> Iterator[bytes]:
        descriptor, end = self._descriptor, self.size
        for offset in offsets:
            data = disk.read_at(descriptor, size, offset) if offset < end else b""
            yield data if len(data) == size else self.read(offset, size)

    def _changed(self) -> ChangedError:
        mark_uncacheable()
        name = os.path.basename(self._path)
        return ChangedError(f"`{name}` was changed while it was being read; try again")
