"""A binary as it would be after a rebuild."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.symbols import Image, Imports, Reference


def with_needed(image: Image, names: Iterable[str], instead_of: str = "") -> Image:
    kept = (entry for entry in image.strings if entry != (elf.DT_NEEDED, instead_of))
    return with_strings(image, (*kept, *((elf.DT_NEEDED, name) for name in names)))


def with_search_folder(image: Image, folder: str) -> Image:
    """The folder comes first in whichever list the file has; in a new RUNPATH if it has none."""
    tag = elf.DT_RPATH if image.rpath and image.runpath is None else elf.DT_RUNPATH
    paths = ":".join(filter(None, (folder, image.search_path)))
    others = (entry for entry in image.strings if entry[0] != tag)
    return with_strings(image, (*others, (tag, paths)))


def with_renamed(image: Image, names: Mapping[str, str]) -> Image:
    copy = replace(image)
    for kind, imports in _read_imports(image).items():
        references = (
            Reference.to(names[r.name]) if r.name in names else r for r in imports.references
        )
        vars(copy)[kind] = imports._replace(references=tuple(references))
    return copy


def with_strings(image: Image, strings: tuple[tuple[int, str], ...]) -> Image:
    """With other libraries or search paths. Its imports are not read again."""
    copy = replace(image, strings=strings)
    vars(copy).update(_read_imports(image))
    return copy


def _read_imports(image: Image) -> dict[str, Imports]:
    """These are cached properties, and whichever the target's loader uses has been read by now."""
    return {kind: vars(image)[kind] for kind in vars(image).keys() & {"imports", "musl_imports"}}
