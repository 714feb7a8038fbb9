"""A missing symbol that no catalogued package has: a third party's, or the project's own."""

import re

from symcheck.context.log_case import LogCase
from symcheck.evidence.symbols.known_libraries import (
    BUILT_FOR_EACH_PYTHON,
    WIDELY_USED,
    KnownLibrary,
    dropped_with,
    known_library,
)
from symcheck.leads.lead import Lead, Suspicion, likely
from symcheck.logs.kinds import Dialect, ErrorKind
from symcheck.symbols import Name, demangle, parse_name, string_abi
from symcheck.symbols.equivalence import without_versions

_FORTRAN_MODULE = re.compile(r"__\w+_MOD_|[a-z]\w*_mp_\w+_$")
_C_PREFIX = re.compile(r"_*([A-Za-z][A-Za-z0-9]+(?=_)|[a-z]{2,}(?=[A-Z])|[A-Z]{2,}|[A-Z][a-z]+)")
_C_TYPE = re.compile(r"[\w *]+")
_CLASS_DATA = ("vtable", "typeinfo", "typeinfo-name", "vtt")


def other_symbol_leads(case: LogCase) -> list[Lead]:
    if not case.symbol:
        return [*map(Lead, (Suspicion.NOT_LINKED, Suspicion.OTHER_VERSION, Suspicion.NOT_DEFINED))]
    name = parse_name(case.symbol)
    if case.error.kind is ErrorKind.SYMBOL_LOOKUP_FAILED:
        return _failed_lookup_leads(case)
    if name.kind == "c" and (known := known_library(case.symbol)):
        return _known_library_leads(case, known)
    if case.is_plain_library and not case.is_at_link_time:
        copies = [Lead(Suspicion.OTHER_COPY), Lead(Suspicion.OTHER_VERSION)]
        return [*(copies if case.is_in_system else reversed(copies)), Lead(Suspicion.NOT_LINKED)]
    if known := known_library(case.symbol):
        return _known_library_leads(case, known)
    return _c_name_leads(case) if name.kind == "c" else _cxx_name_leads(case, name)


def _failed_lookup_leads(case: LogCase) -> list[Lead]:
    """Return leads for a function that ctypes or cffi asked one library for."""
    if re.fullmatch(r"python[\d.]*", case.file):
        note = "`find_library` found nothing, so ctypes asked the interpreter for the function"
        known = known_library(case.symbol)
        name = f"{known.stem}.so" if known else ""
        return [Lead(Suspicion.ABSENT, name, note), Lead(Suspicion.UNREACHABLE, name)]
    if case.is_plain_library:  # it has releases, and the binding is for another
        pair = [Lead(topic, case.file) for topic in (Suspicion.OTHER_VERSION, Suspicion.OTHER_COPY)]
        return [*pair, Lead(Suspicion.OTHER_LINKAGE)]
    return [*map(Lead, (Suspicion.OTHER_LINKAGE, Suspicion.OTHER_VERSION, Suspicion.NOT_EXPORTED))]


def _known_library_leads(case: LogCase, known: KnownLibrary) -> list[Lead]:
    stem = known.stem
    if dropped := dropped_with(case.symbol):
        note = f"{dropped.title} dropped its `{dropped.prefix}` functions in {dropped.dropped_in}"
        return [likely(Lead(Suspicion.OTHER_VERSION, stem, note))]
    unlinked = Lead(Suspicion.NOT_LINKED, stem, flags=(known.link_flag,))
    other, shadowed = Lead(Suspicion.OTHER_VERSION, stem), Lead(Suspicion.OTHER_COPY, stem)
    if (case.is_plain_library or case.host) and not case.is_at_link_time:
        return [shadowed, other, unlinked]
    if known.toolchain:
        return [likely(unlinked), other]
    if case.error.dialect is Dialect.MACOS:
        return [unlinked, other, Lead(Suspicion.SKIPPED_BY_LINKER)]
    if case.package:  # an installed module has worked for someone, so it is linked
        return [other, shadowed, unlinked]
    return [unlinked, other, shadowed]


def _c_name_leads(case: LogCase) -> list[Lead]:
    symbol = case.symbol
    undefined, unlinked = Lead(Suspicion.NOT_DEFINED), Lead(Suspicion.NOT_LINKED)
    if _FORTRAN_MODULE.match(symbol) or symbol.endswith("ARRAY_API"):
        return [undefined, unlinked, Lead(Suspicion.OTHER_VERSION)]
    prefix = _C_PREFIX.match(symbol)
    is_own = bool(prefix and _is_named_after(case, prefix[1]))
    # A library gives all its names one prefix; a project's helpers have none, or a common word.
    is_prefixed = bool(prefix) and not symbol.startswith("_") and not is_own
    is_from_library = is_prefixed and bool(
        re.match(r"[A-Z]{2}|\w{2,4}_|[a-z]{2,4}[A-Z]|\w+_$", symbol)
    )
    pair = (
        [unlinked, undefined] if is_from_library or case.is_at_link_time else [undefined, unlinked]
    )
    if case.error.dialect is Dialect.MACOS:
        return [*pair, Lead(Suspicion.SKIPPED_BY_LINKER)]
    if case.is_at_link_time or not (case.package or is_from_library or is_own):
        return [*pair, Lead(Suspicion.OTHER_LINKAGE)]
    return [*pair, Lead(Suspicion.OTHER_VERSION)]


def _cxx_name_leads(case: LogCase, name: Name) -> list[Lead]:
    text = demangle(case.symbol)
    top = (*name.scope, name.base)[0]
    undefined, unlinked = Lead(Suspicion.NOT_DEFINED), Lead(Suspicion.NOT_LINKED)
    other, built = Lead(Suspicion.OTHER_VERSION), string_abi(case.symbol)
    abi = [] if built is None else [Lead(Suspicion.OTHER_STRING_ABI, string_abi=built)]
    if title := BUILT_FOR_EACH_PYTHON.get(name.scope[:2]):
        note = f"{title} has one library for each Python, and this may be another's"
        return [unlinked, Lead(Suspicion.OTHER_PYTHON, note=note), other]
    if without_versions(text) != text and not case.is_at_link_time:
        note = "the symbol has its library's version in its name"
        return [Lead(Suspicion.OTHER_VERSION, top, note), Lead(Suspicion.OTHER_COPY), unlinked]
    if re.fullmatch(WIDELY_USED, top) and not _is_named_after(case, top):
        if case.package and not abi:
            return [other, unlinked, Lead(Suspicion.OTHER_COPY)]
        return [*abi, unlinked, other, Lead(Suspicion.OTHER_COPY)]
    if not name.scope and name.kind == "function" and not name.is_template:
        if known_library(name.base) or "glibc" in case.catalogue.having(name.base):
            return [likely(Lead(Suspicion.OTHER_LINKAGE)), unlinked]
        if all(map(_C_TYPE.fullmatch, name.parameters or ())):
            return [undefined, Lead(Suspicion.OTHER_LINKAGE), unlinked]
        return [undefined, *abi, unlinked, Lead(Suspicion.OTHER_SIGNATURE)]
    if name.is_template or name.kind in _CLASS_DATA:
        return [undefined, unlinked, *abi, other]
    if abi:
        return [*abi, undefined, other]
    return [unlinked, undefined, other] if case.is_at_link_time else [undefined, other, unlinked]


def _is_named_after(case: LogCase, word: str) -> bool:
    """Whether the file or its package has the word in its name."""
    names = f"{case.file.partition('.')[0]} {case.package or ''}"
    return len(word) > 2 and word.lower() in names.lower()
