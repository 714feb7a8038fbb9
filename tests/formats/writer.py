"""Writes shared objects that hold tables and no code, many times faster than a linker does.

It shares nothing with the reader, and can make files that no linker would.
"""

import struct
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

LOCAL, GLOBAL, WEAK, UNIQUE = 0, 1, 2, 10
NOTYPE, OBJECT, FUNC, SECTION, FILE, COMMON, TLS = range(7)
INTERNAL, HIDDEN, PROTECTED = 1, 2, 3
ABSOLUTE = 0xFFF1
NOW, NOOPEN, NODEFLIB, PIE = 0x1, 0x40, 0x800, 0x8000000

_KINDS = ("none", "data", "got", "call", "dynamic tls", "initial exec", "descriptor")
# The machine's number, its word size, and its number for each kind of relocation.
_MACHINES = {
    "x86_64": (62, 8, (0, 1, 6, 7, 16, 18, 36)),
    "aarch64": (183, 8, (0, 257, 1025, 1026, 1028, 1030, 1031)),
    "i686": (3, 4, (0, 1, 6, 7, 35, 14, 41)),
}
_TABLES = 0x200  # where they start, after the headers


class Need(NamedTuple):
    file: str
    version: str
    weak: bool = False
    hidden: bool = False
    hash: int | None = None


class Symbol(NamedTuple):
    name: str
    version: str | Need | None = None
    default: bool = True
    binding: int = GLOBAL
    type: int = OBJECT
    visibility: int = 0
    section: int = 1
    value: int = 0x40


class Use(NamedTuple):
    symbol: Symbol | None
    kind: str | int = "got"


def use(name, kind="got", version=None, **fields):
    """A relocation against a symbol that the file does not define."""
    return Use(Symbol(name, version, **{"type": NOTYPE, "section": 0, "value": 0, **fields}), kind)


@dataclass
class Library:
    """A string among `defines` or `uses` stands for a plain symbol of that name."""

    needs: list = field(default_factory=list)
    defines: list = field(default_factory=list)
    uses: list = field(default_factory=list)
    soname: str | None = None
    rpath: str | None = None
    runpath: str | None = None
    filters: list = field(default_factory=list)
    auxiliaries: list = field(default_factory=list)
    versions: list = field(default_factory=list)  # ahead of those that its symbols name
    requires: list = field(default_factory=list)  # likewise
    hashes: tuple = ("gnu",)
    flags: int = 0
    symbolic: bool = False
    tls: int = 0
    tls_alignment: int = 8
    stack: int | None = 6
    machine: str | None = None

    def encode(self, machine="x86_64"):
        return _Writer(self, self.machine or machine).write()


def _gnu_hash(name):
    value = 5381
    for byte in name.encode():
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value


def _elf_hash(name):
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        top = value & 0xF0000000
        value = (value ^ top >> 24) & ~top & 0xFFFFFFFF
    return value


class _Writer:
    def __init__(self, library, machine):
        self.library = library
        self.machine, self.size, numbers = _MACHINES[machine]
        self.numbers = dict(zip(_KINDS, numbers, strict=True))
        self.word = "Q" if self.size == 8 else "I"
        self.body, self.strings, self.dynamic = bytearray(_TABLES), bytearray(1), []
        self.uses = [use(u) if isinstance(u, str) else u for u in library.uses]
        defined = [Symbol(s) if isinstance(s, str) else s for s in library.defines]
        used = [u.symbol for u in self.uses if u.symbol]
        # Those that the GNU table lists come last, by bucket.
        self.symbols = sorted(dict.fromkeys(defined + used), key=self.bucket)

    def bucket(self, symbol):
        return _gnu_hash(symbol.name) % 3 if symbol.section else -1

    def string(self, text):
        self.strings += text.encode() + b"\0"
        return len(self.strings) - len(text.encode()) - 1

    def table(self, tag, content):
        address = len(self.body)
        self.body += content + bytes(-len(content) % 16)
        if tag:
            self.dynamic.append((tag, address))
        return address

    def write(self):
        library = self.library
        named = [(1, name) for name in library.needs]
        named += [(14, library.soname), (15, library.rpath), (29, library.runpath)]
        named += [(0x7FFFFFFF, name) for name in library.filters]
        named += [(0x7FFFFFFD, name) for name in library.auxiliaries]
        self.dynamic += [(tag, self.string(text)) for tag, text in named if text is not None]
        self.dynamic += [(0x6FFFFFFB, library.flags)] * bool(library.flags)
        self.dynamic += [(16, 0)] * library.symbolic
        self.write_symbols()
        if "gnu" in library.hashes:
            self.write_gnu_hash()
        if "sysv" in library.hashes:
            self.write_sysv_hash()
        self.write_versions()
        self.write_relocations()
        self.table(5, self.strings)
        self.dynamic += [(10, len(self.strings)), (0, 0)]
        entries = b"".join(struct.pack(f"<2{self.word}", *entry) for entry in self.dynamic)
        self.write_headers(self.table(None, entries), len(entries))
        return bytes(self.body)

    def write_symbols(self):
        rows = [bytes(8 + 2 * self.size)]
        for s in self.symbols:
            name, rest = self.string(s.name), (s.binding << 4 | s.type, s.visibility, s.section)
            if self.size == 8:
                rows.append(struct.pack("<IBBHQQ", name, *rest, s.value, 0))
            else:
                rows.append(struct.pack("<IIIBBH", name, s.value, 0, *rest))
        self.table(6, b"".join(rows))
        self.dynamic.append((11, len(rows[0])))

    def write_gnu_hash(self):
        first = 1 + sum(not symbol.section for symbol in self.symbols)
        bloom, buckets, chains, bits = 0, [0, 0, 0], [], 8 * self.size
        for bucket, group in groupby(self.symbols[first - 1 :], self.bucket):
            buckets[bucket] = first + len(chains)
            for value in (_gnu_hash(symbol.name) for symbol in group):
                bloom |= 1 << value % bits | 1 << (value >> 6) % bits
                chains.append(value & ~1)
            chains[-1] |= 1
        layout = f"<4I{self.word}{3 + len(chains)}I"
        self.table(0x6FFFFEF5, struct.pack(layout, 3, first, 1, 6, bloom, *buckets, *chains))

    def write_sysv_hash(self):
        buckets, chains = [0, 0, 0], [0]
        for index, symbol in enumerate(self.symbols, 1):
            bucket = _elf_hash(symbol.name) % 3
            chains.append(buckets[bucket])
            buckets[bucket] = index
        self.table(4, struct.pack(f"<{5 + len(chains)}I", 3, len(chains), *buckets, *chains))

    def write_versions(self):
        library, named = self.library, [symbol.version for symbol in self.symbols]
        own = [*dict.fromkeys(library.versions + [v for v in named if isinstance(v, str)])]
        needs = sorted(
            dict.fromkeys(library.requires + [v for v in named if isinstance(v, Need)]),
            key=lambda need: need.file,
        )
        if not own and not needs:
            return
        index = {version: number for number, version in enumerate([None, *own, *needs], 1)}
        indexes = [index[s.version] | 0x8000 * (not s.default) for s in self.symbols]
        self.table(0x6FFFFFF0, struct.pack(f"<{len(indexes) + 1}H", 0, *indexes))
        if own:
            rows = b""
            for number, name in enumerate([library.soname or "base", *own], 1):
                head = (1, number == 1, number, 1, _elf_hash(name), 20, 28 * (number <= len(own)))
                rows += struct.pack("<4H5I", *head, self.string(name), 0)
            self.table(0x6FFFFFFC, rows)
            self.dynamic.append((0x6FFFFFFD, len(own) + 1))
        if needs:
            self.write_needs(needs, index)

    def write_needs(self, needs, index):
        rows, files = b"", [list(group) for _, group in groupby(needs, lambda need: need.file)]
        for group in files:
            step = 16 * (1 + len(group)) * (group is not files[-1])
            rows += struct.pack("<HHIII", 1, len(group), self.string(group[0].file), 16, step)
            for need in group:
                value = _elf_hash(need.version) if need.hash is None else need.hash
                other, step = index[need] | 0x8000 * need.hidden, 16 * (need is not group[-1])
                name = self.string(need.version)
                rows += struct.pack("<IHHII", value, 2 * need.weak, other, name, step)
        self.table(0x6FFFFFFE, rows)
        self.dynamic.append((0x6FFFFFFF, len(files)))

    def write_relocations(self):
        slots = self.table(3, bytes(32 + 16 * len(self.uses))) + 32
        data, plt = b"", b""
        for number, (symbol, kind) in enumerate(self.uses):
            index, code = (
                self.symbols.index(symbol) + 1 if symbol else 0,
                self.numbers.get(kind, kind),
            )
            if self.size == 8:
                row = struct.pack("<QIIq", slots + 16 * number, code, index, 0)
            else:
                row = struct.pack("<II", slots + 16 * number, index << 8 | code)
            if kind in ("call", "descriptor"):
                plt += row
            else:
                data += row
        tag, row_size = (7, 24) if self.size == 8 else (17, 8)
        start = self.table(None, data + plt)  # old loaders take it that one follows the other
        if data:
            self.dynamic += [(tag, start), (tag + 1, len(data)), (tag + 2, row_size)]
        if plt:
            self.dynamic += [(23, start + len(data)), (2, len(plt)), (20, tag)]

    def write_headers(self, dynamic, dynamic_size):
        library, end = self.library, len(self.body)
        segments = [(1, 6, 0, end, end, 0x1000), (2, 6, dynamic, dynamic_size, dynamic_size, 8)]
        if library.tls:
            segments.append((7, 4, _TABLES, 0, library.tls, library.tls_alignment))
        if library.stack is not None:
            segments.append((0x6474E551, library.stack, 0, 0, 0, 16))
        own, entry = (64, 56) if self.size == 8 else (52, 32)
        head = b"\x7fELF" + bytes([self.size // 4, 1, 1]) + bytes(9)
        fields = (3, self.machine, 1, 0, own, 0, 0, own, entry, len(segments), 0, 0, 0)
        head += struct.pack(f"<HHI3{self.word}I6H", *fields)
        for kind, flags, at, *sizes, alignment in segments:
            if self.size == 8:
                head += struct.pack("<II6Q", kind, flags, at, at, at, *sizes, alignment)
            else:
                head += struct.pack("<8I", kind, at, at, at, *sizes, flags, alignment)
        self.body[: len(head)] = head
