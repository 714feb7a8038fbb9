"""Which of the loaded libraries was meant to have a missing symbol."""

import re

from symcheck.context.file_case import Case
from symcheck.evidence.symbols.known_libraries import KNOWN_LIBRARIES, known_library
from symcheck.formats.image import Image
from symcheck.formats.names import stem_of
from symcheck.loading.failures import Failure, MissingVersion, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.symbols import parse_name

_NAME_START = r"_Z(?:T[VIS])?N?[KRO]*"
_C_PREFIX = re.compile(r"_*(?:[A-Za-z][A-Za-z0-9]+_|[a-z]{2,}(?=[A-Z])|[A-Z]{2,}(?=[a-z]))")


def by_provider(case: Case) -> dict[Loaded, list[Failure]]:
    """The pending failures by the library that was meant to prevent each."""
    groups: dict[Loaded, list[Failure]] = {}
    known: dict[tuple[Loaded, str | tuple[str, ...]], Loaded | None] = {}
    for failure in case.pending:
        provider = None
        if isinstance(failure, MissingVersion):
            provider = failure.provider
        elif isinstance(failure, Unresolved):
            provider = _named_provider(case, failure)
            if not (provider or failure.symbol.library) and case.is_complete(failure.consumer):
                key = failure.consumer, family_of(failure.name)
                if key not in known:
                    known[key] = _likeliest_provider(case, *key)
                provider = known[key]
        if provider:
            groups.setdefault(provider, []).append(failure)
    return groups


def idle_library(case: Case, consumer: Loaded) -> Loaded | None:
    """Return the only linked library that supplies no symbol. At link time, it must have."""
    idle = [
        library
        for library in case.scope_of(consumer)
        if library.name in consumer.image.needed and not case.is_runtime(library)
        if not case.framework_of(library) and not library.image.satisfies(consumer.image.imports)
    ]
    return idle[0] if len(idle) == 1 and _may_have_supplied(idle[0], consumer) else None


def _may_have_supplied(library: Loaded, consumer: Loaded) -> bool:
    """Whether a library could have supplied a symbol. A well-known one has only its own."""
    stem = stem_of(library.name)
    if all(row.stem != stem for row in KNOWN_LIBRARIES):
        return True
    homes = (known_library(wanted.name) for wanted in consumer.image.required_imports())
    return any(home and home.stem == stem for home in homes)


def family_of(name: str) -> str | tuple[str, ...]:
    """A C++ name's scopes, or the prefix that a C library gives to all its names."""
    parsed = parse_name(name)
    if parsed.kind == "c":
        prefix = _C_PREFIX.match(name)
        return prefix[0] if prefix else ""
    is_class = parsed.kind in ("vtable", "typeinfo", "typeinfo-name", "vtt")
    return (*parsed.scope, parsed.base) if is_class else parsed.scope


def shared_scope_depth(image: Image, family: str | tuple[str, ...]) -> int:
    """Count the leading scopes that some export shares with the family; 1 for a C prefix."""
    if isinstance(family, str):
        return int(bool(family) and _exports_one(image, family, re.escape(family)))
    if family[:1] == ("std",):
        return 0
    for depth in range(len(family), 0, -1):
        encoded = [f"{len(part)}{part}" for part in family[:depth]]
        # An ABI tag or template arguments may stand between two scopes.
        pattern = _NAME_START + r"(?:[BI]\w*?)??".join(map(re.escape, encoded))
        if _exports_one(image, encoded[-1], pattern):
            return depth
    return 0


def _exports_one(image: Image, fragment: str, pattern: str) -> bool:
    matches = re.compile(pattern).match
    names = image.exports.names_containing(fragment)
    return any(matches(name[:1000]) and image.exports.defines(name) for name in names)


def _named_provider(case: Case, failure: Unresolved) -> Loaded | None:
    load, reference = case.attempt.load_of(failure.consumer), failure.symbol
    if failure.is_bound:
        edges = (edge for edge in load.after.edges[failure.consumer] if not reference.version)
        named = (edge.provider for edge in edges if edge.name == reference.library)
        return next(named, load.after.requested.get(reference.library or ""))
    if known := known_library(reference.name):
        names = re.compile(rf"{re.escape(known.stem)}(\.so|[-_])")
        return next(
            (lib for lib in case.scope_of(failure.consumer) if names.match(lib.file_name)), None
        )
    return None


def _likeliest_provider(
    case: Case, consumer: Loaded, family: str | tuple[str, ...]
) -> Loaded | None:
    executable = case.attempt.load.before.executable
    scope = case.scope_of(consumer)
    others = [
        lib for lib in scope if lib not in (consumer, executable) and not case.is_runtime(lib)
    ]
    closeness = {library: shared_scope_depth(library.image, family) for library in others}
    best = max(closeness, key=closeness.__getitem__, default=None)
    if best and closeness[best]:
        return best
    # Nothing in the name tells, but two owners of one file are reason enough to suspect it.
    owners = case.target.installed.owners
    return next(
        (lib for lib in others if lib.parent is consumer and len(owners(lib.path)) > 1), None
    )
