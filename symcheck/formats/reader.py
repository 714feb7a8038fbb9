"""One way in to both readers. Each file is parsed once."""

import mmap
import os
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import Header, read_header
from symcheck.formats.elf.index import read_indexed
from symcheck.formats.elf.limits import MAX_LIBRARY_NAME, MAX_SEGMENTS
from symcheck.formats.elf.mapped_file import MappedFile, map_file
from symcheck.formats.elf.symbols import Image

if TYPE_CHECKING:
    from symcheck.host.sandbox import Sandbox

_OPEN_MAPS = 200  # well under the usual limit of 1,024 descriptors


def _map_for(mapped: MappedFile) -> mmap.mmap:
    return map_file(mapped.path)


def _with_short_names(image: Image) -> Image:
    names = [text for tag, text in image.strings if tag not in (elf.DT_RPATH, elf.DT_RUNPATH)]
    names += [version.name for version in image.versions.values()]
    if max(map(len, names), default=0) > MAX_LIBRARY_NAME:
        raise LimitError.past(MAX_LIBRARY_NAME, "characters in the name of a library or version")
    return image


class Reader:
    """Takes paths on this machine. Raises OSError where a file cannot be opened."""

    def __init__(self, *, always_lief: bool = False) -> None:
        self.always_lief = always_lief
        self._headers: dict[tuple[int, int], tuple[object, Header]] = {}
        self._images: dict[tuple[int, int], Image | DamagedError] = {}
        self._mapper = lru_cache(_OPEN_MAPS)(_map_for)

    @cached_property
    def sandbox(self) -> "Sandbox":
        from symcheck.host.sandbox import Sandbox

        return Sandbox()

    def header(self, path: str) -> Header:
        status = os.stat(path)
        identity = status.st_dev, status.st_ino
        stamp = status.st_ctime_ns, status.st_size  # a deleted file's inode is soon used again
        if identity not in self._headers or self._headers[identity][0] != stamp:
            self._headers[identity] = stamp, read_header(path, status)
            self._images.pop(identity, None)
        return self._headers[identity][1]

    def read(self, path: str) -> Image:
        """Raises DamagedError unless the file is ELF, with a dynamic section that can be read."""
        return self.parse(self.header(path))

    def parse(self, header: Header) -> Image:
        if header.identity not in self._images:
            try:
                self._images[header.identity] = _with_short_names(self._parse(header))
            except DamagedError as error:
                self._images[header.identity] = type(error)(str(error))  # without its frames
        found = self._images[header.identity]
        if isinstance(found, DamagedError):
            raise type(found)(str(found))
        return found

    def close(self) -> None:
        self._mapper.cache_clear()
        if "sandbox" in self.__dict__:
            self.sandbox.close()

    def _parse(self, header: Header) -> Image:
        if not header.is_elf:
            raise DamagedError("it is not an ELF file")
        if not header.of_type(elf.PT_DYNAMIC):
            raise DamagedError("it has no dynamic section")
        if len(header.segments or ()) > MAX_SEGMENTS:
            raise LimitError.past(MAX_SEGMENTS, "segments")
        mapped = MappedFile(header, self._mapper)
        if header.bits == 64 and header.little_endian and not self.always_lief:
            return read_indexed(header, mapped)
        # LIEF goes by the segment's offset and the loader by its address, so that is checked here.
        mapped.span(header.of_type(elf.PT_DYNAMIC)[-1].address, "dynamic section")
        from symcheck.formats.elf.listed_symbols import read_with_lief

        return read_with_lief(header, mapped, self.sandbox)
