"""Where dyld looks for a symbol. [resolveSymbol]"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import cast

from symcheck.formats.image import Import
from symcheck.formats.listed import ListedImage, Reference
from symcheck.formats.macho.image import MachImage
from symcheck.formats.macho.symbols import EXECUTABLE, ITSELF
from symcheck.loading.failures import Unresolved
from symcheck.loading.objects import ASSUMED, Edge, Loaded
from symcheck.loading.process import Load

Edges = Mapping[Loaded, Sequence[Edge]]


def unresolved_in(load: Load) -> Iterator[Unresolved]:
    edges, visible = load.after.edges, load.lookup_scope
    for consumer in load.new:
        homes = {edge.name: edge.provider for edge in edges[consumer]}
        homes |= {ITSELF: consumer, EXECUTABLE: load.after.executable}
        flat = []
        for wanted in consumer.image.required_imports():
            if wanted.library is None:
                flat.append(wanted)
            elif not ((home := homes.get(wanted.library)) and exports(edges, home, wanted)):
                place = home.path if home else wanted.library
                message = f"Symbol not found: _{wanted.name}; Referenced from: {consumer.path}"
                if wanted.library in homes:  # or that library is weak, and absent
                    yield Unresolved(f"{message}; Expected in: {place}", consumer, wanted)
        found = first_definers(flat, (consumer, *visible))
        for wanted in (one for one in flat if one not in found):
            message = f"symbol not found in flat namespace '_{wanted.name}'"
            yield Unresolved(message, consumer, wanted)


def exports(edges: Edges, library: Loaded, wanted: Import) -> bool:
    """Whether a library exports a symbol, itself or by re-export. [hasExportedSymbol]"""
    pending, seen = [(library, wanted.name)], set()
    for place in pending:  # it grows as we go
        if place in seen:
            continue
        seen.add(place)
        (holder, name), image = place, cast(ListedImage, place[0].image)
        if not isinstance(image, MachImage):
            if image.satisfies([Reference(name, wanted.library)]):
                return True
            continue
        if image.tables.exports.get(name, name) is None:
            return True
        homes = {edge.name: edge.provider for edge in edges[holder] if edge.provider}
        if (target := image.tables.exports.get(name)) is None:
            whole = (homes.get(dylib.name) for dylib in image.dylibs if dylib.is_reexported)
            pending += ((home, name) for home in whole if home)
        elif home := homes.get(target.library or ""):
            pending.append((home, target.name))
    return False


def first_definers(imports: Iterable[Import], scope: Iterable[Loaded]) -> dict[Import, Loaded]:
    """Bind imports by a flat look-up, in which assumed libraries come last."""
    pending, found = list(imports), dict[Import, Loaded]()
    for library in sorted(scope, key=lambda one: one.route == ASSUMED) if pending else ():
        found |= dict.fromkeys(library.image.satisfies(pending), library)
        pending = [one for one in pending if one not in found]
    return found
