"""The start of any file: all that a loader sees before it decides to map it."""

import stat
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from symcheck.formats.kinds import BINARY_FORMATS, Format, identify
from symcheck.formats.open_file import OpenFile
from symcheck.host.disk import Stamp

START_SIZE = 256  # a binary's first header, or enough of another kind of file to name it
Identity = tuple[int, int]  # device and inode


class Processor(NamedTuple):
    architecture: str  # as `uname -m` and wheel tags spell it
    bits: int
    little_endian: bool = True
    format: Format = Format.ELF  # of the files that run on it, which tells the operating system

    def __str__(self) -> str:
        size = f"{self.bits}-bit" if self.bits else "an unknown class of"
        order = "" if self.little_endian else "big-endian "
        return f"{size} {order}{self.architecture}"


@dataclass(eq=False, repr=False)
class Header:
    """A file in no format that we parse. Each format's subclass knows more."""

    path: str  # on this machine
    identity: Identity
    mode: int
    size: int
    start: bytes = b""
    modified: int = field(default=0, kw_only=True)  # in nanoseconds

    @property
    def format(self) -> Format:
        return identify(self.mode, self.start)

    @property
    def processor(self) -> Processor | None:
        return None

    @property
    def is_static(self) -> bool:
        """Whether it is a program that starts no dynamic loader."""
        return False

    @property
    def is_linked(self) -> bool:
        """Whether it is a program or a shared library."""
        return False

    @property
    def missing_bytes(self) -> int:
        """How far the parts that get loaded reach past the end of the file."""
        return 0

    @property
    def system_mark(self) -> str:
        """A clause that says how the file names the operating system that it is for."""
        return f"it is {self.format.value}"

    def is_for(self, processor: Processor) -> bool:
        own = self.slice_for(processor).processor
        return own is not None and (*own[:2], own.format) == (*processor[:2], processor.format)

    def slice_for(self, processor: Processor) -> "Header":
        """Return a fat file's binary for the processor, or else this header."""
        return self

    def is_foreign_to(self, processor: Processor) -> bool:
        """Whether it is a binary for another machine, as opposed to ours or no binary at all."""
        if self.processor:
            return not self.is_for(processor)
        return self.format in BINARY_FORMATS and self.format is not processor.format

    def read(self, offset: int, size: int) -> bytes:
        """Some of the file's bytes; fewer where it ends first."""
        return self.open().read(offset, size) if offset < self.size else b""

    def open(self) -> OpenFile:
        return OpenFile(self.path, (self.size, self.modified))


def read_start(path: str, stamp: Stamp) -> Header:
    header = Header(path, stamp[:2], stamp.mode, stamp.size, modified=stamp.modified)
    if not stat.S_ISREG(stamp.mode):  # opening a FIFO would block
        return header
    return replace(header, start=header.read(0, START_SIZE))
