"""Reads a Mach-O slice's imports and exports with LIEF. It runs in the sandbox."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symcheck.errors import DamagedError
from symcheck.formats.listed import Reference, Tables, bounded_exports, bounded_imports
from symcheck.formats.macho.header import Span
from symcheck.formats.macho.symbols import plain_name, reference

if TYPE_CHECKING:
    from lief import MachO

_EXTERNAL, _KIND, _DEBUGGING, _WEAK_REFERENCE = 0x1, 0xE, 0xE0, 0x40
_ORDINALS = {0: -2, 0xFE: -2, 0xFF: -1}  # of the symbol table; a flat file has 0 throughout


def parse_tables(path: str, span: Span, libraries: list[str]) -> Tables:
    import lief

    lief.logging.disable()
    with open(path, "rb") as file:
        file.seek(span[0])
        wanted = lief.MachO.ParserConfig()
        wanted.parse_dyld_rebases = False
        whole = lief.MachO.parse(file.read(span[1]), wanted)
    binary = whole.at(0) if whole else None
    if binary is None:
        raise DamagedError("its imports or exports cannot be read")
    imports, exports = _imports(binary, libraries), _exports(binary)
    return Tables(bounded_imports(imports), bounded_exports(exports))


def _imports(binary: "MachO.Binary", libraries: list[str]) -> Iterator[Reference]:
    if table := binary.dyld_chained_fixups or binary.dyld_info:
        found: dict[tuple[int, str | bytes, bool], None] = {}
        for bind in table.bindings:
            kind = getattr(bind, "binding_class", None)
            if bind.symbol and not (kind and kind.name == "WEAK"):  # those never fail
                found[bind.library_ordinal, bind.symbol.name, bind.weak_import] = None
        yield from (reference(libraries, *entry) for entry in found)
        return
    for symbol in binary.symbols:  # as before macOS 10.6
        if symbol.raw_type == _EXTERNAL and not symbol.value:
            ordinal, weak = symbol.description >> 8, symbol.description & _WEAK_REFERENCE
            yield reference(libraries, _ORDINALS.get(ordinal, ordinal), symbol.name, weak)


def _exports(binary: "MachO.Binary") -> Iterator[tuple[str, Reference | None]]:
    if table := binary.dyld_exports_trie or binary.dyld_info:
        for entry in table.exports:
            if (symbol := entry.symbol) is not None:
                home, other = entry.alias_library, plain_name((entry.alias or symbol).name)
                target = Reference(other, home.name) if home else None
                yield plain_name(symbol.name), target
        return
    for symbol in binary.symbols:
        kind = symbol.raw_type
        if kind & _EXTERNAL and kind & _KIND and not kind & _DEBUGGING:
            yield plain_name(symbol.name), None
