"""Relocations become the list of look-ups that the loader will make."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import compress, count

from symcheck.binary import elf
from symcheck.binary.hashes import gnu_hash
from symcheck.binary.model import (
    Imports,
    Reference,
    Relocations,
    Special,
    Symbol,
    SymbolTable,
    Version,
    encode,
)

_MAX_UNKNOWN_TYPES = 16  # each costs a pass over the tables, and any one of them is fatal


def read_imports(
    symbols: SymbolTable,
    versions: Mapping[int, Version],
    machine: elf.Machine,
    *,
    musl: bool = False,
) -> Imports:
    data, plt = symbols.relocations()
    tables = (plt, data) if musl else (data, plt)
    types = frozenset(data.types) | frozenset(plt.types)
    by_data, by_plt = _used(data, 0 in types), _used(plt, 0 in types)
    used = by_plt | by_data if musl else by_data | by_plt
    used.pop(0, None)

    initial_exec = _users(tables, types.intersection(machine.initial_exec))
    descriptors = _users(tables, types & {machine.tls_descriptor})
    calls = _users([plt], {machine.jump_slot}).difference(by_data)
    not_slots = _users(tables, types - {0, machine.jump_slot, machine.address_slot} if musl else ())

    # A file finds its own definitions, so only what it lacks can fail to bind. Not so on musl,
    # which cannot see an IFUNC or a version that is not the default.
    wanted = initial_exec.union(descriptors, symbols.undefined_among(used))
    if musl or not _finds_its_own(symbols, (index for index in used if index not in wanted)):
        wanted = set(used)

    references = {}
    for index in filter(wanted.__contains__, used):
        symbol = symbols.entry(index)
        if _binds_in_place(symbol, musl=musl):
            continue
        version = versions.get(symbol.version_index & elf.VERSION_INDEX)
        references[index] = Reference(
            symbol.name,
            gnu_hash(encode(symbol.name)),
            None if version is None or version.base or not version.hash else version,
            symbol.binding == elf.STB_WEAK and not (musl and symbol.section),
            index in calls,
            index in initial_exec,
            index in descriptors,
            musl and index not in not_slots,
        )

    unknown = set(sorted(types - (machine.supported or types))[:_MAX_UNKNOWN_TYPES])
    unknown |= types & {machine.irelative} if musl else set()
    own_tls = types & {*machine.initial_exec, machine.tls_descriptor}
    finder = _SpecialFinder(symbols, tables, references)
    specials = finder.first_of(unknown, lambda index: True)
    specials += finder.first_of(own_tls, lambda index: index not in references)
    in_order = tuple(special for _, special in sorted(specials))
    own_initial_exec = any(special.type in machine.initial_exec for special in in_order)
    return Imports(tuple(references.values()), types, own_initial_exec, in_order)


class _SpecialFinder:
    def __init__(
        self, symbols: SymbolTable, tables: Sequence[Relocations], looked_up: Collection[int]
    ) -> None:
        self._symbols, self._tables, self._looked_up = symbols, tables, looked_up

    def first_of(
        self, kinds: Iterable[int], accepts: Callable[[int], bool]
    ) -> list[tuple[tuple[int, int], Special]]:
        """For each type, its first relocation whose symbol is accepted: table, row and meaning."""
        places = (next(self._places(kind, accepts), None) for kind in kinds)
        return [(place, self._describe(*place)) for place in places if place]

    def _places(self, kind: int, accepts: Callable[[int], bool]) -> Iterator[tuple[int, int]]:
        for number, table in enumerate(self._tables):
            rows = compress(count(), map(kind.__eq__, table.types))
            yield from ((number, row) for row in rows if accepts(table.symbols[row]))

    def _describe(self, number: int, row: int) -> Special:
        table = self._tables[number]
        head = Relocations(table.symbols[: row + 1], table.types[: row + 1])
        earlier = _used(head, True) | (_used(self._tables[0], True) if number else {})
        last = next(filter(None, map(head.symbols.__getitem__, range(row, -1, -1))), 0)
        name = self._symbols.entry(last).name if last else ""
        return Special(sum(index in earlier for index in self._looked_up), table.types[row], name)


def _binds_in_place(symbol: Symbol, *, musl: bool) -> bool:
    if musl:
        return symbol.binding == elf.STB_LOCAL
    is_protected = symbol.visibility == elf.STV_PROTECTED and symbol.section != elf.SHN_UNDEF
    return symbol.is_local or (is_protected and symbol.type == elf.STT_TLS)


def _used(table: Relocations, has_no_ops: bool) -> dict[int, None]:
    """The symbols of a table in order of first use, without those of R_*_NONE."""
    return dict.fromkeys(compress(table.symbols, table.types) if has_no_ops else table.symbols)


def _users(tables: Iterable[Relocations], kinds: Collection[int]) -> set[int]:
    """The symbols that relocations of those types use."""
    found: set[int] = set()
    for table in tables if kinds else ():
        found.update(compress(table.symbols, map(kinds.__contains__, table.types)))
    return found


def _finds_its_own(symbols: SymbolTable, defined: Iterable[int]) -> bool:
    """Whether the hash table works, judged by one definition that the file itself uses."""
    sample = next((s for s in map(symbols.entry, defined) if s.is_export), None)
    return sample is None or bool(symbols.lookup(sample.name))
