"""A binary as it would be after a rebuild."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from symcheck.binary import Binary, Reference, elf
from symcheck.binary.model import Imports


def with_needed(binary: Binary, names: Iterable[str]) -> Binary:
    added = ((elf.DT_NEEDED, name) for name in names)
    return _copy(binary, (*binary.strings, *added), binary.imports)


def with_search_folder(binary: Binary, folder: str) -> Binary:
    """The folder comes first in whichever list the file has; in a new RUNPATH if it has none."""
    tag = elf.DT_RPATH if binary.rpath and binary.runpath is None else elf.DT_RUNPATH
    paths = ":".join(filter(None, (folder, binary.runpath or binary.rpath)))
    others = (entry for entry in binary.strings if entry[0] != tag)
    return _copy(binary, (*others, (tag, paths)), binary.imports)


def with_renamed(binary: Binary, names: Mapping[str, str]) -> Binary:
    references = tuple(
        Reference.to(names[reference.name]) if reference.name in names else reference
        for reference in binary.references
    )
    return _copy(binary, binary.strings, binary.imports._replace(references=references))


def _copy(binary: Binary, strings: tuple[tuple[int, str], ...], imports: Imports) -> Binary:
    copy = replace(binary, strings=strings)
    copy.__dict__["imports"] = imports  # where cached_property keeps it
    return copy
