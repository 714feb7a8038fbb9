"""Everything that LIEF reads for us, as plain data. These functions run in the sandbox."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from symcheck.errors import DamagedError, LimitError
from symcheck.formats import limits
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.hashes import gnu_hash
from symcheck.formats.elf.symbols import Relocations, Symbol, decode, encode
from symcheck.formats.image import Version

if TYPE_CHECKING:
    import lief


class DynamicTables(NamedTuple):
    strings: tuple[tuple[int, str], ...]
    values: dict[int, int]
    versions: dict[int, Version]
    entries: list[Symbol]
    hashed: list[int]  # the entries that the hash table reaches
    data: Relocations
    plt: Relocations


class LinkerTables(NamedTuple):
    """The static symbol table and the comments, which the loader never reads."""

    symbols: list[Symbol]
    comments: list[str]


def parse_dynamic(path: str) -> DynamicTables:
    parsed = _parse(path, dynamic=True)
    if _lacks_symbols(parsed):
        parsed = _parse(path, dynamic=True, count_by_hash=True)
    if _lacks_symbols(parsed):
        raise DamagedError("its hash table names a symbol past the end of its table")
    strings, values = [], {}
    for entry in parsed.dynamic_entries:
        tag = int(entry.tag) & 0xFFFFFFFF  # LIEF marks machine-specific tags in the upper half
        if tag in elf.STRING_TAGS:
            field = {elf.DT_RPATH: "rpath", elf.DT_RUNPATH: "runpath"}.get(tag, "name")
            strings.append((tag, _text(getattr(entry, field))))
        elif tag:
            values[tag] = entry.value
    if elf.DT_STRTAB not in values or elf.DT_SYMTAB not in values:
        raise DamagedError("its dynamic section names no symbol table")
    entries = _convert_symbols(parsed.dynamic_symbols, path)
    tables = DynamicTables(
        tuple(strings),
        values,
        _versions(parsed),
        entries,
        _hashed_indexes(parsed, entries),
        _convert_relocations(parsed, list(parsed.dynamic_relocations)),
        _convert_relocations(parsed, list(parsed.pltgot_relocations)),
    )
    _require_limits(tables)
    _require_all_relocations(tables, 8 if _is_64_bit(parsed) else 4)
    return tables


def parse_linker_tables(path: str, offset: int = 0, size: int | None = None) -> LinkerTables:
    """Read the linker's tables of a whole file, or of the archive member at an offset."""
    source: str | bytes = path
    if size is not None:
        with open(path, "rb") as file:
            file.seek(offset)
            source = file.read(size)
    parsed = _parse(source, dynamic=False)
    comment = parsed.get_section(".comment")
    comments = bytes(comment.content).split(b"\0") if comment else []
    symbols = _convert_symbols(parsed.symtab_symbols, path)
    return LinkerTables(symbols, [decode(text) for text in comments if text])


def _parse(source: str | bytes, *, dynamic: bool, count_by_hash: bool = False) -> "lief.ELF.Binary":
    import lief

    lief.logging.disable()
    config = lief.ELF.ParserConfig()
    config.parse_notes = config.parse_overlay = False
    if count_by_hash:
        config.count_mtd = lief.ELF.ParserConfig.DYNSYM_COUNT.HASH
    config.parse_symtab_symbols = not dynamic
    config.parse_dyn_symbols = config.parse_relocations = config.parse_symbol_versions = dynamic
    if isinstance(source, bytes):
        parsed = lief.ELF.parse(source, config)
    else:
        with open(source, "rb") as file:  # LIEF takes only UTF-8 paths
            parsed = lief.ELF.parse(f"/proc/self/fd/{file.fileno()}", config)
    if parsed is None:
        raise DamagedError("it cannot be parsed as ELF")
    return parsed


def _lacks_symbols(parsed: "lief.ELF.Binary") -> bool:
    """Whether LIEF stopped short. Without section headers it guesses the symbols' number."""
    if _is_big_endian(parsed):
        return False
    if table := parsed.gnu_hash:
        return max(table.buckets, default=0) >= max(len(parsed.dynamic_symbols), 1)
    return parsed.sysv_hash is not None and parsed.sysv_hash.nchain > len(parsed.dynamic_symbols)


def _require_limits(tables: DynamicTables) -> None:
    if len(tables.strings) + len(tables.values) >= limits.MAX_DYNAMIC_ENTRIES:
        raise LimitError.past(limits.MAX_DYNAMIC_ENTRIES, "dynamic entries")
    if len(tables.versions) > limits.MAX_VERSIONS:
        raise LimitError.past(limits.MAX_VERSIONS, "symbol versions")
    texts = [text for _, text in tables.strings]
    texts += [text for one in tables.versions.values() for text in (one.name, one.file or "")]
    if sum(map(len, texts)) > limits.MAX_DYNAMIC_TEXT:
        raise LimitError.past(limits.MAX_DYNAMIC_TEXT, "bytes of library names, paths and versions")


def _require_all_relocations(tables: DynamicTables, word: int) -> None:
    """Raise DamagedError if LIEF silently dropped relocations that it could not read."""
    values = tables.values

    def rows(address: int, size: int, has_addend: bool) -> int:
        return values.get(size, 0) // (word * (2 + has_addend)) if values.get(address) else 0

    data = max(rows(elf.DT_RELA, elf.DT_RELASZ, True), rows(elf.DT_REL, elf.DT_RELSZ, False))
    has_addend = values.get(elf.DT_PLTREL, elf.DT_RELA) == elf.DT_RELA
    plt = rows(elf.DT_JMPREL, elf.DT_PLTRELSZ, has_addend)
    if len(tables.data.types) < data or len(tables.plt.types) < plt:
        raise DamagedError("its relocations cannot all be read")


def _is_big_endian(parsed: "lief.ELF.Binary") -> bool:
    """Whether the file is big-endian, in which case LIEF misreads its hash tables."""
    import lief

    return parsed.header.identity_data == lief.ELF.Header.ELF_DATA.MSB


def _is_64_bit(parsed: "lief.ELF.Binary") -> bool:
    import lief

    return parsed.header.identity_class == lief.ELF.Header.CLASS.ELF64


def _convert_symbols(table: "Iterable[lief.ELF.Symbol]", path: str) -> list[Symbol]:
    """Convert LIEF's symbols, within a limit on text, which entries can share."""
    symbols, most = [], limits.MAX_IMPORT_TEXT + min(os.path.getsize(path), limits.MAX_SEARCHED)
    room = most
    for symbol in map(_symbol, table):
        if (room := room - len(symbol.name)) < 0:
            raise LimitError.past(most, "bytes of symbol names")
        symbols.append(symbol)
    return symbols


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else decode(value)


def _symbol(symbol: "lief.ELF.Symbol") -> Symbol:
    info, version = symbol.information, symbol.symbol_version
    number, section = version.value if version else 1, (symbol.shndx, symbol.value)
    kind = info >> 4, info & 15, symbol.other & 3
    return Symbol(_text(symbol.name), *kind, *section, number, symbol.size)


def _versions(parsed: "lief.ELF.Binary") -> dict[int, Version]:
    versions = {}
    for requirement in parsed.symbols_version_requirement:
        for wanted in requirement.get_auxiliary_symbols():
            versions[wanted.other & elf.VERSION_INDEX] = Version(
                _text(wanted.name),
                wanted.hash,
                _text(requirement.name),
                weak=bool(wanted.flags & elf.VER_FLG_WEAK),
                hidden=bool(wanted.other & elf.VERSION_HIDDEN),
            )
    for definition in parsed.symbols_version_definition:
        name = _text(next(iter(definition.auxiliary_symbols)).name)
        base = bool(definition.flags & elf.VER_FLG_BASE)
        versions[definition.ndx & elf.VERSION_INDEX] = Version(name, definition.hash, base=base)
    return versions


def _hashed_indexes(parsed: "lief.ELF.Binary", entries: list[Symbol]) -> list[int]:
    if _is_big_endian(parsed):
        return list(range(parsed.gnu_hash.symbol_index if parsed.gnu_hash else 1, len(entries)))
    if table := parsed.gnu_hash:
        indexes = range(table.symbol_index, len(entries))
        return [index for index in indexes if table.check(gnu_hash(encode(entries[index].name)))]
    if parsed.sysv_hash and any(parsed.sysv_hash.buckets):
        return list(range(1, len(entries)))
    return []


def _convert_relocations(
    parsed: "lief.ELF.Binary", table: "list[lief.ELF.Relocation]"
) -> Relocations:
    elf_class = parsed.header.identity_class
    mask = 0xFFFFFFFF if _is_64_bit(parsed) else 0xFF
    explicit = [entry for entry in table if not entry.is_relatively_encoded]
    return Relocations(
        [entry.info for entry in explicit], [entry.r_info(elf_class) & mask for entry in explicit]
    )
