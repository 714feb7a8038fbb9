"""One way in to both readers. Each file is parsed once."""

import mmap
import os
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from symcheck.binary import elf
from symcheck.binary.header import Header, read_header
from symcheck.binary.image import Image, map_file
from symcheck.binary.index import read_indexed
from symcheck.binary.limits import MAX_LIBRARY_NAME, MAX_SEGMENTS, LimitError
from symcheck.binary.model import Binary, DamagedError

if TYPE_CHECKING:
    from symcheck.binary.sandbox import Sandbox

_OPEN_MAPS = 200  # well under the usual limit of 1,024 descriptors


def _map_for(image: Image) -> mmap.mmap:
    return map_file(image.path)


def _with_short_names(binary: Binary) -> Binary:
    names = [text for tag, text in binary.strings if tag not in (elf.DT_RPATH, elf.DT_RUNPATH)]
    names += [version.name for version in binary.versions.values()]
    if max(map(len, names), default=0) > MAX_LIBRARY_NAME:
        raise LimitError.past(MAX_LIBRARY_NAME, "characters in the name of a library or version")
    return binary


class Reader:
    """Takes paths on this machine. Raises OSError where a file cannot be opened."""

    def __init__(self, *, always_lief: bool = False) -> None:
        self.always_lief = always_lief
        self._headers: dict[tuple[int, int], tuple[object, Header]] = {}
        self._binaries: dict[tuple[int, int], Binary | DamagedError] = {}
        self._mapper = lru_cache(_OPEN_MAPS)(_map_for)

    @cached_property
    def sandbox(self) -> "Sandbox":
        from symcheck.binary.sandbox import Sandbox

        return Sandbox()

    def header(self, path: str) -> Header:
        status = os.stat(path)
        identity = status.st_dev, status.st_ino
        stamp = status.st_ctime_ns, status.st_size  # a deleted file's inode is soon used again
        if identity not in self._headers or self._headers[identity][0] != stamp:
            self._headers[identity] = stamp, read_header(path, status)
            self._binaries.pop(identity, None)
        return self._headers[identity][1]

    def read(self, path: str) -> Binary:
        """Raises DamagedError unless the file is ELF, with a dynamic section that can be read."""
        return self.parse(self.header(path))

    def parse(self, header: Header) -> Binary:
        if header.identity not in self._binaries:
            try:
                self._binaries[header.identity] = _with_short_names(self._parse(header))
            except DamagedError as error:
                self._binaries[header.identity] = type(error)(str(error))  # without its frames
        found = self._binaries[header.identity]
        if isinstance(found, DamagedError):
            raise type(found)(str(found))
        return found

    def close(self) -> None:
        self._mapper.cache_clear()
        if "sandbox" in self.__dict__:
            self.sandbox.close()

    def _parse(self, header: Header) -> Binary:
        if not header.is_elf:
            raise DamagedError("it is not an ELF file")
        if not header.of_type(elf.PT_DYNAMIC):
            raise DamagedError("it has no dynamic section")
        if len(header.segments or ()) > MAX_SEGMENTS:
            raise LimitError.past(MAX_SEGMENTS, "segments")
        image = Image(header, self._mapper)
        if header.bits == 64 and header.little_endian and not self.always_lief:
            return read_indexed(header, image)
        # LIEF goes by the segment's offset and the loader by its address, so that is checked here.
        image.span(header.of_type(elf.PT_DYNAMIC)[-1].address, "dynamic section")
        from symcheck.binary.listed_symbols import read_with_lief

        return read_with_lief(header, image, self.sandbox)
