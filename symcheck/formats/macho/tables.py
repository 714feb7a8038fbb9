"""Reads the imports and exports of a Mach-O file, and touches none of the rest."""

import struct
from collections.abc import Iterator
from itertools import chain

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.limits import MAX_EXPORT_TEXT, MAX_LINK_TABLE
from symcheck.formats.listed import Reference, Tables, bounded_exports, bounded_imports
from symcheck.formats.macho.header import MachHeader, Span
from symcheck.formats.macho.symbols import plain_name, reference

_SET_ORDINAL, _SET_LONG_ORDINAL, _SET_SPECIAL, _SET_SYMBOL = 0x10, 0x20, 0x30, 0x40
_FIRST_BIND, _THREADED = 0x90, 0xD0
_OPERANDS = {0x60: 1, 0x70: 1, 0x80: 1, 0xA0: 1, 0xC0: 2}  # of the other opcodes that have any
_REEXPORTED = 0x8
# By imports_format: the layout, the bits of the ordinal, and where the name's offset starts.
_CHAINED = {1: ("<I", 8, 9), 2: ("<I4x", 8, 9), 3: ("<Q8x", 16, 32)}


def read_tables(header: MachHeader) -> Tables:
    libraries = [dylib.name for dylib in header.dylibs]
    try:
        imports = [_imports_from_opcodes(_table(header, span), libraries) for span in header.binds]
        if header.fixups:
            imports.append(_imports_from_fixups(_table(header, header.fixups), libraries))
        exports = _exports_from_trie(_table(header, header.trie or (0, 0)), libraries)
        return Tables(bounded_imports(chain(*imports)), bounded_exports(exports))
    except (LookupError, ValueError, struct.error):
        raise DamagedError("its imports or exports cannot be read") from None


def _table(header: MachHeader, span: Span) -> bytes:
    if span[1] > MAX_LINK_TABLE:
        raise LimitError.past(MAX_LINK_TABLE, "bytes in a table")
    if len(content := header.content(span)) < span[1]:
        raise DamagedError("one of its tables lies outside the file")
    return content


def _read_leb128(content: bytes, place: int) -> tuple[int, int]:
    """Return an LEB128 number, and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        byte, place = content[place], place + 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, place
    raise ValueError


def _imports_from_opcodes(opcodes: bytes, libraries: list[str]) -> Iterator[Reference]:
    place, ordinal, name, weak, is_new = 0, 0, b"", 0, False
    while place < len(opcodes):
        opcode, operand = opcodes[place] & 0xF0, opcodes[place] & 0xF
        place += 1
        if opcode == _SET_SYMBOL:
            end = opcodes.index(b"\0", place)
            name, weak, place = opcodes[place:end], operand & 1, end + 1
        elif opcode == _SET_LONG_ORDINAL:
            ordinal, place = _read_leb128(opcodes, place)
        elif opcode in (_SET_ORDINAL, _SET_SPECIAL):
            ordinal = operand - 16 if opcode == _SET_SPECIAL and operand else operand
        for _ in range(not operand if opcode == _THREADED else _OPERANDS.get(opcode, 0)):
            place = _read_leb128(opcodes, place)[1]
        is_new = is_new or _SET_ORDINAL <= opcode <= _SET_SYMBOL
        if is_new and name and _FIRST_BIND <= opcode < _THREADED:
            is_new = False
            yield reference(libraries, ordinal, name, weak)


def _imports_from_fixups(fixups: bytes, libraries: list[str]) -> Iterator[Reference]:
    start, names, number, kind = struct.unpack_from("<8x4I", fixups)
    layout, bits, shift = _CHAINED[kind]
    for index in range(number):
        (entry,) = struct.unpack_from(layout, fixups, start + index * struct.calcsize(layout))
        ordinal, place = entry % (1 << bits), names + (entry >> shift)
        ordinal -= 1 << bits if ordinal > (1 << bits) - 16 else 0
        name = fixups[place : fixups.index(b"\0", place)]
        yield reference(libraries, ordinal, name, entry >> bits & 1)


def _exports_from_trie(trie: bytes, libraries: list[str]) -> Iterator[tuple[str, Reference | None]]:
    pending, nodes, text = [(0, b"")] if trie else [], 0, 0
    while pending:
        place, name = pending.pop()
        nodes, text = nodes + 1, text + len(name)
        if nodes > len(trie) // 2 or text > 2 * MAX_EXPORT_TEXT:
            raise DamagedError("its export trie has a loop, or is far too deep")
        size, place = _read_leb128(trie, place)
        if size:
            flags, after = _read_leb128(trie, place)
            target = None
            if flags & _REEXPORTED:
                ordinal, after = _read_leb128(trie, after)
                target = reference(libraries, ordinal, trie[after : trie.index(0, after)] or name)
            yield plain_name(name), target
        place += size + 1
        for _ in range(trie[place - 1]):
            end = trie.index(0, place)
            child, after = _read_leb128(trie, end + 1)
            pending.append((child, name + trie[place:end]))
            place = after
