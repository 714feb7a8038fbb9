"""Relocations become the list of look-ups that the loader will make."""

from collections.abc import Iterable, Mapping
from itertools import compress

from symcheck.binary import elf
from symcheck.binary.hashes import gnu_hash
from symcheck.binary.model import Imports, Reference, Relocations, SymbolTable, Version, encode


def read_imports(
    symbols: SymbolTable, versions: Mapping[int, Version], machine: elf.Machine
) -> Imports:
    data, plt = symbols.relocations()
    types = frozenset(data.types) | frozenset(plt.types)
    by_data, by_plt = _used(data, types), _used(plt, types)
    initial_exec: set[int] = set()
    for kind in types.intersection(machine.initial_exec):
        initial_exec.update(_with_type(data, kind))
    calls = set(_with_type(plt, machine.jump_slot)).difference(by_data)

    used = by_data | by_plt
    used.pop(0, None)
    # A file finds its own definitions, so only what it lacks can fail to bind.
    wanted = initial_exec.union(symbols.undefined_among(used))
    if not _finds_its_own(symbols, (index for index in used if index not in wanted)):
        wanted = set(used)

    references = []
    own_initial_exec = 0 in initial_exec
    for index in filter(wanted.__contains__, used):
        symbol = symbols.entry(index)
        if symbol.is_local or (symbol.visibility == elf.STV_PROTECTED and symbol.section):
            own_initial_exec |= index in initial_exec
            continue
        version = versions.get(symbol.version_index & elf.VERSION_INDEX)
        references.append(
            Reference(
                symbol.name,
                gnu_hash(encode(symbol.name)),
                None if version is None or version.base else version,
                symbol.binding == elf.STB_WEAK,
                index in calls,
                index in initial_exec,
            )
        )
    return Imports(tuple(references), types, own_initial_exec)


def _used(table: Relocations, types: frozenset[int]) -> dict[int, None]:
    """The symbols of a table in order of first use, without those of R_*_NONE."""
    return dict.fromkeys(compress(table.symbols, table.types) if 0 in types else table.symbols)


def _with_type(table: Relocations, kind: int) -> Iterable[int]:
    return compress(table.symbols, map(kind.__eq__, table.types))


def _finds_its_own(symbols: SymbolTable, defined: Iterable[int]) -> bool:
    """Whether the hash table works, judged by one definition that the file itself uses."""
    sample = next((s for s in map(symbols.entry, defined) if s.is_export), None)
    return sample is None or bool(symbols.lookup(sample.name))
