"""/etc/ld.so.cache, in the format that glibc's sysdeps/generic/dl-cache.h lays out."""

import os
import posixpath
import re
import struct
from collections.abc import Iterable, Sequence

from symcheck.errors import InputError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader

_OLD_MAGIC, _MAGIC = b"ld.so-1.7.0", b"glibc-ld.so.cache1.1"
_OLD_HEADER_SIZE, _HEADER_SIZE = 16, 48
_MAX_PATH, _MAX_ENTRIES = 4096, 50_000

# The flags that ldconfig gives to libraries of each machine and class.
_FLAGS = {
    (elf.EM_X86_64, 64): (0x0303,),
    (elf.EM_AARCH64, 64): (0x0A03,),
    (elf.EM_PPC64, 64): (0x0503,),
    (elf.EM_S390, 64): (0x0403,),
    (elf.EM_RISCV, 64): (0x1003,),
    (elf.EM_ARM, 32): (0x0903, 0x0003),
}
_PLAIN_FLAGS = (0x0001, 0x0003)
_LEADING_ZEROS = re.compile(rb"0(?<![0-9]0)0*(?=[0-9])")


class LibraryCache:
    """The loader's cache. One that is missing or malformed is empty, as it is to the loader."""

    def __init__(self, content: bytes, executable: ElfHeader) -> None:
        flags = _FLAGS.get((executable.machine, executable.bits), _PLAIN_FLAGS)
        self._content, entries = _read(content, executable.little_endian)
        self._entries: dict[bytes, list[tuple[int, int]]] = {}
        for kind, name, path, capabilities in entries:
            if kind in flags:
                self._entries.setdefault(_key(self._text(name)), []).append((path, capabilities))

    def find(self, name: str, subfolders: Sequence[str]) -> str | None:
        """The one path that the cache gives. `subfolders` are those the CPU can use, best first."""
        entries = self._entries.get(_key(os.fsencode(name)), ())
        special = [self._path(path) for path, capabilities in entries if capabilities]
        for subfolder in subfolders if special else ():
            for path in special:
                if posixpath.dirname(path).endswith(f"/{subfolder}"):
                    return path
        return next((self._path(path) for path, capabilities in entries if not capabilities), None)

    def paths(self) -> list[str]:
        return [self._path(path) for entries in self._entries.values() for path, _ in entries]

    def _path(self, offset: int) -> str:
        return os.fsdecode(self._text(offset))

    def _text(self, offset: int) -> bytes:
        end = self._content.find(b"\0", offset, offset + _MAX_PATH)
        return self._content[offset:end] if end > 0 else b""


def _key(name: bytes) -> bytes:
    return _LEADING_ZEROS.sub(b"", name) if b"0" in name else name  # digits compare as numbers


def _read(content: bytes, little_endian: bool) -> tuple[bytes, Iterable[tuple[int, ...]]]:
    """The strings, and for each entry its flags, the offsets of name and path, and capabilities."""
    order = "<" if little_endian else ">"

    def rows(count_at: int, start: int, layout: struct.Struct) -> tuple[bytes, int]:
        count = int.from_bytes(content[count_at:][:4], "little" if little_endian else "big")
        end = start + layout.size * count
        if count > _MAX_ENTRIES and end <= len(content):
            raise InputError(f"/etc/ld.so.cache has more than {_MAX_ENTRIES:,} entries")
        return content[start:end] if end <= len(content) else b"", end

    if content.startswith(_OLD_MAGIC):  # a new table may follow the old one, aligned
        layout = struct.Struct(order + "iII")
        table, end = rows(12, _OLD_HEADER_SIZE, layout)
        start = content.find(_MAGIC, end, end + 8 + len(_MAGIC))
        if start < 0:
            return content[end:], ((*row, 0) for row in layout.iter_unpack(table))
        content = content[start:]
    if not content.startswith(_MAGIC):
        return b"", ()
    layout = struct.Struct(order + "iII4xQ")
    return content, layout.iter_unpack(rows(20, _HEADER_SIZE, layout)[0])
