"""A zip file from a stranger. Its members are inflated in pieces, under names of our own."""

import io
import os
import stat
import struct
import threading
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from symcheck.errors import InputError
from symcheck.host.paths import native
from symcheck.host.workers import lock_against_workers

if TYPE_CHECKING:
    import zlib
else:
    try:
        from isal import isal_zlib as zlib
    except ImportError:  # it has no wheels for some machines
        import zlib

MAX_MEMBERS = 250_000
MAX_DIRECTORY = 64 << 20
MAX_SIZE = 32 << 30
MAX_RATIO, RATIO_APPLIES_FROM = 200, 64 << 20

Member = zipfile.ZipInfo

_LOCAL_HEADER = struct.Struct("<4s22xHH")  # signature, lengths of the name and the extra field
_PIECE = 1 << 18
_ENCRYPTED = 1
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class _RefusedError(Exception):
    """An archive is unacceptable. The text says why."""


class _BoundedFile(io.FileIO):
    """A file that limits what zipfile may read as its directory, before it is parsed."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_DIRECTORY:
            raise _RefusedError(
                f"its list of members is over the limit of {MAX_DIRECTORY >> 20} MiB"
            )
        content = super().read(size)
        if content.count(b"PK\1\2") > MAX_MEMBERS:
            raise _RefusedError(f"it has more than the limit of {MAX_MEMBERS:,} members")
        return content


class Archive:
    """A zip file whose members are inflated into `folder`. Damage raises InputError."""

    def __init__(self, path: str, folder: str, content: str = "") -> None:
        """Open an archive. `content` is the file that holds its bytes, if that is not `path`."""
        self.path, self._folder = path, folder
        self._inflated: dict[int, str] = {}
        self._stop, self._source = threading.Event(), native(content or path)
        with self._reporting():
            if not stat.S_ISREG(os.stat(self._source).st_mode):  # a FIFO would block
                raise _RefusedError("it is not a regular file")
            with _BoundedFile(self._source) as file:
                self.members = self._list(file)

    def read(self, member: Member, limit: int) -> bytes:
        """Return a member's first `limit` bytes."""
        content = bytearray()
        with self._reporting(member):
            for piece in self._pieces(member, max(1, min(limit, _PIECE))):
                content += piece
                if len(content) >= limit:
                    break
        return bytes(content[:limit])

    def inflate(self, member: Member) -> str:
        """Inflate a member once, and return its path. Forked workers may ask at the same time."""
        if member.header_offset not in self._inflated:
            path = f"{self._folder}/{member.header_offset}"
            with self._reporting(member), open(path, "ab") as file:
                lock_against_workers(file)
                if os.fstat(file.fileno()).st_size != member.file_size:
                    self._fill(file, member)
            self._inflated[member.header_offset] = path
        return self._inflated[member.header_offset]

    def inflate_all(self, members: Iterable[Member], threads: int) -> None:
        pending = sorted(members, key=lambda member: member.file_size)  # the largest goes first
        errors: list[InputError] = []

        def work() -> None:
            while not errors and not self._stop.is_set():
                try:
                    self.inflate(pending.pop())
                except IndexError:
                    return
                except InputError as error:
                    errors.append(error)

        helpers = [threading.Thread(target=work) for _ in range(min(threads, len(pending)) - 1)]
        try:
            for helper in helpers:
                helper.start()
            work()
            for helper in helpers:
                helper.join()
        except BaseException:  # Ctrl-C: the folder is about to be removed
            self._stop.set()
            for helper in filter(threading.Thread.is_alive, helpers):
                helper.join()
            raise
        if errors:
            raise errors[0]

    def damaged_members(self) -> Iterator[Member]:
        """Yield the members with a wrong size or checksum, of those that are not inflated."""
        for member in self.members:
            # An installer may know more methods of compression than we do.
            if member.header_offset not in self._inflated and member.compress_type in _METHODS:
                try:
                    with self._reporting(member):
                        deque(self._pieces(member, _PIECE), maxlen=0)
                except InputError:
                    yield member

    def _fill(self, file: io.BufferedWriter, member: Member) -> None:
        # ext4 writes a truncated file out when it is closed, even if it was empty.
        if os.fstat(file.fileno()).st_size:
            file.truncate(0)
        try:
            file.writelines(self._pieces(member, _PIECE))
        except BaseException:
            file.truncate(0)
            raise

    def _list(self, file: _BoundedFile) -> list[Member]:
        try:
            members = zipfile.ZipFile(file).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error):
            file.seek(0)
            is_zip = file.read(2) == b"PK"
            fault = "it is truncated or damaged" if is_zip else "it is not a zip file"
            raise _RefusedError(fault) from None
        size = os.fstat(file.fileno()).st_size
        total = sum(member.file_size for member in members)
        if total > MAX_SIZE:
            raise _RefusedError(f"it inflates to more than the limit of {MAX_SIZE >> 30} GiB")
        if total > max(RATIO_APPLIES_FROM, size * MAX_RATIO):
            raise _RefusedError(f"it inflates to more than the limit of {MAX_RATIO} times its size")
        offsets = {member.header_offset for member in members}
        if len(offsets) < len(members) or sum(m.compress_size for m in members) > size:
            raise _RefusedError("its members overlap")
        if offsets and not 0 <= min(offsets) <= max(offsets) < size:
            raise _RefusedError("it is truncated or damaged")
        return [member for member in members if not member.filename.endswith("/")]

    def _pieces(self, member: Member, most: int) -> Iterator[bytes]:
        if member.flag_bits & _ENCRYPTED:
            raise _RefusedError("is encrypted")
        if member.compress_type not in _METHODS:
            raise _RefusedError("is neither stored nor deflated")
        pieces = self._stored(member, max(most, 512))
        size = checksum = 0
        for piece in _inflating(pieces, most) if member.compress_type else pieces:
            size += len(piece)
            if size > member.file_size or self._stop.is_set():
                raise _RefusedError("is larger than it claims to be")
            checksum = zlib.crc32(piece, checksum)
            yield piece
        if (size, checksum) != (member.file_size, member.CRC):
            raise _RefusedError("is damaged")

    def _stored(self, member: Member, most: int) -> Iterator[bytes]:
        """Yield a member's raw bytes, from a new descriptor, since threads read side by side."""
        with open(self._source, "rb", buffering=0) as file:
            file.seek(member.header_offset)
            signature, *lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
            if signature != b"PK\3\4":
                raise _RefusedError("is damaged")
            file.seek(sum(lengths), os.SEEK_CUR)
            for left in range(member.compress_size, 0, -most):
                yield file.read(min(most, left))

    @contextmanager
    def _reporting(self, member: Member | None = None) -> Iterator[None]:
        start = f"{self.path}: " + (f"its member `{member.filename}` " if member else "")
        try:
            yield
        except _RefusedError as error:
            raise InputError(f"{start}{error}") from None
        except (zlib.error, struct.error):
            raise InputError(f"{start}is damaged") from None
        except FileNotFoundError:
            raise InputError(f"{self.path}: no such file") from None
        except OSError as error:
            reason = (error.strerror or "cannot be read").lower()
            raise InputError(start + ("cannot be inflated: " if member else "") + reason) from None


def _inflating(pieces: Iterable[bytes], most: int) -> Iterator[bytes]:
    stream = zlib.decompressobj(-zlib.MAX_WBITS)
    for piece in pieces:
        # The stream may hold output back although it has taken all the input.
        while not stream.eof and ((output := stream.decompress(piece, most)) or piece):
            piece = stream.unconsumed_tail
            yield output
