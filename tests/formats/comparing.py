from symcheck.formats.elf import constants as elf

# LIEF leaves packed relocations out, and we those that are counted as relative.
_RELATIVE = {8, 1027}


def description(binary):
    """All that the loader reads, as plain data."""
    imports = binary.lookups
    return {
        "strings": binary.strings,
        "flags": [binary.values.get(tag) for tag in (elf.DT_FLAGS, elf.DT_FLAGS_1, elf.DT_RELR)],
        "versions": list(binary.versions.items()),
        "exports": sorted(binary.symbols.exports()),
        "imports": imports._replace(relocation_types=imports.relocation_types - _RELATIVE),
    }


def assert_readers_agree(path, index, lief):
    ours, theirs = index.read(str(path)), lief.read(str(path))
    found, wanted = description(ours), description(theirs)
    for part in wanted:
        assert found[part] == wanted[part], f"{path}: the {part} differ"
    for symbol in found["exports"][:: 1 + len(found["exports"]) // 200]:
        assert symbol in ours.symbols.lookup(symbol.name), f"{path}: {symbol.name} is not found"
        assert symbol in theirs.symbols.lookup(symbol.name), f"{path}: {symbol.name} is not found"
