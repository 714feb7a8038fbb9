"""The one way in to every format. Each file is parsed once."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from symcheck.errors import DamagedError
from symcheck.formats.elf.header import ElfHeader, read_elf_header
from symcheck.formats.elf.parsing import read_elf
from symcheck.formats.header import Header, Identity, Processor, read_start
from symcheck.formats.image import Image
from symcheck.formats.kinds import Format
from symcheck.host import disk

if TYPE_CHECKING:
    from symcheck.host.sandbox import Sandbox

_OPEN_FILES = 8  # a host may run many checks at once, with few descriptors to spare


def _read_header(path: str, stamp: disk.Stamp) -> Header:
    header = read_start(path, stamp)
    if header.format is Format.PE:
        from symcheck.formats.pe.header import read_pe_header

        return read_pe_header(header)
    if header.format is Format.MACH_O:
        from symcheck.formats.macho.header import read_mach_header

        return read_mach_header(header)
    return read_elf_header(header) if header.format is Format.ELF else header


class Reader:
    """Opens and parses binaries by native path. Raises OSError if one cannot be opened."""

    def __init__(self, *, always_lief: bool = False) -> None:
        self.always_lief = always_lief
        self._headers: dict[Identity, tuple[disk.Stamp, Header]] = {}
        self._images: dict[Identity, dict[Processor | None, Image | DamagedError]] = {}
        self._opener = lru_cache(_OPEN_FILES)(Header.open)

    @cached_property
    def sandbox(self) -> "Sandbox":
        from symcheck.host.sandbox import Sandbox

        return Sandbox()

    def header(self, path: str) -> Header:
        stamp = disk.stamp(path)
        identity = stamp.device, stamp.inode
        # A deleted file's inode is soon used again.
        if identity not in self._headers or self._headers[identity][0] != stamp:
            self._headers[identity] = stamp, _read_header(path, stamp)
            self._images.pop(identity, None)
        return self._headers[identity][1]

    def read(self, path: str) -> Image:
        """Parse a dynamically linked file. Raise DamagedError for any other."""
        return self.parse(self.header(path))

    def parse(self, header: Header) -> Image:
        slices = self._images.setdefault(header.identity, {})
        if (processor := header.processor) not in slices:
            try:
                slices[processor] = self._parse(header)
            except DamagedError as error:
                slices[processor] = type(error)(str(error))  # without its frames
        found = slices[processor]
        if isinstance(found, DamagedError):
            raise type(found)(str(found))
        return found

    def forget(self) -> None:
        """Release every file, but keep the sandbox for the next ones."""
        self._headers.clear()
        self._images.clear()
        self._opener.cache_clear()

    def close(self) -> None:
        self._opener.cache_clear()
        if "sandbox" in self.__dict__:
            self.sandbox.close()

    def _parse(self, header: Header) -> Image:
        def sandbox() -> "Sandbox":
            return self.sandbox

        if isinstance(header, ElfHeader):
            return read_elf(header, self._opener, sandbox, always_lief=self.always_lief)
        from symcheck.formats.macho.header import MachHeader
        from symcheck.formats.macho.image import read_mach
        from symcheck.formats.pe.header import PeHeader
        from symcheck.formats.pe.image import read_pe

        if isinstance(header, PeHeader):
            return read_pe(header, sandbox, always_lief=self.always_lief)
        if isinstance(header, MachHeader):
            return read_mach(header, sandbox, always_lief=self.always_lief)
        raise DamagedError("it is no ELF, PE or Mach-O binary")
