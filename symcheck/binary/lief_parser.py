"""Everything that LIEF reads for us, as plain data. These functions run in the sandbox."""

from typing import TYPE_CHECKING, NamedTuple

from symcheck.binary import elf
from symcheck.binary.hashes import gnu_hash
from symcheck.binary.model import DamagedError, Relocations, Symbol, Version, decode, encode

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
    """What the linker sees and the loader does not."""

    symbols: list[Symbol]
    comments: list[str]


def parse_dynamic(path: str) -> DynamicTables:
    parsed = _parse(path, dynamic=True)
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
    entries = [_symbol(symbol) for symbol in parsed.dynamic_symbols]
    return DynamicTables(
        tuple(strings),
        values,
        _versions(parsed),
        entries,
        _hashed(parsed, entries),
        _columns(parsed, list(parsed.dynamic_relocations)),
        _columns(parsed, list(parsed.pltgot_relocations)),
    )


def parse_linker_tables(path: str, offset: int = 0, size: int | None = None) -> LinkerTables:
    """Of a whole file, or of the archive member at that offset."""
    source: str | bytes = path
    if size is not None:
        with open(path, "rb") as file:
            file.seek(offset)
            source = file.read(size)
    parsed = _parse(source, dynamic=False)
    comment = parsed.get_section(".comment")
    comments = bytes(comment.content).split(b"\0") if comment else []
    symbols = [_symbol(symbol) for symbol in parsed.symtab_symbols]
    return LinkerTables(symbols, [decode(text) for text in comments if text])


def _parse(source: str | bytes, *, dynamic: bool) -> "lief.ELF.Binary":
    import lief

    lief.logging.disable()
    config = lief.ELF.ParserConfig()
    config.parse_notes = config.parse_overlay = False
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


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else decode(value)


def _symbol(symbol: "lief.ELF.Symbol") -> Symbol:
    info, version = symbol.information, symbol.symbol_version
    return Symbol(
        _text(symbol.name),
        info >> 4,
        info & 15,
        symbol.other & 3,
        symbol.shndx,
        symbol.value,
        version.value if version else 1,
    )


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


def _hashed(parsed: "lief.ELF.Binary", entries: list[Symbol]) -> list[int]:
    if table := parsed.gnu_hash:
        indexes = range(table.symbol_index, len(entries))
        return [index for index in indexes if table.check(gnu_hash(encode(entries[index].name)))]
    if parsed.sysv_hash and any(parsed.sysv_hash.buckets):
        return list(range(1, len(entries)))
    return []


def _columns(parsed: "lief.ELF.Binary", table: "list[lief.ELF.Relocation]") -> Relocations:
    import lief

    elf_class = parsed.header.identity_class
    mask = 0xFFFFFFFF if elf_class == lief.ELF.Header.CLASS.ELF64 else 0xFF
    explicit = [entry for entry in table if not entry.is_relatively_encoded]
    return Relocations(
        [entry.info for entry in explicit], [entry.r_info(elf_class) & mask for entry in explicit]
    )
