"""Inventories as text. What a wheel or file does not have is left out."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from symcheck.output.text import Line
from symcheck.report.inventory import Inventory
from symcheck.symbols import readable
from symcheck.wording import printable, size_in_words

_SHOWN = 8
_SYMBOLS_SHOWN = 3
_LABEL_WIDTH = 12


def inventory_lines(inventories: Iterable[Inventory], *, verbose: bool) -> list[Line]:
    lines: list[Line] = []
    for inventory in inventories:
        lines += [[], [(printable(inventory.path), "strong")]]
        for label, values in _facts(inventory, verbose):
            lines += (
                [(f"  {'' if number else label:{_LABEL_WIDTH}}", "dim"), (printable(value), "")]
                for number, value in enumerate(values)
            )
    return lines[1:]


def _facts(inventory: Inventory, verbose: bool) -> Iterator[tuple[str, Sequence[str]]]:
    def first(values: Sequence[str], limit: int = _SHOWN) -> Sequence[str]:
        if verbose or len(values) <= limit + 1:
            return values
        return [*values[:limit], f"and {len(values) - limit:,} more"]

    if not inventory.architecture:
        yield "binaries", ["not read, or none: only those of a wheel for Linux are listed"]
        return
    if not inventory.tags:
        yield "machine", [inventory.architecture]
    yield "modules", first(inventory.modules)
    largest = sorted(inventory.bundled.items(), key=lambda item: -item[1])
    sized = [f"{posixpath.basename(name)} ({size_in_words(size)})" for name, size in largest]
    yield "bundles", first(sized)
    promised = [name for name in inventory.outside if name not in inventory.unpromised]
    yield "system", [", ".join(promised)] if promised else []
    yield "outside", [f"{name} (not promised by the tag)" for name in inventory.unpromised]
    reasons = [
        f"  for {what}"
        + (f": {', '.join(first([*map(readable, names)], _SYMBOLS_SHOWN))}" if names else "")
        for what, names in inventory.lowest_tag_set_by.items()
    ]
    if inventory.lowest_tag or reasons:
        yield "lowest tag", [inventory.lowest_tag or "none that auditwheel knows", *reasons]
    yield "C++ ABI", [f"_GLIBCXX_USE_CXX11_ABI={abi}" for abi in inventory.cxx11_abi]
    if inventory.stable_abi:
        yield "stable ABI", [f"its symbols are those of Python {inventory.stable_abi}"]
    if inventory.gpu_architectures:
        yield "GPUs", [", ".join(inventory.gpu_architectures)]
    fits = [(package, releases) for package, releases in inventory.built_for if releases]
    yield "built for", [f"{p} {' to '.join(dict.fromkeys((r[0], r[-1])))}" for p, r in fits]
