"""Reads a PE file's imports and exports with LIEF. It runs in the sandbox."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symcheck.errors import DamagedError
from symcheck.formats.listed import Reference, Tables, bounded_exports, bounded_imports, text_of
from symcheck.formats.pe.tables import forwarded_to, library_name

if TYPE_CHECKING:
    from lief import PE


def parse_tables(path: str, has_imports: bool, has_exports: bool) -> Tables:
    import lief

    lief.logging.disable()
    wanted = lief.PE.ParserConfig()
    wanted.parse_reloc = wanted.parse_rsrc = wanted.parse_signature = False
    binary = lief.PE.parse(path, wanted)
    # LIEF takes a table that it cannot read for none.
    if binary is None or (has_imports and not binary.imports) or has_exports > binary.has_exports:
        raise DamagedError("its imports or exports cannot be read")
    return Tables(bounded_imports(_imports(binary)), bounded_exports(_exports(binary)))


def _imports(binary: "PE.Binary") -> Iterator[Reference]:
    for weak, libraries in ((False, binary.imports), (True, binary.delay_imports)):
        for library in libraries:
            for entry in library.entries:
                name = f"#{entry.ordinal}" if entry.is_ordinal else text_of(entry.name)
                yield Reference(name, library_name(text_of(library.name)), weak)


def _exports(binary: "PE.Binary") -> Iterator[tuple[str, Reference | None]]:
    table = binary.get_export()
    for entry in table.entries if table else ():
        way = entry.forward_information
        target = forwarded_to(f"{way.library}.{way.function}") if entry.is_forwarded else None
        if entry.name:
            yield text_of(entry.name), target
        yield f"#{entry.ordinal}", target
