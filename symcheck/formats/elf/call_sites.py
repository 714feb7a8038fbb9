"""The addresses at which x86-64 code uses an imported symbol.

Position-independent code reaches an import through its slot in the global offset table, either
directly or by way of a PLT stub. Both take a 32-bit displacement, so no disassembler is needed.
"""

import re
import struct
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.symbols import decode

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import Section

# call or jmp; the same through a slot; a 64-bit add, cmp, mov or lea, or a movq, relative to %rip.
_RELATIVE = re.compile(
    rb"(?=([\xe8\xe9]|\xff[\x15\x25]|(?:[\x48\x4c][\x03\x39\x3b\x8b\x8d]|\x0f[\x16\x7e])"
    rb"[\x05\x0d\x15\x1d\x25\x2d\x35\x3d])(....))",
    re.DOTALL,
)
_STUB_SIZES = {".plt": 16, ".plt.sec": 16, ".plt.got": 8}
_SLOT_RELOCATIONS = frozenset((6, 7, 16, 18))  # GLOB_DAT, JUMP_SLOT, DTPMOD64, TPOFF64


def call_sites(file: "ELFFile", names: frozenset[str]) -> dict[int, str]:
    """Map each address that uses one of the imports to its name. Empty except on x86-64."""
    if file["e_machine"] != "EM_X86_64" or file.elfclass != 64:
        return {}
    sections = {section.name: section for section in file.iter_sections()}
    if not sections.keys() >= {".dynsym", ".dynstr", ".text"}:
        return {}
    targets = dict(_got_slots(sections, names))
    for section, size in _STUB_SIZES.items():
        if section in sections:
            stubs = _references_to(sections[section], targets)
            targets |= {address - address % size: name for address, name in stubs}
    return dict(_references_to(sections[".text"], targets)) if targets else {}


def _got_slots(
    sections: Mapping[str, "Section"], names: frozenset[str]
) -> Iterator[tuple[int, str]]:
    strings, imports = sections[".dynstr"].data(), {}
    symbols = struct.iter_unpack("<I2xH16x", sections[".dynsym"].data())
    for index, (offset, section) in enumerate(symbols):
        if section == elf.SHN_UNDEF:
            name = decode(strings[offset : strings.find(b"\0", offset)])
            if name in names:
                imports[index] = name
    for table in sections.keys() & {".rela.dyn", ".rela.plt"}:
        for address, kind, index in struct.iter_unpack("<QII8x", sections[table].data()):
            if index in imports and kind in _SLOT_RELOCATIONS:
                yield address, imports[index]


def _references_to(section: "Section", targets: Mapping[int, str]) -> Iterator[tuple[int, str]]:
    base = section["sh_addr"]
    for match in _RELATIVE.finditer(section.data()):
        target = base + match.end(2) + int.from_bytes(match[2], "little", signed=True)
        if target in targets:
            yield base + match.start(), targets[target]
