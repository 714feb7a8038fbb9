"""Whether a slice's pages are those that were signed. The format is in XNU's kern/cs_blobs.h."""

import hashlib
import struct

from symcheck.formats.limits import MAX_LINK_TABLE
from symcheck.formats.macho.header import MachHeader

_EMBEDDED, _CODE_DIRECTORY = 0xFADE0CC0, 0xFADE0C02
_HASHES = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}
_PAGE_BITS = (12, 14)
# Only the ends of a large file are hashed. Tools that edit one change its first page and its last.
_HASHED_AT_EACH_END = 4 << 20


def has_intact_pages(header: MachHeader) -> bool:
    offset, size = header.signature or (0, 0)
    blob = header.content((offset, min(size, MAX_LINK_TABLE)))
    try:
        magic, _, number = struct.unpack_from(">3I", blob)
        starts = [struct.unpack_from(">4xI", blob, 12 + 8 * n)[0] for n in range(min(number, 32))]
        directories = [s for s in starts if struct.unpack_from(">I", blob, s)[0] == _CODE_DIRECTORY]
        return magic == _EMBEDDED and _matches(header, memoryview(blob)[directories[-1] :])
    except (struct.error, LookupError):
        return False


def _matches(header: MachHeader, directory: memoryview) -> bool:
    start, pages, limit, length, kind, bits = struct.unpack_from(">16xI8xIIBBxB", directory)
    if bits not in _PAGE_BITS or pages != -(-limit >> bits) or not length:
        return False
    few, size = _HASHED_AT_EACH_END >> bits, 1 << bits
    for first, last in ((0, min(few, pages)), (max(few, pages - few), pages)):
        span = first * size, max(0, min(last * size, limit) - first * size)
        content = memoryview(header.content(span))
        for page in range(first, last):
            digest = hashlib.new(_HASHES[kind], content[(page - first) * size :][:size]).digest()
            if digest[:length] != directory[start + page * length :][:length]:
                return False
    return True
