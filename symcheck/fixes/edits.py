"""A binary as it would be after a rebuild."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from symcheck.binary import Binary, Reference, elf
from symcheck.binary.model import Imports


def with_needed(binary: Binary, names: Iterable[str], instead_of: str = "") -> Binary:
    kept = (entry for entry in binary.strings if entry != (elf.DT_NEEDED, instead_of))
    return with_strings(binary, (*kept, *((elf.DT_NEEDED, name) for name in names)))


def with_search_folder(binary: Binary, folder: str) -> Binary:
    """The folder comes first in whichever list the file has; in a new RUNPATH if it has none."""
    tag = elf.DT_RPATH if binary.rpath and binary.runpath is None else elf.DT_RUNPATH
    paths = ":".join(filter(None, (folder, binary.search_path)))
    others = (entry for entry in binary.strings if entry[0] != tag)
    return with_strings(binary, (*others, (tag, paths)))


def with_renamed(binary: Binary, names: Mapping[str, str]) -> Binary:
    copy = replace(binary)
    for kind, imports in _read_imports(binary).items():
        references = (
            Reference.to(names[r.name]) if r.name in names else r for r in imports.references
        )
        vars(copy)[kind] = imports._replace(references=tuple(references))
    return copy


def with_strings(binary: Binary, strings: tuple[tuple[int, str], ...]) -> Binary:
    """With other libraries or search paths. Its imports are not read again."""
    copy = replace(binary, strings=strings)
    vars(copy).update(_read_imports(binary))
    return copy


def _read_imports(binary: Binary) -> dict[str, Imports]:
    """These are cached properties, and whichever the target's loader uses has been read by now."""
    return {kind: vars(binary)[kind] for kind in vars(binary).keys() & {"imports", "musl_imports"}}
