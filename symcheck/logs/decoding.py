"""Decodes a log, a chunk at a time."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from symcheck.logs.model import NotALogError

_CHUNK = 1 << 16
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
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def decode(source: str | bytes | BinaryIO) -> Iterator[str]:
    """Yield the text in chunks. Raise NotALogError for a binary file."""
    if isinstance(source, str):
        _refuse_known_format(source[:_CHUNK].encode(errors="replace"))
        yield from (source[start : start + _CHUNK] for start in range(0, len(source), _CHUNK))
        return
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    head = b""
    while len(head) < _CHUNK and (more := stream.read(_CHUNK - len(head))):
        head += more
    _refuse_known_format(head)
    rest = iter(partial(stream.read, _CHUNK), b"") if len(head) == _CHUNK else ()
    yield from codecs.iterdecode(chain([head], rest), _encoding_of(head), "replace")


def _encoding_of(head: bytes) -> str:
    from charset_normalizer import from_bytes

    # The head may end within a character, which would rule out the right encoding.
    whole = head[: len(head) & ~1] if b"\0" in head else head.rstrip(bytes(range(128, 256)))
    match = from_bytes(whole, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None and b"\0" in head:
        raise NotALogError("this is a binary file or damaged text, not a log")
    return match.encoding if match else "utf_8"  # jobs that share a log may cut each other short


def _refuse_known_format(head: bytes) -> None:
    for signature, description in _SIGNATURES.items():
        if head.startswith(signature):
            raise NotALogError(f"this is {description}, not a log")
    if head[257:262] == b"ustar" and b"\0" in head[:257]:
        raise NotALogError("this is a tar archive, not a log")
