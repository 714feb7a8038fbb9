"""Turns relocations into the list of look-ups that the loader will make."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress, count
from typing import cast

from symcheck.errors import LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.hashes import hash_of
from symcheck.formats.elf.symbols import (
    Lookups,
    Reference,
    Relocations,
    Special,
    Symbol,
    SymbolTable,
)
from symcheck.formats.image import Version
from symcheck.formats.limits import MAX_IMPORT_TEXT, MAX_IMPORTS

_MAX_UNKNOWN_TYPES = 16  # each costs a pass over the tables, and any one of them is fatal
_MANY_ROWS = 2048
# Twice as fast as Reference(...), whose constructor is written in Python.
_reference = cast("Callable[[tuple[object, ...]], Reference]", partial(tuple.__new__, Reference))


def read_lookups(
    symbols: SymbolTable,
    versions: Mapping[int, Version],
    machine: elf.Machine,
    *,
    musl: bool = False,
) -> Lookups:
    data, plt = symbols.relocations()
    tables = (plt, data) if musl else (data, plt)
    plt_types = _types_in(plt)
    types = _types_in(data) | plt_types
    initial_exec = _users(tables, types.intersection(machine.initial_exec))
    descriptors = _users(tables, types & {machine.tls_descriptor})
    not_slots = _users(tables, types - {0, machine.jump_slot, machine.address_slot} if musl else ())

    # A file finds its own definitions, so only what it lacks can fail to bind. Not so on musl,
    # which cannot see an IFUNC or a version that is not the default.
    columns = [_column(table, 0 in types) for table in (data, plt)]
    if not musl and _finds_its_own(symbols, tables):
        columns = [symbols.undefined_among(each, initial_exec | descriptors) for each in columns]
    by_data, by_plt = map(dict.fromkeys, columns)
    used = by_plt | by_data if musl else by_data | by_plt
    used.pop(0, None)
    calls = by_plt.keys() - by_data - _users([plt], plt_types - {0, machine.jump_slot})

    if len(used) > MAX_IMPORTS:
        raise LimitError.past(MAX_IMPORTS, "imports")
    asked = {index: v for index, v in versions.items() if v.hash and not v.base}
    references, room = {}, MAX_IMPORT_TEXT
    for index, symbol in zip(used, symbols.entries(used), strict=True):
        name, binding, _, visibility, section, _, version, _ = symbol
        # Entries can share their text, so that the names add up to far more than the file.
        if (room := room - len(name)) < 0:
            raise LimitError.past(MAX_IMPORT_TEXT, "bytes of symbol names")
        if (visibility or not binding) and _binds_in_place(symbol, musl=musl):
            continue
        references[index] = _reference(
            (
                name,
                hash_of(name),
                asked.get(version & elf.VERSION_INDEX),
                binding == elf.STB_WEAK and not (musl and section),
                index in calls,
                index in initial_exec,
                index in descriptors,
                musl and index not in not_slots,
            )
        )

    unknown = set(sorted(types - (machine.supported or types))[:_MAX_UNKNOWN_TYPES])
    unknown |= types & {machine.irelative} if musl else set()
    own_tls = types & {*machine.initial_exec, machine.tls_descriptor}
    finder = _SpecialFinder(symbols, tables, references)
    specials = finder.first_of(unknown, lambda index: True)
    specials += finder.first_of(own_tls, lambda index: index not in references)
    in_order = tuple(special for _, special in sorted(specials))

    return Lookups(tuple(references.values()), types, in_order)


class _SpecialFinder:
    def __init__(
        self, symbols: SymbolTable, tables: Sequence[Relocations], looked_up: Collection[int]
    ) -> None:
        self._symbols, self._tables, self._looked_up = symbols, tables, looked_up

    def first_of(
        self, kinds: Iterable[int], accepts: Callable[[int], bool]
    ) -> list[tuple[tuple[int, int], Special]]:
        """Return each type's first relocation with an accepted symbol, and its table and row."""
        places = (next(self._places(kind, accepts), None) for kind in kinds)
        return [(place, self._describe(*place)) for place in places if place]

    def _places(self, kind: int, accepts: Callable[[int], bool]) -> Iterator[tuple[int, int]]:
        for number, table in enumerate(self._tables):
            rows = _rows_of_type(table, kind)
            yield from ((number, row) for row in rows if accepts(table.symbols[row]))

    def _describe(self, number: int, row: int) -> Special:
        table = self._tables[number]
        head = Relocations(table.symbols[: row + 1], table.types[: row + 1])
        earlier = {*_column(head, True), *(_column(self._tables[0], True) if number else ())}
        last = next(filter(None, map(head.symbols.__getitem__, range(row, -1, -1))), 0)
        name = self._symbols.entry(last).name if last else ""
        return Special(sum(index in earlier for index in self._looked_up), table.types[row], name)


def _binds_in_place(symbol: Symbol, *, musl: bool) -> bool:
    if musl:
        return symbol.binding == elf.STB_LOCAL
    is_protected = symbol.visibility == elf.STV_PROTECTED and symbol.section != elf.SHN_UNDEF
    return symbol.is_local or (is_protected and symbol.type == elf.STT_TLS)


def _column(table: Relocations, has_no_ops: bool) -> Sequence[int]:
    """The symbols of a table, without those of R_*_NONE."""
    return list(compress(table.symbols, table.types)) if has_no_ops else table.symbols


def _types_in(table: Relocations) -> frozenset[int]:
    if isinstance(table.types, bytes) and len(table.types) > _MANY_ROWS:
        return frozenset(filter(table.types.__contains__, range(256)))
    return frozenset(table.types)


def _rows_of_type(table: Relocations, kind: int) -> Iterator[int]:
    if not isinstance(table.types, bytes):
        yield from compress(count(), map(kind.__eq__, table.types))
    elif kind < 256:
        row = -1
        while (row := table.types.find(kind, row + 1)) >= 0:
            yield row


def _users(tables: Iterable[Relocations], kinds: Collection[int]) -> set[int]:
    """The symbols that relocations of those types use."""
    if len(kinds) > _MAX_UNKNOWN_TYPES:
        pairs = (pair for table in tables for pair in zip(*table, strict=True))
        return {symbol for symbol, kind in pairs if kind in kinds}
    return {
        one.symbols[row] for one in tables for kind in kinds for row in _rows_of_type(one, kind)
    }


def _finds_its_own(symbols: SymbolTable, tables: Iterable[Relocations]) -> bool:
    """Whether the hash table works, judged by one definition that the file itself uses."""
    first = {index for table in tables for index in table.symbols[:_MANY_ROWS]}
    defined = sorted(first.difference(symbols.undefined_among(first)))
    sample = next((s for s in map(symbols.entry, defined) if s.is_export), None)
    return sample is None or bool(symbols.lookup(sample.name))
