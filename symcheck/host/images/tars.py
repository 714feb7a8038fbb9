"""Lists the members of a tar from a stranger, and copies one out on request."""

import io
import os
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, NamedTuple

from xopen import xopen

MAX_MEMBERS = 1_000_000
MAX_SIZE = 64 << 30
MAX_RATIO, RATIO_APPLIES_FROM = 200, 64 << 20
MAX_HEADER = 1 << 20

_PIECE = 1 << 20
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


class ImageError(Exception):
    """An image cannot be read. The text says why."""


class Span(NamedTuple):
    """Some bytes of a file of this machine."""

    path: str
    offset: int
    size: int

    @classmethod
    def of(cls, path: str) -> "Span":
        return cls(path, 0, os.stat(path).st_size)

    def pieces(self) -> Iterator[bytes]:
        with open(self.path, "rb", buffering=0) as file:
            file.seek(self.offset)
            yield from (file.read(min(left, _PIECE)) for left in range(self.size, 0, -_PIECE))


class _Window(io.RawIOBase):
    """A span as a file. It refuses to read a header that would fill the memory."""

    def __init__(self, file: io.BufferedReader, span: Span) -> None:
        self._file, self._span = file, span
        self.room = MAX_HEADER  # for one member's headers, which tarfile may read in pieces
        self.seek(0)

    def tell(self) -> int:
        return self._file.tell() - self._span.offset

    def seek(self, offset: int, whence: int = 0, /) -> int:
        start = (0, self.tell(), self._span.size)[whence]
        return self._file.seek(self._span.offset + start + offset) - self._span.offset

    def read(self, size: int = -1, /) -> bytes:
        if not 0 <= size <= self.room:
            raise ImageError(f"it has a header larger than the limit of {MAX_HEADER >> 20} MiB")
        self.room -= size
        return self._take(size)

    def _take(self, size: int) -> bytes:
        return self._file.read(max(0, min(size, self._span.size - self.tell())))

    def readinto(self, buffer: "bytearray | memoryview", /) -> int:  # type: ignore[override]
        piece = self._take(min(len(buffer), _PIECE))
        buffer[: len(piece)] = piece
        return len(piece)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


class Tars:
    """Reads the tars of one image. A compressed one is inflated into the scratch folder."""

    def __init__(self, scratch: str) -> None:
        self._scratch, self._members, self._bytes = scratch, 0, 0

    def members(self, span: Span) -> Iterator[tuple[tarfile.TarInfo, Span]]:
        """Yield each member, with the place of its content. Raises ImageError."""
        try:
            span = self._inflated(span)
            with _opened(span) as window:
                yield from self._listed(window, span)
        except (tarfile.TarError, EOFError, ValueError, OverflowError):
            raise ImageError("it is truncated or damaged, or is no tar") from None
        except RecursionError:
            raise ImageError("it is damaged") from None

    def _listed(self, window: _Window, span: Span) -> Iterator[tuple[tarfile.TarInfo, Span]]:
        if not any(window.read(tarfile.BLOCKSIZE)) and span.size:  # a layer may be empty
            return
        window.seek(0)
        archive = tarfile.TarFile(fileobj=window)
        while (member := archive.next()) is not None:
            archive.members.clear()  # type: ignore[attr-defined]
            if (members := self._members + 1) > MAX_MEMBERS:
                raise ImageError(f"it has more than the limit of {MAX_MEMBERS:,} members")
            if member.size < 0 or (
                not member.sparse and member.offset_data + member.size > span.size
            ):
                raise EOFError
            self._members, window.room = members, MAX_HEADER
            # A sparse file is data, such as a log. Its first run of bytes stands for it.
            size = (member.sparse or [(0, member.size)])[0][1]  # type: ignore[index]
            yield member, Span(span.path, span.offset + member.offset_data, size)
        window.seek(archive.offset)
        if any(window.read(tarfile.BLOCKSIZE)):  # tarfile takes a bad header for the end
            raise EOFError

    def _inflated(self, span: Span) -> Span:
        with _opened(span) as window:
            if not window.read(6).startswith(_COMPRESSED):
                return span
            window.seek(0)
            path, start = f"{self._scratch}/{self._bytes}.tar", self._bytes
            room = max(RATIO_APPLIES_FROM, span.size * MAX_RATIO)
            with (
                xopen(io.BufferedReader(window, _PIECE), "rb", threads=0) as source,
                open(path, "wb") as copy,
            ):
                for piece in iter(partial(_read_inflated, source), b""):
                    self._bytes += copy.write(piece)
                    if self._bytes > MAX_SIZE or self._bytes - start > room:
                        limits = f"{MAX_SIZE >> 30} GiB, or of {MAX_RATIO} times its size"
                        raise ImageError(f"it inflates to more than the limit of {limits}")
        return Span.of(path)


def _read_inflated(source: IO[bytes]) -> bytes:
    try:
        return source.read(_PIECE)
    except Exception:  # each codec has errors of its own, and which codec runs is xopen's choice
        raise EOFError from None


@contextmanager
def _opened(span: Span) -> Iterator[_Window]:
    with open(span.path, "rb") as file:
        yield _Window(file, span)
