"""Bytes become text, a chunk at a time."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from symcheck.logs.model import NotALogError

_CHUNK = 1 << 16
_HOLE = rb"\A\0{4,}"  # what rotation leaves at the start of a log that is still being written
_SIGNATURES = {
    b"\x7fELF": "an ELF file",
    b"PK\x03\x04": "a wheel or another zip archive",
    b"!<arch>\n": "a static library",
    b"\xcf\xfa\xed\xfe": "a Mach-O file",
    b"\xca\xfe\xba\xbe": "a Mach-O file",
    b"MZ\x90\x00": "a Windows binary",
    b"\x1f\x8b": "a gzip archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"%PDF-": "a PDF file",
}
# Terminals use bell, backspace and escape, and a rotated log may start with a run of NULs.
_BINARY_CHARACTERS = frozenset(map(chr, [*range(1, 7), *range(16, 26), *range(28, 32)]))


def decode(source: str | bytes | BinaryIO) -> Iterator[str]:
    """The text in chunks. Bytes that are not UTF-8, as Latin-1's are, come as surrogate escapes."""
    if isinstance(source, str):
        _refuse_binary(source[:_CHUNK].encode(errors="replace"), source[:_CHUNK])
        yield from (source[start : start + _CHUNK] for start in range(0, len(source), _CHUNK))
        return
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    head = b""
    while len(head) < _CHUNK and (more := stream.read(_CHUNK - len(head))):
        head += more
    encoding = json.detect_encoding(re.sub(_HOLE, b"", head))
    _refuse_binary(head, head.decode(encoding, "replace"))
    rest = iter(partial(stream.read, _CHUNK), b"") if len(head) == _CHUNK else ()
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    try:
        yield from map(decoder.decode, chain([head], rest))
    except UnicodeDecodeError as error:
        raise NotALogError(f"this is damaged {error.encoding} text, not a log") from None


def _refuse_binary(head: bytes, text: str) -> None:
    for signature, description in _SIGNATURES.items():
        if head.startswith(signature):
            raise NotALogError(f"this is {description}, not a log")
    if head[257:262] == b"ustar" and b"\0" in head[:257]:
        raise NotALogError("this is a tar archive, not a log")
    if sum(map(text.count, _BINARY_CHARACTERS)) > 4 + len(text) // 50:
        raise NotALogError("this is a binary file, not a log")
