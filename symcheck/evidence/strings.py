"""Text in a file's read-only data."""

import re
from itertools import islice

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.limits import MAX_SEARCHED
from symcheck.formats.elf.sections import Section, read_sections, scan
from symcheck.formats.elf.symbols import Image, decode

_MAX_MATCHES, _MAX_LENGTH = 1000, 255


def strings_matching(image: Image, pattern: bytes) -> set[str]:
    """The pattern should start with plain text, which is what makes the search fast."""
    header = image.header
    sections = read_sections(header)
    if sections:
        places = [sections[".rodata"]] if ".rodata" in sections else []
    else:
        loads = [load for load in header.of_type(elf.PT_LOAD) if not load.flags & elf.PF_W]
        places = [Section(load.offset, load.file_size) for load in loads]
    compiled, room = re.compile(pattern), MAX_SEARCHED
    found: set[bytes] = set()
    for offset, size in places:
        found.update(islice(scan(header, Section(offset, min(size, room)), compiled), _MAX_MATCHES))
        room -= min(size, room)
    return {decode(text) for text in sorted(found)[:_MAX_MATCHES] if len(text) <= _MAX_LENGTH}


def imports_any(image: Image, *names: str) -> bool:
    return any(f"\0{name}\0" in image.import_list for name in names)
