"""Adds releases to a package's data file, keeping those that it has."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

from symcheck.catalogue.release import Release
from symcheck.catalogue.table import Place, Table, pack_table
from tools.catalogue.extract import Contents
from tools.catalogue.records import Keys, describe
from tools.catalogue.sources import Source


def update(
    path: Path, package: str, old: Table | None, added: Iterable[tuple[Source, Contents]]
) -> None:
    """The result is the same, byte for byte, whatever the order in which releases were added."""
    releases: list[Release] = list(old.releases) if old else []
    found: dict[Place, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for key, row in old.rows() if old else ():
        for place, bits in row.items():
            found[place][key] = bits
    keys = Keys(package)
    for source, contents in added:
        bit = 1 << len(releases)
        releases.append(describe(package, source, contents))
        for place, key in keys.of(contents):
            found[place][key] |= bit

    order = sorted(range(len(releases)), key=lambda index: Version(releases[index].version))
    reordered = {
        bits: sum(1 << new for new, index in enumerate(order) if bits >> index & 1)
        for bits in {bits for names in found.values() for bits in names.values()}
    }
    rows: dict[int, dict[Place, int]] = defaultdict(dict)
    for place, names in found.items():
        for key, bits in names.items():
            rows[key][place] = reordered[bits]
    partial = path.with_suffix(".part")
    partial.write_bytes(pack_table([releases[index] for index in order], rows))
    partial.replace(path)
