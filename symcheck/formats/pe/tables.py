"""Reads the imports and exports of a PE file, and touches none of the rest."""

import struct
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import count

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.limits import MAX_DYNAMIC_ENTRIES, MAX_EXPORTS
from symcheck.formats.listed import Reference, Tables, bounded_exports, bounded_imports, text_of
from symcheck.formats.pe.header import DELAYED_IMPORTS, EXPORTS, IMPORTS, PeHeader

_BLOCK, _BLOCKS_KEPT = 1 << 16, 16
_EXPORT_DIRECTORY = struct.Struct("<16x6I")


def library_name(text: str) -> str:
    """Normalise a DLL's name as the loader does: in lower case, and with an extension."""
    return text.lower() if "." in text else f"{text.lower()}.dll"


def forwarded_to(text: str) -> Reference:
    """Parse a forwarder, `library.function` or `library.#ordinal`."""
    library, _, name = text.rpartition(".")
    return Reference(name, library_name(library))


def read_tables(header: PeHeader) -> Tables:
    memory = _Memory(header)
    return Tables(bounded_imports(_imports(memory)), bounded_exports(_exports(memory)))


class _Memory:
    def __init__(self, header: PeHeader) -> None:
        self.header = header
        self._starts = sorted((section.address for section in header.sections), reverse=True)
        # Two blocks at a time, so that nothing that starts in the first is cut in two.
        self._block = lru_cache(_BLOCKS_KEPT)(partial(header.at, size=2 * _BLOCK))

    def numbers(self, layout: str, address: int) -> tuple[int, ...]:
        try:
            return struct.unpack_from(layout, *self._place(address))
        except struct.error:
            raise DamagedError("one of its tables lies outside the file") from None

    def array(self, code: str, address: int, length: int) -> tuple[int, ...]:
        layout = struct.Struct(f"<{length}{code}")
        if len(content := self.header.at(address, layout.size)) < layout.size:
            raise DamagedError("its export table lies outside the file")
        return layout.unpack(content)

    def text(self, address: int) -> str:
        block, start = self._place(address)
        if (end := block.find(b"\0", start)) < 0:
            raise DamagedError("a name in its tables has no end")
        return text_of(block[start:end])

    def _place(self, address: int) -> tuple[bytes, int]:
        section = next((start for start in self._starts if start <= address), 0)
        inside = (address - section) % _BLOCK
        return self._block(address - inside), inside


def _imports(memory: _Memory) -> Iterator[Reference]:
    for names, _, _, library, addresses in _descriptors(memory, IMPORTS, 5, name_at=3):
        yield from _thunks(memory, names or addresses, library, weak=False)
    for fields in _descriptors(memory, DELAYED_IMPORTS, 8, name_at=1):
        if fields[0] & 1:  # or it is of Visual C++ 6, and has no relative addresses
            yield from _thunks(memory, fields[4], fields[1], weak=True)


def _descriptors(
    memory: _Memory, directory: int, words: int, name_at: int
) -> Iterator[tuple[int, ...]]:
    if not (start := memory.header.directory(directory)[0]):
        return
    for number in range(MAX_DYNAMIC_ENTRIES):
        fields = memory.numbers(f"<{words}I", start + 4 * words * number)
        if not fields[name_at]:
            return
        yield fields
    raise LimitError.past(MAX_DYNAMIC_ENTRIES, "libraries")


def _thunks(memory: _Memory, start: int, name: int, *, weak: bool) -> Iterator[Reference]:
    library, bits = library_name(memory.text(name)), memory.header.bits
    for address in count(start, bits // 8):
        (thunk,) = memory.numbers("<Q" if bits == 64 else "<I", address)
        if not thunk:
            return
        is_ordinal = thunk >> bits - 1
        yield Reference(
            f"#{thunk & 0xFFFF}" if is_ordinal else memory.text(thunk + 2), library, weak
        )


def _exports(memory: _Memory) -> Iterator[tuple[str, Reference | None]]:
    start, size = memory.header.directory(EXPORTS)
    if not start:
        return
    base, functions, names, *tables = memory.numbers(_EXPORT_DIRECTORY.format, start)
    if max(functions, names) > MAX_EXPORTS:
        raise LimitError.past(MAX_EXPORTS, "exports")
    targets = {
        index: forwarded_to(memory.text(address)) if start <= address < start + size else None
        for index, address in enumerate(memory.array("I", tables[0], functions))
        if address
    }
    named = memory.array("I", tables[1], names), memory.array("H", tables[2], names)
    for address, index in zip(*named, strict=True):
        if index in targets:
            yield memory.text(address), targets[index]
    yield from ((f"#{base + index}", target) for index, target in targets.items())
