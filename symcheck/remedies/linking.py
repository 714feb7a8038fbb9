"""The changes that link a file against more libraries."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace

from symcheck.context.file_case import Case
from symcheck.evidence.symbols.linking import is_found, is_system_library, name_of
from symcheck.formats.image import Image
from symcheck.loading.objects import NOT_FOUND, Loaded
from symcheck.remedies.remedy import with_changes
from symcheck.remedies.search_paths import search_entry
from symcheck.report.types import Fix
from symcheck.search.near_misses import Miss
from symcheck.simulation.changes import Change, EditSearchPath, LinkLibrary
from symcheck.wording import listing


def library_flags(case: Case, path: str, image: Image) -> tuple[str, ...]:
    target, spelling, folder = case.target, case.platform.spelling, posixpath.dirname(path)
    by_own_name = posixpath.join(folder, name_of(path, image))
    flag = spelling.library_flag(
        target.tree, by_own_name if target.tree.exists(by_own_name) else path
    )
    return (flag,) if is_system_library(case, path) else (spelling.folder_flag(folder), flag)


def link_changes(
    case: Case,
    consumer: Loaded,
    libraries: Mapping[str, Image],
    flags: Sequence[Sequence[str]] = (),
) -> list[Change]:
    """Return the changes that link libraries, with any search path that they need."""
    spelled = flags or [library_flags(case, path, image) for path, image in libraries.items()]
    changes: list[Change] = [
        LinkLibrary(consumer.path, name_of(path, image), tuple(own))
        for (path, image), own in zip(libraries.items(), spelled, strict=True)
    ]
    entries = tuple(
        search_entry(case, consumer, posixpath.dirname(path))
        for path, image in libraries.items()
        if not is_found(case, consumer, path, image)
    )
    return [*changes, EditSearchPath(consumer.path, entries)] if entries else changes


def with_dropped_linked(case: Case, consumer: Loaded, misses: Sequence[Miss], fix: Fix) -> Fix:
    """The fix for some near misses, and the links to those of their providers that were dropped."""
    changes = link_changes(case, consumer, _dropped(misses))
    if changes and not fix.compile_flags:
        fix = replace(fix, summary=f"{fix.summary}; keep these after the objects")
    return with_changes(case.platform, fix, *changes)


def dropped_note(misses: Sequence[Miss]) -> str | None:
    if names := listing(map(posixpath.basename, _dropped(misses))):
        return (
            f"{names} is not linked either: the linker drops a library in which no symbol matches"
        )
    return None


def _dropped(misses: Sequence[Miss]) -> dict[str, Image]:
    providers = (miss.provider for miss in misses)
    return {library.path: library.image for library in providers if library.route == NOT_FOUND}
