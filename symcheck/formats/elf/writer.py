"""Writes a copy of a library with other needs, another search path or a cleared stack flag."""

import shutil
import struct
from collections.abc import Sequence

from symcheck.errors import DamagedError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.addressed_file import AddressedFile
from symcheck.formats.elf.header import ElfHeader, read_elf_header
from symcheck.formats.elf.sections import sectionless_segments
from symcheck.formats.elf.symbols import decode
from symcheck.formats.header import read_start
from symcheck.host import disk
from symcheck.host.patchelf import patchelf

Strings = Sequence[tuple[int, str]]  # the dynamic entries that hold a string

_SEGMENT_ORDER = {elf.PT_PHDR: 0, elf.PT_INTERP: 1, elf.PT_LOAD: 2}  # the others follow


def write_copy(path: str, output: str, old: Strings, new: Strings, clears_stack: bool) -> None:
    """Copy the file at `path`, whose entries are `old`, and give the copy the entries `new`."""
    shutil.copyfile(path, output)
    if clears_stack:
        patchelf(output, "--clear-execstack")
    if _search_path(new) != _search_path(old):
        _set_search_path(output, *_search_path(new))
    if _needed(new) != _needed(old):
        _set_needed(output, _needed(old), _needed(new))
    _tidy_segments(output)


def _needed(strings: Strings) -> list[str]:
    return [text for tag, text in strings if tag == elf.DT_NEEDED]


def _search_path(strings: Strings) -> tuple[int, str]:
    """Return the tag and the text of the list that the loader uses."""
    texts = dict(strings)
    tag = elf.DT_RUNPATH if elf.DT_RUNPATH in texts else elf.DT_RPATH
    return tag, texts.get(tag, "")


def _set_search_path(path: str, tag: int, text: str) -> None:
    # Otherwise patchelf overwrites the old text, whose end may also be the name of a symbol.
    patchelf(path, "--remove-rpath")
    if text.startswith("@"):  # patchelf would read the value from the file of that name
        raise DamagedError(f"patchelf cannot write the search path `{text}`")
    if text:
        patchelf(path, *(["--force-rpath"] if tag == elf.DT_RPATH else []), "--set-rpath", text)


def _set_needed(path: str, old: list[str], new: list[str]) -> None:
    """Replace and add DT_NEEDED entries. `new` has the replacements, then the additions."""
    options = []
    for before, after in zip(old, new, strict=False):
        options += ["--replace-needed", before, after] if before != after else []
    for name in new[len(old) :]:
        if name.startswith("@"):
            raise DamagedError(f"patchelf cannot write the name `{name}`")
        options += ["--add-needed", name]
    patchelf(path, *options)
    _order_needed(path, new)


def _order_needed(path: str, names: list[str]) -> None:
    """Sort the DT_NEEDED entries as in `names`.

    patchelf puts an added library first, where its symbols would hide those of the others.
    """
    header = _header_of(path)
    file, dynamic = AddressedFile(header, ElfHeader.open), header.of_type(elf.PT_DYNAMIC)[-1]
    order = "<" if header.little_endian else ">"
    layout = struct.Struct(order + ("qQ" if header.bits == 64 else "iI"))
    start, end = file.span(dynamic.address, "dynamic section")
    entries = {}
    for offset in range(start, end, layout.size):
        entries[offset] = file.unpack(layout, offset, "dynamic section")
        if not entries[offset][0]:
            break
    strings, _ = file.span(dict(entries.values()).get(elf.DT_STRTAB, 0), "string table")
    slots = {offset: value for offset, (tag, value) in entries.items() if tag == elf.DT_NEEDED}
    texts = {value: decode(file.string(strings + value)) for value in slots.values()}
    if set(texts.values()) != set(names):
        raise DamagedError("patchelf did not give it the libraries that it should have")
    ordered = sorted(slots.values(), key=lambda value: names.index(texts[value]))
    with open(path, "r+b") as copy:
        for offset, value in zip(slots, ordered, strict=True):
            copy.seek(offset)
            copy.write(layout.pack(elf.DT_NEEDED, value))


def _tidy_segments(path: str) -> None:
    """Rewrite the program headers so that `strip` and `llvm-strip` can lay the file out again.

    patchelf moves the tables to a new segment at each edit, auditwheel's included, and leaves the
    last one empty. It may also list a note before the segment that holds it. After either, those
    tools write a misaligned segment, which the loader refuses.
    """
    header = _header_of(path)
    segments, start, size = header.segments or (), header.table_offset, header.entry_size
    unused = {
        load
        for load in sectionless_segments(header)
        if load.flags & (elf.PF_W | elf.PF_X) == elf.PF_W
        and load.file_size == load.memory_size
        and not 0 <= start - load.offset < load.file_size
    }
    kept = [number for number, segment in enumerate(segments) if segment not in unused]
    kept.sort(key=lambda number: _SEGMENT_ORDER.get(segments[number].type, len(_SEGMENT_ORDER)))
    table = b"".join(header.read(start + number * size, size) for number in kept)
    with open(path, "r+b") as copy:
        copy.seek(start)
        copy.write(table.ljust(len(segments) * size, b"\0"))  # PT_NULL entries fill the rest


def _header_of(path: str) -> ElfHeader:
    return read_elf_header(read_start(path, disk.stamp(path)))
