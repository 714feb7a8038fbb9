"""The members of a static library. The format, with its GNU and BSD dialects, is in ar(5)."""

import posixpath
import struct
from collections.abc import Iterator
from typing import NamedTuple

from symcheck.errors import DamagedError
from symcheck.formats.elf.symbols import decode
from symcheck.formats.header import Header
from symcheck.host import disk
from symcheck.host.paths import ours

_REGULAR, _THIN = b"!<arch>\n", b"!<thin>\n"
_ENTRY = struct.Struct("16s32x10s2s")
_LONG_NAMES, _BSD_NAME = b"//", b"#1/"
_INDEXES = (b"/", b"/SYM64/")
_MAX_MEMBERS, _MAX_NAME = 50_000, 4096


class Member(NamedTuple):
    name: str
    path: str  # the file that holds its bytes: in a thin archive, not the archive
    offset: int
    size: int | None  # None for the whole of that file


def is_archive(header: Header) -> bool:
    return header.start.startswith((_REGULAR, _THIN))


def read_members(header: Header) -> Iterator[Member]:
    """Yield an archive's members. Raise DamagedError at an entry that cannot be read."""
    position, long_names = len(_REGULAR), range(0)
    for _ in range(_MAX_MEMBERS):
        if position >= header.size:
            return
        field, size = _read_entry_header(header, position)
        start = position + _ENTRY.size
        is_table = field == _LONG_NAMES or field in _INDEXES
        if header.start.startswith(_THIN) and not is_table:
            name = _gnu_name(header, field, long_names)
            folder = posixpath.dirname(disk.realpath(ours(header.path)))
            yield Member(name, posixpath.join(folder, name), 0, None)
            position = start
            continue
        if start + size > header.size:
            raise DamagedError("it is cut off")
        position = start + size + size % 2
        if field == _LONG_NAMES:
            long_names = range(start, start + size)
        elif not is_table:
            member = _stored_member(header, field, start, size, long_names)
            if not member.name.startswith("__.SYMDEF"):  # BSD's index
                yield member
    raise DamagedError(f"it has more than {_MAX_MEMBERS:,} members")


def _read_entry_header(header: Header, position: int) -> tuple[bytes, int]:
    entry = header.read(position, _ENTRY.size)
    if len(entry) < _ENTRY.size:
        raise DamagedError("it is cut off")
    name, size, end = _ENTRY.unpack(entry)
    if end != b"`\n" or not size.strip().isdigit():
        raise DamagedError("a member's header is damaged")
    return name.rstrip(), int(size)


def _stored_member(
    header: Header, field: bytes, start: int, size: int, long_names: range
) -> Member:
    length = field.removeprefix(_BSD_NAME)
    if length == field or not length.isdigit():
        return Member(_gnu_name(header, field, long_names), header.path, start, size)
    used = int(length)
    if used > min(size, _MAX_NAME):
        raise DamagedError("a member's name is damaged")
    name = decode(header.read(start, used).partition(b"\0")[0])
    return Member(name, header.path, start + used, size - used)


def _gnu_name(header: Header, field: bytes, long_names: range) -> str:
    # A thin archive adds `:OFFSET` for a member of another archive.
    index = field[1:].partition(b":")[0].rstrip(b" /")
    if field.startswith(b"/") and index.isdigit():
        rest = long_names[int(index) :]
        if not rest:
            raise DamagedError("a member's name is damaged")
        field = header.read(rest.start, min(len(rest), _MAX_NAME)).partition(b"\n")[0]
    return decode(field.partition(b"\0")[0].removesuffix(b"/"))
