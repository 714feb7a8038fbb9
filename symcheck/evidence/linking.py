"""Libraries that a file does not link: which ones it might, and with what flags."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from symcheck.evidence.case import Case, names_of
from symcheck.evidence.definitions import defining_sources
from symcheck.evidence.entry_points import entry_points
from symcheck.evidence.known_libraries import KNOWN_LIBRARIES, is_runtime, known_library
from symcheck.evidence.libraries import stem_of
from symcheck.evidence.near_misses import Miss, renames
from symcheck.evidence.packaged import VENDOR_HASH
from symcheck.formats.elf.symbols import Image, Reference
from symcheck.frameworks.base import library_flag
from symcheck.loading.failures import Unresolved
from symcheck.loading.objects import Loaded, Route
from symcheck.platforms.linux.binding import satisfied_by
from symcheck.remedies.build_systems import flag_fix, rpath_flag
from symcheck.remedies.rebuilding import search_entry
from symcheck.report import Fix
from symcheck.simulation.edits import with_needed, with_renamed, with_search_folder
from symcheck.simulation.simulator import Scenario
from symcheck.symbols import parse_name
from symcheck.wording import listing

# These stand in for other libraries' functions, and are never what was meant.
_INTERPOSERS = re.compile(r"lib([almt]|hwa)san|libpython|libc_malloc|libmemusage|libSegFault")
_UNLINKED = Route("not found")
_KNOWN_STEMS = {known.stem for known in KNOWN_LIBRARIES}
_MAX_DROPPED = 60


class Linked(NamedTuple):
    image: Image
    search_flags: list[str]  # empty if the loader finds the libraries as it is


class Rebuilt(NamedTuple):
    """A file with its near misses put right."""

    scenario: Scenario
    link_flags: list[str]
    note: str

    def complete(self, fix: Fix) -> Fix:
        if not self.link_flags:
            return fix
        return flag_fix(
            fix.summary + "; keep these after the objects" * (not fix.compile_flags),
            compile_flags=fix.compile_flags,
            link_flags=[*fix.link_flags, *self.link_flags],
            remove_flags=fix.remove_flags,
            commands=fix.commands,
            alternatives=fix.alternatives,
        )


def name_of(path: str, image: Image) -> str:
    """What the linker would record for the library."""
    return image.soname or os.path.basename(path)


def may_link(case: Case, owner: Loaded, path: str, image: Image) -> bool:
    """Never an extension module, nor a library that another wheel keeps for itself."""
    name = os.path.basename(path)
    if (
        _INTERPOSERS.match(name)
        or not (name.startswith("lib") or image.soname)
        or entry_points(image)
    ):
        return False
    loaded = {stem_of(lib.image.soname or lib.name) for lib in case.scope_of(owner)}
    if stem_of(name_of(path, image)) in loaded:  # another version of it is no missing link
        return False
    if VENDOR_HASH.search(name) or re.search(r"-packages/.*[./]libs/", path):
        ours = case.distribution_of(owner)
        return ours is not None and ours in case.target.installed.owners(path)
    return True


def is_system_library(case: Case, path: str) -> bool:
    return os.path.dirname(path) in case.target.system.default_folders


def own_functions(case: Case, owner: Loaded, failures: Iterable[Unresolved]) -> set[str]:
    """Those that the project's sources define. A system library has such a name by chance."""
    files = case.session.libraries.files_near(owner.path)
    return set(defining_sources(case.target, files, names_of(failures)))


def library_flags(case: Case, path: str, image: Image) -> list[str]:
    target, folder = case.target, os.path.dirname(path)
    by_soname = os.path.join(folder, name_of(path, image))
    flag = library_flag(target, by_soname if target.tree.exists(by_soname) else path)
    return [flag] if folder in target.system.default_folders else [f"-L{folder}", flag]


def link(case: Case, owner: Loaded, libraries: Iterable[tuple[str, Image]]) -> Linked:
    """The file with those libraries linked, and a search path to any that needs one."""
    wanted = {name_of(path, image): (path, image) for path, image in libraries}
    linked, flags = with_needed(owner.image, wanted), []
    loader, process = case.session.simulator.loader, case.attempt.load_of(owner).after
    for name, (path, image) in wanted.items():
        if case.target.library(loader.find(process, name, owner) or "") is not image:
            linked = with_search_folder(linked, os.path.dirname(path))
            flags.append(rpath_flag(search_entry(case, owner, os.path.dirname(path))))
    return Linked(linked, flags)


def providers(
    case: Case, owner: Loaded, failures: Sequence[Unresolved], *, dropped: bool
) -> list[Loaded]:
    """The owner's scope and, if asked for, the libraries that its linker may have dropped.

    Under --as-needed a library is dropped when no symbol matches, which is just what happens when
    every one of them is a near miss.
    """
    scope = list(case.scope_of(owner))
    if not dropped or not case.is_complete(owner):
        return scope
    finder = case.session.libraries
    paths = [*finder.nearby(owner.path), *_c_libraries(case, failures)]
    unlinked = [
        Loaded(path, name_of(path, image), image, _UNLINKED, owner, os.path.dirname(path))
        for path, image in finder.usable(paths).items()
        if not is_runtime(path) and may_link(case, owner, path, image)
    ]
    return scope + unlinked[:_MAX_DROPPED]


def _c_libraries(case: Case, failures: Sequence[Unresolved]) -> list[str]:
    """System libraries that can be linked, and have a C function that is asked for as C++."""
    parsed = (parse_name(name) for name in names_of(failures[:_MAX_DROPPED]) if name[:2] == "_Z")
    bases = [name.base for name in parsed if name.kind == "function" and not name.scope]
    # A plain word, such as `process`, is in some library or other by chance.
    wanted = [Reference.to(b) for b in bases if known_library(b) or re.search(r"[A-Z_\d]", b[1:])]
    finder = case.session.libraries
    linkable = (
        (p for p in finder.system if p.endswith(".so") or stem_of(p) in _KNOWN_STEMS)
        if wanted
        else ()
    )
    return [path for path, image in finder.usable(linkable).items() if satisfied_by(image, wanted)]


def rebuilt(case: Case, owner: Loaded, misses: Sequence[Miss]) -> Rebuilt:
    unlinked = {
        miss.provider.path: miss.provider.image
        for miss in misses
        if miss.provider.route is _UNLINKED
    }
    linked = link(case, owner, unlinked.items())
    flags = [flag for pair in unlinked.items() for flag in library_flags(case, *pair)]
    names = listing(map(os.path.basename, unlinked))
    return Rebuilt(
        case.scenario.editing(with_renamed(linked.image, renames(misses))),
        list(dict.fromkeys((*flags, *linked.search_flags))),
        f"{names} is not linked either: the linker drops a library in which no symbol matches"
        * bool(names),
    )
