"""Libraries that a file does not link, and which of them it might."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from symcheck.context.file_case import Case
from symcheck.evidence.symbols.known_libraries import KNOWN_LIBRARIES, known_library
from symcheck.formats.image import Image
from symcheck.formats.names import has_vendor_hash, stem_of
from symcheck.loading.failures import Unresolved, names_of
from symcheck.loading.objects import NOT_FOUND, Loaded
from symcheck.search.definitions import defining_sources
from symcheck.symbols import parse_name

_KNOWN_STEMS = {known.stem for known in KNOWN_LIBRARIES}
_MAX_DROPPED = 60


def name_of(path: str, image: Image) -> str:
    """Return the name that the linker would record for a library."""
    return image.name or posixpath.basename(path)


def may_link(case: Case, consumer: Loaded, path: str, image: Image) -> bool:
    """Whether a file may link a library: not a module, nor another wheel's private copy."""
    if not case.session.libraries.is_for_linking(path, image):
        return False
    name = posixpath.basename(path)
    if re.match(case.platform.libraries.interposers, name):
        return False
    loaded = {stem_of(lib.image.name or lib.name) for lib in case.scope_of(consumer)}
    if stem_of(name_of(path, image)) in loaded:  # another version of it is no missing link
        return False
    if has_vendor_hash(name) or re.search(r"-packages/.*[./]libs/", path):
        ours = case.distribution_of(consumer)
        return ours is not None and ours in case.target.installed.owners(path)
    return True


def is_system_library(case: Case, path: str) -> bool:
    return posixpath.dirname(path) in case.target.system.default_folders


def is_found(case: Case, consumer: Loaded, path: str, image: Image) -> bool:
    """Whether the loader would come to that very library, if the consumer were linked to it."""
    process = case.attempt.load_of(consumer).after
    found = case.session.simulator.loader.find(process, name_of(path, image), consumer)
    return case.target.library(found or "") is image


def own_functions(case: Case, consumer: Loaded, failures: Iterable[Unresolved]) -> set[str]:
    """Return the missing functions that the project's own sources define."""
    files = case.session.libraries.files_near(consumer.path)
    return set(defining_sources(case.target, files, names_of(failures)))


def candidates(
    case: Case, consumer: Loaded, failures: Sequence[Unresolved], *, dropped: bool
) -> list[Loaded]:
    """Return the consumer's scope and, if asked, the libraries that its linker may have dropped.

    Under --as-needed a library is dropped when no symbol matches, as when all are near misses.
    """
    scope = list(case.scope_of(consumer))
    if not dropped or not case.is_complete(consumer):
        return scope
    finder = case.session.libraries
    paths = [*finder.nearby(consumer.path), *_c_libraries(case, failures)]
    unlinked = [
        Loaded(path, name_of(path, image), image, NOT_FOUND, consumer, posixpath.dirname(path))
        for path, image in finder.linkable(paths).items()
        if may_link(case, consumer, path, image) and not case.platform.libraries.is_runtime(path)
    ]
    return scope + unlinked[:_MAX_DROPPED]


def _c_libraries(case: Case, failures: Sequence[Unresolved]) -> list[str]:
    """System libraries that can be linked, and have a C function that is asked for as C++."""
    parsed = (parse_name(name) for name in names_of(failures[:_MAX_DROPPED]) if name[:2] == "_Z")
    bases = [name.base for name in parsed if name.kind == "function" and not name.scope]
    # A plain word, such as `process`, is in some library or other by chance.
    wanted = [b for b in bases if known_library(b) or re.search(r"[A-Z_\d]", b[1:])]
    finder = case.session.libraries
    system = finder.system if wanted else ()
    linkable = (path for path in system if path.endswith(".so") or stem_of(path) in _KNOWN_STEMS)
    usable = finder.usable(linkable)
    return [path for path in usable if any(map(usable[path].exports.defines, wanted))]
