"""Streams chosen members out of a remote wheel or conda package, fetching nothing else."""

import io
import struct
import tarfile
import zipfile
from collections.abc import Generator, Iterator
from typing import IO, Any
from urllib.request import Request, urlopen

import zstandard
from isal import isal_zlib

from tools.catalogue.sources import TIMEOUT, Archive

_CHUNK = 1 << 18
_LOCAL_HEADER = struct.Struct("<26xHH")

Chunks = Generator[bytes, None, None]


def members(archive: Archive) -> Iterator[tuple[str, Chunks]]:
    """The path and content of each file. Content is fetched only as it is consumed."""
    if archive.name.endswith(".whl"):
        for info in _zip_listing(archive):
            yield info.filename, _zip_member(archive, info)
    elif archive.name.endswith(".conda"):
        (payload,) = (i for i in _zip_listing(archive) if i.filename.startswith("pkg-"))
        with _open_zip_data(archive, payload) as stream:
            yield from _tar_members(zstandard.ZstdDecompressor().stream_reader(stream))
    else:
        with _open_range(archive, 0, archive.size) as stream:
            yield from _tar_members(stream)


def _open_range(archive: Archive, start: int, length: int) -> IO[bytes]:
    request = Request(archive.url, headers={"Range": f"bytes={start}-{start + length - 1}"})
    response: Any = urlopen(request, timeout=TIMEOUT)
    if response.status != 206 and length != archive.size:
        response.close()
        raise ValueError(f"the server of {archive.name} does not answer range requests")
    return response  # type: ignore[no-any-return]


class _RemoteFile(io.RawIOBase):
    """Enough of a file for `zipfile` to list it."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._position = 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._archive.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = self._archive.size - self._position
        size = left if size < 0 else min(size, left)
        if not size:
            return b""
        with _open_range(self._archive, self._position, size) as stream:
            self._position += size
            return stream.read()


def _zip_listing(archive: Archive) -> list[zipfile.ZipInfo]:
    with zipfile.ZipFile(_RemoteFile(archive)) as listing:
        return listing.infolist()


def _open_zip_data(archive: Archive, info: zipfile.ZipInfo) -> IO[bytes]:
    with _open_range(archive, info.header_offset, _LOCAL_HEADER.size) as stream:
        name_and_extra = sum(_LOCAL_HEADER.unpack(stream.read()))
    start = info.header_offset + _LOCAL_HEADER.size + name_and_extra
    return _open_range(archive, start, info.compress_size)


def _zip_member(archive: Archive, info: zipfile.ZipInfo) -> Chunks:
    # ISA-L inflates three times as fast as zlib, and inflating is most of the builder's work.
    inflater = isal_zlib.decompressobj(-15)
    deflated = info.compress_type == zipfile.ZIP_DEFLATED
    with _open_zip_data(archive, info) as stream:
        while chunk := stream.read(_CHUNK):
            yield inflater.decompress(chunk) if deflated else chunk


def _tar_members(stream: IO[bytes]) -> Iterator[tuple[str, Chunks]]:
    with tarfile.open(fileobj=stream, mode="r|*", bufsize=1 << 15) as tar:
        for info in tar:
            if info.isfile() and (content := tar.extractfile(info)):
                yield info.name, _chunks(content)


def _chunks(stream: IO[bytes]) -> Chunks:
    while chunk := stream.read(_CHUNK):
        yield chunk
