"""Text in a file's read-only data."""

import re

from symcheck.binary import Binary, elf
from symcheck.binary.model import decode
from symcheck.binary.sections import Section, read_sections, scan


def strings_matching(binary: Binary, pattern: bytes) -> set[str]:
    """The pattern should start with plain text, which is what makes the search fast."""
    header = binary.header
    sections = read_sections(header)
    if sections:
        places = [sections[".rodata"]] if ".rodata" in sections else []
    else:
        loads = [load for load in header.of_type(elf.PT_LOAD) if not load.flags & elf.PF_W]
        places = [Section(load.offset, load.file_size) for load in loads]
    compiled = re.compile(pattern)
    return {decode(found) for place in places for found in scan(header, place, compiled)}


def imports_any(binary: Binary, *names: str) -> bool:
    return any(reference.name in names for reference in binary.references)
