"""A file of numbered blocks, each with its own checksum, so that one can be read and trusted alone.

The magic line is followed by a directory, and then the blocks.
"""

import mmap
import struct
from collections.abc import Sequence
from pathlib import Path

from symcheck.errors import InputError
from symcheck.host.own_libraries import own_zlib

_MAGIC = b"symcheck catalogue 1\n"
_ENTRY = struct.Struct("<III")  # offset, length, checksum


class CatalogueError(InputError):
    """The catalogue's data is missing or damaged."""

    @classmethod
    def about(cls, path: Path, fault: str) -> "CatalogueError":
        return cls(f"cannot use the release catalogue {path}: {fault}; reinstall symcheck")


class BlockFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise CatalogueError.about(path, str(error.strerror).lower()) from None
        except ValueError:
            raise CatalogueError.about(path, "it is empty") from None
        if self._data[: len(_MAGIC)] != _MAGIC:
            raise CatalogueError.about(path, "it is not in the format of this version")

    def __getitem__(self, index: int) -> bytes:
        place = len(_MAGIC) + index * _ENTRY.size
        if place + _ENTRY.size <= len(self._data):
            offset, length, checksum = _ENTRY.unpack_from(self._data, place)
            block = self._data[offset : offset + length]
            if _checksum(index, block) == checksum:
                return block
        raise CatalogueError.about(self.path, "it is damaged")


def join_blocks(blocks: Sequence[bytes]) -> bytes:
    directory = []
    offset = len(_MAGIC) + len(blocks) * _ENTRY.size
    for index, block in enumerate(blocks):
        directory.append(_ENTRY.pack(offset, len(block), _checksum(index, block)))
        offset += len(block)
    return b"".join((_MAGIC, *directory, *blocks))


def _checksum(index: int, block: bytes) -> int:
    # Seeded, so that a zeroed or misplaced directory entry cannot pass as a valid block.
    return int(own_zlib().crc32(block, index + 1))
