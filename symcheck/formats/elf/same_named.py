"""The functions of one file that another file exports too."""

from collections.abc import Mapping
from typing import NamedTuple

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.matching import answers, version_of
from symcheck.formats.elf.symbols import Reference, Symbol, SymbolTable
from symcheck.formats.image import SharedFunction, Version

_COMPARED = 256  # bytes at the start of a function
# On x86, the byte before a 32-bit distance: call, jmp, and each operand that is relative to rip.
_BEFORE_DISTANCE = frozenset((0xE8, 0xE9, *range(0x05, 0x40, 8)))


class Definer(NamedTuple):
    header: ElfHeader
    symbols: SymbolTable
    versions: Mapping[int, Version]
    is_symbolic: bool


def same_named(ours: Definer, theirs: Definer) -> list[SharedFunction]:
    indexes = ours.symbols.likely_in(theirs.symbols)
    if not indexes:
        return []
    own = {
        Reference.to(symbol.name)._replace(call_only=True): (index, symbol)
        for index, symbol in zip(indexes, ours.symbols.entries(indexes), strict=True)
        if symbol.binding == elf.STB_GLOBAL and symbol.type == elf.STT_FUNC and symbol.is_export
        if version_of(ours.versions, symbol) is None
    }
    pairs = [
        (reference, *own[reference], named[0])
        for reference, named in theirs.symbols.lookup_all(own)
        if named and answers(theirs.versions, reference, named)
    ]
    open_to_others = {index for _, index, symbol, _ in pairs if not symbol.visibility}
    relocated: set[int] = set()
    if open_to_others and not ours.is_symbolic:
        for table in ours.symbols.relocations():
            relocated |= open_to_others.intersection(table.symbols)
    return [
        SharedFunction(
            reference,
            index in relocated,
            other.binding != elf.STB_GLOBAL,
            _is_same_code(ours.header, symbol, theirs.header, other),
        )
        for reference, index, symbol, other in pairs
    ]


def _is_same_code(header: ElfHeader, symbol: Symbol, other: ElfHeader, twin: Symbol) -> bool:
    """Whether two functions are the same code, apart from relative addresses."""
    if (symbol.size, symbol.type) != (twin.size, twin.type):
        return False
    if header.machine != elf.EM_X86_64:  # elsewhere they are spread over an instruction's bits
        return True
    first, second = _function_start_bytes(header, symbol), _function_start_bytes(other, twin)
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return all(_BEFORE_DISTANCE.intersection(first[max(at - 4, 0) : at]) for at in differences)


def _function_start_bytes(header: ElfHeader, symbol: Symbol) -> bytes:
    for load in header.of_type(elf.PT_LOAD):
        if 0 <= (offset := symbol.value - load.address) < load.file_size:
            return header.read(load.offset + offset, min(symbol.size, _COMPARED))
    return b""
