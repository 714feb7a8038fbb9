"""The inputs of a link: object files, alone or in a static library."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from symcheck.errors import DamagedError
from symcheck.formats.archive import Member, is_archive, read_members
from symcheck.formats.elf.objects import is_object, parse_object
from symcheck.formats.reader import Reader
from symcheck.symbols import string_abi

_MAX_SIZE = 256 << 20
_MAX_DAMAGED = 5  # each may cost a new worker, so an archive full of them is given up


@dataclass(frozen=True)
class ObjectFile:
    label: str  # the path as given, or `libx.a(y.o)`
    defined: frozenset[str] = frozenset()  # all that other objects can link to, hidden ones too
    undefined: frozenset[str] = frozenset()
    source: str | None = None

    @cached_property
    def string_abi(self) -> int | None:
        """The value of `_GLIBCXX_USE_CXX11_ABI` that most of its names show, if any do."""
        votes = Counter(string_abi(name) for name in self.defined | self.undefined)
        return None if votes[0] == votes[1] else int(votes[1] > votes[0])

    @property
    def is_cuda(self) -> bool:
        return any(name.startswith("__cudaRegister") for name in self.undefined)


def read_objects(reader: Reader, path: str) -> list[ObjectFile]:
    """Read an object, or an archive's members up to any damage. One that is unreadable is empty."""
    header, objects, damaged = reader.header(path), [], 0
    is_many = is_archive(header)
    with suppress(DamagedError):
        for member in read_members(header) if is_many else [Member(path, path, 0, None)]:
            label = f"{path}({member.name})" if is_many else path
            try:
                objects.append(_read(reader, label, member))
            except OSError:  # a thin archive outlives its members
                objects.append(ObjectFile(label))
            except DamagedError:
                objects.append(ObjectFile(label))
                if (damaged := damaged + 1) == _MAX_DAMAGED:
                    break
    return objects


def _read(reader: Reader, label: str, member: Member) -> ObjectFile:
    holder = reader.header(member.path)
    size = holder.size if member.size is None else member.size
    start = holder.read(member.offset, min(size, 18)) if holder.start else b""
    if size > _MAX_SIZE or not is_object(start):
        return ObjectFile(label)
    found = reader.sandbox.call(parse_object, member.path, member.offset, member.size)
    if found is None or found.lacks_machine_code:  # as with -flto
        return ObjectFile(label, source=found and found.source)
    return ObjectFile(label, found.defined, found.undefined, found.source)
