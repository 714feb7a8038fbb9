"""Finds a constant that x86-64 code passes to a function right after a string."""

import re
from collections.abc import Collection, Iterator

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.sections import code_of, constants_of

# `lea rsi` and `mov edx`, which are the second and third arguments; `lea rdx` and `mov ecx`.
_REGISTERS = ((rb"\x35", rb"\xba"), (rb"\x15", rb"\xb9"))
# Moves between registers, and the loads of other arguments. No call or jump may lie between.
_BETWEEN = rb"(?:[\x48\x4c]?[\x89\x31][\xc0-\xff]|\x48\x8d[\x35\x3d]....|\x41[\xb8\xb9]....){0,3}"
_REACH = 28


def numbers_after(header: ElfHeader, start: bytes, among: Collection[int]) -> Iterator[int]:
    """Yield those numbers, each below 256, that follow a string whose start fits the pattern."""
    base, data = constants_of(header) if among and header.machine == elf.EM_X86_64 else (0, b"")
    strings = {base + found.start() for found in re.finditer(start, data)}
    if not strings:
        return
    base, code = code_of(header)
    for register, move in _REGISTERS:
        load = rb"\x48\x8d%b(....)" % register
        before, after = (re.compile(p, re.S) for p in (load + _BETWEEN + rb"\Z", _BETWEEN + load))
        # The number is far rarer than an address, so the search starts from it.
        for number in re.finditer(rb"%b([%b])\0\0\0" % (move, re.escape(bytes(among))), code):
            earlier = before.search(code, max(0, number.start() - _REACH), number.start())
            for found in filter(None, (earlier, after.match(code, number.end()))):
                if base + found.end(1) + int.from_bytes(found[1], "little", signed=True) in strings:
                    yield number[1][0]
