"""The inputs of a link: object files, alone or in a static library."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from symcheck.errors import DamagedError
from symcheck.formats.archive import Member, is_archive, read_members
from symcheck.formats.elf.objects import is_object, parse_object
from symcheck.formats.reader import Reader
from symcheck.symbols import string_abi

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_LTO = "it was compiled with -flto, and holds no machine code yet"
_MAX_SIZE = 256 << 20
_MAX_DAMAGED = 5  # each may cost a new worker, so an archive full of them is given up


@dataclass(frozen=True)
class ObjectFile:
    label: str  # the path as given, or `libx.a(y.o)`
    defined: frozenset[str] = frozenset()  # all that other objects can link to, hidden ones too
    undefined: frozenset[str] = frozenset()
    source: str | None = None
    unreadable: str | None = None  # why nothing is known of it

    @cached_property
    def string_abi(self) -> int | None:
        """The value of `_GLIBCXX_USE_CXX11_ABI` that most of its names show, if any do."""
        votes = Counter(string_abi(name) for name in self.defined | self.undefined)
        return None if votes[0] == votes[1] else int(votes[1] > votes[0])

    @property
    def is_cuda(self) -> bool:
        return any(name.startswith("__cudaRegister") for name in self.undefined)


def read_objects(reader: Reader, path: str) -> list[ObjectFile]:
    """Read an object or an archive. Raise only OSError: other trouble is in `unreadable`."""
    header = reader.header(path)
    objects: list[ObjectFile] = []
    try:
        if not is_archive(header):
            return [_read(reader, path, Member(path, path, 0, None))]
        damaged = 0
        for member in read_members(header):
            label = f"{path}({member.name})"
            try:
                objects.append(_read(reader, label, member))
            except OSError as error:  # a thin archive outlives its members
                objects.append(
                    ObjectFile(label, unreadable=f"it is out of reach: {error.strerror}")
                )
            except DamagedError as error:
                objects.append(ObjectFile(label, unreadable=str(error)))
                damaged += 1
            if damaged == _MAX_DAMAGED:
                raise DamagedError("too many of its members are damaged")
    except DamagedError as error:
        objects.append(ObjectFile(path, unreadable=str(error)))
    return objects


def _read(reader: Reader, label: str, member: Member) -> ObjectFile:
    holder = reader.header(member.path)
    size = holder.size if member.size is None else member.size
    start = holder.read(member.offset, min(size, 18)) if holder.start else b""
    if start.startswith(_BITCODE):
        return ObjectFile(label, unreadable=_LTO)
    if not is_object(start):
        return ObjectFile(label, unreadable="it is not an ELF object file")
    if size > _MAX_SIZE:
        return ObjectFile(label, unreadable="it is too large to read")
    found = reader.sandbox.call(parse_object, member.path, member.offset, member.size)
    if found is None:
        return ObjectFile(label, unreadable="it has no symbol table, or is cut off")
    if found.lacks_machine_code:
        return ObjectFile(label, source=found.source, unreadable=_LTO)
    return ObjectFile(label, found.defined, found.undefined, found.source)
