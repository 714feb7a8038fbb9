"""A Mach-O file's slices and load commands, which dyld judges before it maps anything."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from symcheck.formats.header import Header, Processor
from symcheck.formats.kinds import Format
from symcheck.formats.limits import MAX_DYNAMIC_TEXT, MAX_LIBRARY_NAME
from symcheck.formats.listed import text_of

EXECUTE, DYLIB, BUNDLE = 2, 6, 8
MACOS = 1
Span = tuple[int, int]  # an offset in the slice, and a size
Version = tuple[int, ...]

_CPUS = {7: "i686", 0x1000007: "x86_64", 0x100000C: "arm64", 18: "ppc", 0x1000012: "ppc64"}
_ARM64, _ARM64E = Processor("arm64", 64, format=Format.MACH_O), 2
_THIN = {b"\xcf\xfa\xed\xfe": 64, b"\xce\xfa\xed\xfe": 32}
_FAT = {b"\xca\xfe\xba\xbe": ">8xII4x", b"\xca\xfe\xba\xbf": ">8xQQ8x"}
_MAX_SLICES = 30  # a Java class starts alike, and has 45 or more there
_REQUIRED = 0x80000000  # a dyld that does not know such a command refuses the file
_SEGMENTS = {0x1: "<32xII", 0x19: "<40xQQ"}
_SYMBOLS, _ID, _UUID, _MIN_MACOS, _BUILD_VERSION = 0x2, 0xD, 0x1B, 0x24, 0x32
_LOAD, _WEAK, _REEXPORT, _UPWARD = 0xC, 0x80000018, 0x8000001F, 0x80000023
_RPATH, _MAIN = 0x8000001C, 0x80000028
_TABLES = {0x1D: "signature", 0x80000033: "trie", 0x80000034: "fixups"}
_DYLD_INFO = (0x22, 0x80000022)
_NEW_DYLIB_MARKER = 0x1A741800  # of dylib_use_command, whose flags say weak or re-exported


class Dylib(NamedTuple):
    name: str
    compatibility: Version = ()
    is_weak: bool = False
    is_reexported: bool = False


@dataclass(eq=False, repr=False)
class MachHeader(Header):
    """One slice. `read` takes offsets in the whole file."""

    span: Span = (0, 0)
    cpu: Processor | None = None
    type: int = 0
    fault: str = ""  # dyld's words for what is wrong with the commands
    own: Dylib | None = None
    dylibs: list[Dylib] = field(default_factory=list)
    rpaths: list[str] = field(default_factory=list)
    platforms: list[int] = field(default_factory=list)
    minimum: Version = ()
    sdk: Version = ()
    has_uuid: bool = False
    end: int = 0  # of the last segment
    strings: Span = (0, 0)
    string_pool: int = 0  # the offset of the symbols' names
    binds: tuple[Span, ...] = ()
    fixups: Span | None = None
    trie: Span | None = None
    signature: Span | None = None
    slices: tuple["MachHeader", ...] = ()  # all of the file's, if it is fat

    @property
    def processor(self) -> Processor | None:
        return self.cpu

    @property
    def is_linked(self) -> bool:
        return self.type in (EXECUTE, DYLIB, BUNDLE)

    @property
    def missing_bytes(self) -> int:
        return max(0, self.span[0] + self.end - self.size)

    @property
    def system_mark(self) -> str:
        return f"it is for Apple's platform {', '.join(map(str, self.platforms))}, not macOS"

    def slice_for(self, processor: Processor) -> "MachHeader":
        return next((one for one in self.slices if one.cpu == processor), self)

    def content(self, span: Span) -> bytes:
        return self.read(self.span[0] + span[0], span[1])


def read_mach_header(file: Header) -> Header:
    """Read a Mach-O header, for Apple silicon if it is fat. Return `file` if it has none."""
    spans = [(0, file.size)]
    if layout := _FAT.get(file.start[:4]):
        number, size = int.from_bytes(file.start[4:8]), struct.calcsize(layout)
        table = file.read(8, size * number) if number <= _MAX_SLICES else b""
        spans = list(struct.iter_unpack(layout, table[: len(table) // size * size]))
    slices = tuple(filter(None, (_read_slice(file, span) for span in spans)))
    for one in slices if layout else ():
        one.slices = slices
    return max(slices, key=lambda one: one.cpu == _ARM64, default=file)


def _read_slice(file: Header, span: Span) -> MachHeader | None:
    start = file.read(span[0], 28)
    if len(start) < 28 or not (bits := _THIN.get(start[:4])):
        return None
    cpu, variant, kind, number, size = struct.unpack_from("<4x5I", start)
    name = _CPUS.get(cpu, f"processor {cpu:#x}")
    name += "e" if name == "arm64" and variant & 0xFF == _ARM64E else ""
    header = MachHeader(**vars(file), span=span, type=kind)
    header.cpu, first = Processor(name, bits, format=Format.MACH_O), 32 if bits == 64 else 28
    header.end = first + size
    try:
        for command in _commands(header.content((first, min(size, MAX_DYNAMIC_TEXT))), number):
            _record_command(header, command)
    except struct.error:
        header.fault = "malformed load command"
    return header


def _commands(content: bytes, number: int) -> Iterator[bytes]:
    start = 0
    for _ in range(number):
        (size,) = struct.unpack_from("<4xI", content, start)
        if not 8 <= size <= len(content) - start:
            raise struct.error
        yield content[start : start + size]
        start += size


def _record_command(header: MachHeader, command: bytes) -> None:
    kind = int.from_bytes(command[:4], "little")
    if kind == _ID:
        header.own = _dylib(kind, command)
    elif kind in (_LOAD, _WEAK, _REEXPORT, _UPWARD):
        header.dylibs.append(_dylib(kind, command))
    elif kind == _RPATH:
        header.rpaths.append(_text(command, *_words(command, 1)))
    elif kind in (_MIN_MACOS, _BUILD_VERSION):
        is_new = kind == _BUILD_VERSION
        platform, minimum, sdk = _words(command, 3) if is_new else (MACOS, *_words(command, 2))
        header.platforms.append(platform)
        if platform == MACOS:
            header.minimum, header.sdk = _version(minimum)[:2], _version(sdk)[:2]
    elif kind == _UUID:
        header.has_uuid = True
    else:
        _record_table_locations(header, kind, command)


def _record_table_locations(header: MachHeader, kind: int, command: bytes) -> None:
    if kind in _SEGMENTS:
        offset, size = struct.unpack_from(_SEGMENTS[kind], command)
        header.end = max(header.end, offset + size if size else 0)
        if kind == 0x19 and (section := command.find(b"__cstring\0", 72)) > 0:
            size, offset = struct.unpack_from("<40xQI", command, section)
            header.strings = offset, size
    elif kind == _SYMBOLS:
        header.string_pool = _words(command, 3)[2]
    elif kind in _DYLD_INFO:  # weak binds are left out, since they never fail
        places = _words(command, 10)
        header.binds = (places[2], places[3]), (places[6], places[7])
        header.trie = places[8], places[9]
    elif kind in _TABLES:
        setattr(header, _TABLES[kind], _words(command, 2))
    elif kind & _REQUIRED and kind != _MAIN:
        header.fault = f"unknown required load command {kind:#010x}"


def _words(command: bytes, number: int) -> tuple[int, ...]:
    return struct.unpack_from(f"<8x{number}I", command)


def _dylib(kind: int, command: bytes) -> Dylib:
    name, marker, _, compatibility = struct.unpack_from("<8x4I", command)
    flags = struct.unpack_from("<24xI", command)[0] if marker == _NEW_DYLIB_MARKER else 0
    is_weak, is_reexported = kind == _WEAK or bool(flags & 1), kind == _REEXPORT or bool(flags & 2)
    return Dylib(_text(command, name), _version(compatibility), is_weak, is_reexported)


def _text(command: bytes, start: int) -> str:
    text, end, _ = command[start : start + MAX_LIBRARY_NAME].partition(b"\0")
    if not end:
        raise struct.error
    return text_of(text)


def _version(packed: int) -> Version:
    return packed >> 16, packed >> 8 & 0xFF, packed & 0xFF
