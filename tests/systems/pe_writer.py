"""Writes DLLs that have tables and no code. No compiler is quick enough for a thousand graphs."""

import struct
from dataclasses import dataclass, field

X64, X86, ARM64 = 0x8664, 0x14C, 0xAA64
_START, _FILE_ALIGNMENT = 0x1000, 0x200


@dataclass
class Dll:
    """A symbol is a name, or a number for an ordinal. Exports are numbered from 1."""

    imports: dict = field(default_factory=dict)  # the symbols of each library
    exports: list = field(default_factory=list)  # `name`, or `name=library.other` for a forwarder
    delayed: dict = field(default_factory=dict)
    machine: int = X64
    linker: tuple = (14, 29)
    version: tuple = ()
    padding: int = 0

    def encode(self):
        section = _Section("I" if self.machine == X86 else "Q")
        directories = {
            0: section.exports(self.exports),
            1: section.imports(self.imports),
            2: section.version(self.version),
            13: section.delayed(self.delayed),
        }
        body = bytes(section.content) + bytes(self.padding)
        body += bytes(-len(body) % _FILE_ALIGNMENT)
        return self._headers(len(body), directories).ljust(_FILE_ALIGNMENT, b"\0") + body

    def write(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.encode())
        return path

    def _headers(self, size, directories):
        is_narrow = self.machine == X86
        optional = struct.pack("<HBB20x", 0x10B if is_narrow else 0x20B, *self.linker)
        optional += struct.pack("<4xI" if is_narrow else "<Q", 0x10000000)
        whole = _START + size + -size % _START
        optional += struct.pack("<IIH6xH6xII4xHH", _START, 512, 6, 6, whole, 512, 3, 0x140)
        optional += struct.pack("<4I4xI" if is_narrow else "<4Q4xI", *[1 << 20, 4096] * 2, 16)
        optional += b"".join(struct.pack("<II", *directories.get(n, (0, 0))) for n in range(16))
        coff = struct.pack("<4sHH12xHH", b"PE", self.machine, 1, len(optional), 0x2022)
        section = struct.pack("<8s4I12xI", b".rdata", size, _START, size, 512, 0xE0000060)
        return struct.pack("<2s58xI", b"MZ", 64) + coff + optional + section


def module(name, imports=None, **parts):
    return Dll(imports or {}, [f"PyInit_{name}"], **parts)


class _Section:
    def __init__(self, word):
        self.content, self._word = bytearray(16), word

    def add(self, content):
        self.content += bytes(-len(self.content) % 8)
        self.content += content
        return _START + len(self.content) - len(content)

    def text(self, text):
        return self.add(text.encode() + b"\0")

    def array(self, code, values):
        return self.add(struct.pack(f"<{len(values)}{code}", *values))

    def thunks(self, symbols):
        by_ordinal = 1 << struct.calcsize(self._word) * 8 - 1
        words = [by_ordinal | s if isinstance(s, int) else self.text(f"\0\0{s}") for s in symbols]
        return [self.array(self._word, [*words, 0]) for _ in range(2)]

    def imports(self, libraries):
        rows = []
        for library, symbols in libraries.items():
            names, addresses = self.thunks(symbols)
            rows += [names, 0, 0, self.text(library), addresses]
        return (self.array("I", [*rows, *[0] * 5]), 4 * len(rows) + 20) if rows else (0, 0)

    def delayed(self, libraries):
        rows = []
        for library, symbols in libraries.items():
            names, addresses = self.thunks(symbols)
            rows += [1, self.text(library), self.add(bytes(8)), addresses, names, 0, 0, 0]
        return (self.array("I", [*rows, *[0] * 8]), 4 * len(rows) + 32) if rows else (0, 0)

    def exports(self, entries):
        if not entries:
            return 0, 0
        start = self.add(bytes(40))
        names, _, targets = zip(*(entry.partition("=") for entry in entries), strict=True)
        order = sorted(range(len(names)), key=names.__getitem__)
        tables = (
            self.array("I", [self.text(target) if target else _START for target in targets]),
            self.array("I", [self.text(names[index]) for index in order]),
            self.array("H", order),
        )
        fields = (self.text("own.dll"), 1, len(names), len(names), *tables)
        struct.pack_into("<12x7I", self.content, start - _START, *fields)
        return start, _START + len(self.content) - start

    def version(self, numbers):
        if not numbers:
            return 0, 0
        return self.add(bytes(16) + struct.pack("<IIHH", 0xFEEF04BD, 1 << 16, *numbers[::-1])), 28
