"""Writes x86-64 shared objects whose every count, offset and size is ours to choose."""

import os
import struct

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.hashes import gnu_hash

_TABLES = 0x200
_GOT, _FUNCTION = 6, 0x12


class Forge:
    """Left alone, it writes a sound file. `values` overrides the dynamic section's entries."""

    def __init__(self, needs=(), defines=(), uses=(), rpath=None):
        self.body, self.strings = bytearray(_TABLES), bytearray(1)
        self.named, self.values, self.segments, self.sections = [], {}, [], {}
        self.undefined = [self.string(name) for name in uses]
        self.defined = [(self.string(name), gnu_hash(os.fsencode(name))) for name in defines]
        self.relocation, self.buckets = _GOT, None
        for name in needs:
            self.name(elf.DT_NEEDED, name)
        if rpath is not None:
            self.name(elf.DT_RPATH, rpath)

    def string(self, text):
        offset = len(self.strings)
        self.strings += os.fsencode(text) + b"\0"
        return offset

    def name(self, tag, text):
        self.named.append((tag, self.string(text)))
        return self

    def table(self, content):
        address = len(self.body)
        self.body += content + bytes(-len(content) % 16)
        return address

    def section(self, name, content=b"", size=None):
        self.sections[name] = self.table(content), len(content) if size is None else size
        return self

    def write(self, path, size=0):
        """With a `size`, the file ends in a hole, and its one segment covers that too."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.encode(size))
        if size:
            os.truncate(path, size)
        return path

    def encode(self, size=0):
        uses = range(1, len(self.undefined) + 1)
        relocations = b"".join(struct.pack("<QIIq", _TABLES, self.relocation, n, 0) for n in uses)
        values = {
            elf.DT_GNU_HASH: self.table(self._hash_table()),
            elf.DT_SYMTAB: self.table(self._symbols()),
            elf.DT_STRTAB: self.table(self.strings),
            elf.DT_STRSZ: len(self.strings),
            elf.DT_RELA: self.table(relocations),
            elf.DT_RELASZ: len(relocations),
            9: 24,  # DT_RELAENT
            11: 24,  # DT_SYMENT
            **self.values,
        }
        entries = [*self.named, *(pair for pair in values.items() if pair[1] is not None), (0, 0)]
        dynamic = self.table(b"".join(struct.pack("<QQ", *entry) for entry in entries))
        sections = self._section_headers()
        count = 3 + len(self.segments)
        start = self.table(bytes(56 * count)) if self.segments else 64
        end = size or len(self.body)
        segments = [
            (elf.PT_LOAD, 6, 0, 0, end, end, 0x1000),
            *self.segments,
            (elf.PT_DYNAMIC, 6, dynamic, dynamic, 16 * len(entries), 16 * len(entries), 8),
            (elf.PT_GNU_STACK, 6, 0, 0, 0, 0, 16),
        ]
        rows = (struct.pack("<II6Q", *row[:4], *row[3:]) for row in segments)
        self.body[start : start + 56 * count] = b"".join(rows)
        fields = (elf.ET_DYN, elf.EM_X86_64, 1, 0, start, sections[0], 0, 64, 56, count, 64)
        self.body[:64] = struct.pack("<7s9xHHI3QI6H", b"\x7fELF\2\1\1", *fields, *sections[1:])
        return bytes(self.body)

    def _symbols(self):
        rows = [(name, _FUNCTION, 0, 0, 0, 0) for name in self.undefined]
        rows += [(name, _FUNCTION, 0, 1, _TABLES, 0) for name, _ in self.defined]
        return bytes(24) + b"".join(struct.pack("<IBBHQQ", *row) for row in rows)

    def _hash_table(self):
        size, first = self.buckets or len(self.defined) // 2 | 1, 1 + len(self.undefined)
        self.defined.sort(key=lambda pair: pair[1] % size)
        buckets, chains = [0] * size, []
        for index, (_, value) in enumerate(self.defined, first):
            if buckets[value % size]:
                chains[-1] &= ~1
            else:
                buckets[value % size] = index
            chains.append(value | 1)
        words = (*buckets, *chains)
        return struct.pack(f"<4Iq{len(words)}I", size, first, 1, 6, -1, *words)

    def _section_headers(self):
        """Their offset, their count, and the number of the one that holds their names."""
        if not self.sections:
            return 0, 0, 0
        names = b"\0" + b"".join(name.encode() + b"\0" for name in (*self.sections, ".shstrtab"))
        self.section(".shstrtab", names)
        rows = bytes(64)
        for name, (offset, size) in self.sections.items():
            kind = {".symtab": 2, ".strtab": 3, ".shstrtab": 3}.get(name, 1)
            link = list(self.sections).index(".strtab") + 1 if name == ".symtab" else 0
            place = names.index(b"\0%s\0" % name.encode()) + 1
            rows += struct.pack("<IIQQQQIIQQ", place, kind, 0, 0, offset, size, link, 0, 1, 24)
        return self.table(rows), len(self.sections) + 1, len(self.sections)
