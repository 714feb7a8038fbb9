"""Chooses between the two ELF readers."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.addressed_file import AddressedFile
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.image import ElfImage
from symcheck.formats.elf.index import read_indexed
from symcheck.formats.limits import MAX_LIBRARY_NAME, MAX_SEGMENTS
from symcheck.formats.open_file import OpenFile

if TYPE_CHECKING:
    from symcheck.host.sandbox import Sandbox


def read_elf(
    header: ElfHeader,
    opener: Callable[[ElfHeader], OpenFile],
    sandbox: Callable[[], "Sandbox"],
    *,
    always_lief: bool,
) -> ElfImage:
    dynamic = header.of_type(elf.PT_DYNAMIC)
    if not dynamic:
        raise DamagedError("it has no dynamic section")
    if len(header.segments or ()) > MAX_SEGMENTS:
        raise LimitError.past(MAX_SEGMENTS, "segments")
    file = AddressedFile(header, opener)
    if header.bits == 64 and header.little_endian and not always_lief:
        return _with_short_names(read_indexed(header, file))
    from symcheck.formats.elf.listed_symbols import read_with_lief

    # LIEF goes by the segment's offset and the loader by its address, so that is checked here.
    file.span(dynamic[-1].address, "dynamic section")
    return _with_short_names(read_with_lief(header, file, sandbox()))


def _with_short_names(image: ElfImage) -> ElfImage:
    names = [text for tag, text in image.strings if tag not in (elf.DT_RPATH, elf.DT_RUNPATH)]
    names += [version.name for version in image.versions.values()]
    if max(map(len, names), default=0) > MAX_LIBRARY_NAME:
        raise LimitError.past(MAX_LIBRARY_NAME, "characters in the name of a library or version")
    return image
