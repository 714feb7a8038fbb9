"""A missing symbol that no catalogued package has: a third party's, or the project's own."""

import re

from symcheck.causes.from_text import build_suspects as build
from symcheck.causes.from_text import library_suspects as library
from symcheck.causes.from_text.account import LogCase
from symcheck.causes.from_text.build_suspects import likely
from symcheck.evidence.known_libraries import KnownLibrary, known_library
from symcheck.logs import Dialect, ErrorKind
from symcheck.report import Finding, Fix
from symcheck.symbols import Name, demangle, parse_name, string_abi
from symcheck.symbols.equivalence import without_versions

# Namespaces of libraries that are widely used and seldom part of the project that uses them.
_THIRD_PARTY = re.compile(
    r"boost|cv|google|absl|grpc\w*|arrow|parquet|icu\w*|tbb|fmt|spdlog|YAML|re2|llvm|mlir|pcl|geos"
    r"|H5|MPI|nvinfer1|onnx|snappy|leveldb|rocksdb|Aws|ceres|Q[A-Z]\w+|GDAL\w+|OGR\w+|vtk\w+"
)
_FORTRAN_MODULE = re.compile(r"__\w+_MOD_|[a-z]\w*_mp_\w+_$")
_C_PREFIX = re.compile(r"_*([A-Za-z][A-Za-z0-9]+(?=_)|[a-z]{2,}(?=[A-Z])|[A-Z]{2,}|[A-Z][a-z]+)")
_C_TYPE = re.compile(r"[\w *]+")
_CLASS_DATA = ("vtable", "typeinfo", "typeinfo-name", "vtt")


def rank(case: LogCase) -> list[Finding]:
    if not case.symbol:
        return [build.unlinked(case), library.other_version(case), build.undefined(case)]
    name = parse_name(case.symbol)
    if case.error.kind is ErrorKind.SYMBOL_LOOKUP_FAILED:  # ctypes asks by the C name
        return [build.other_linkage(case), library.other_version(case), build.hidden(case)]
    if name.kind == "c" and (known := known_library(case.symbol)):
        return _known(case, known)
    if case.is_plain_library and not case.is_at_link_time:
        copies = [library.shadowed(case), library.other_version(case)]
        return [*copies[:: 1 if case.is_in_system else -1], build.unlinked(case)]
    if known := known_library(case.symbol):
        return _known(case, known)
    return _c_name(case) if name.kind == "c" else _cxx_name(case, name)


def _known(case: LogCase, known: KnownLibrary) -> list[Finding]:
    stem = known.stem
    if case.symbol.startswith("iJIT_"):
        command = (case.conda or case.installer).install("mkl==2024.0.0")
        fix = Fix("go back to an MKL that has them", commands=(command,))
        note = "MKL dropped its `iJIT_` functions in 2024.1"
        return [likely(library.other_version(case, stem, note, fix))]
    unlinked = build.unlinked(case, stem, known.link_flag)
    other, shadowed = library.other_version(case, stem), library.shadowed(case, stem)
    if (case.is_plain_library or case.host) and not case.is_at_link_time:
        return [shadowed, other, unlinked]
    if known.toolchain:
        return [likely(unlinked), other]
    if case.error.dialect is Dialect.MACOS:
        return [unlinked, other, _ignored_by_linker(case)]
    return [unlinked, other, shadowed]


def _c_name(case: LogCase) -> list[Finding]:
    symbol = case.symbol
    undefined, unlinked = build.undefined(case), build.unlinked(case)
    if _FORTRAN_MODULE.match(symbol) or symbol.endswith("ARRAY_API"):
        return [undefined, unlinked, library.other_version(case)]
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
        return [*pair, _ignored_by_linker(case)]
    if case.is_at_link_time or not (case.package or is_from_library or is_own):
        return [*pair, build.other_linkage(case)]
    return [*pair, library.other_version(case)]


def _cxx_name(case: LogCase, name: Name) -> list[Finding]:
    text = demangle(case.symbol)
    top = (*name.scope, name.base)[0]
    undefined, unlinked = build.undefined(case), build.unlinked(case)
    other, built = library.other_version(case), string_abi(case.symbol)
    abi = [] if built is None else [build.other_string_abi(case, built)]
    if name.scope[:2] == ("boost", "python"):
        note = "Boost.Python has one library for each Python, and this may be another's"
        return [unlinked, build.other_python(case, note=note), other]
    if without_versions(text) != text and not case.is_at_link_time:
        note = "the symbol has its library's version in its name"
        return [library.other_version(case, top, note), library.shadowed(case), unlinked]
    if _THIRD_PARTY.fullmatch(top) and not _is_named_after(case, top):
        if case.package and not abi:
            return [other, unlinked, library.shadowed(case)]
        return [*abi, unlinked, other, library.shadowed(case)]
    if not name.scope and name.kind == "function" and not name.is_template:
        if known_library(name.base) or "glibc" in case.catalogue.having(name.base):
            return [likely(build.other_linkage(case)), unlinked]
        if all(map(_C_TYPE.fullmatch, name.parameters or ())):
            return [undefined, build.other_linkage(case), unlinked]
        return [undefined, *abi, unlinked, build.other_signature(case)]
    if name.is_template or name.kind in _CLASS_DATA:
        return [undefined, unlinked, *abi, other]
    if abi:
        return [*abi, undefined, other]
    return [unlinked, undefined, other] if case.is_at_link_time else [undefined, other, unlinked]


def _is_named_after(case: LogCase, word: str) -> bool:
    """Whether the file or its package has the word in its name."""
    names = f"{case.file.partition('.')[0]} {case.package or ''}"
    return len(word) > 2 and word.lower() in names.lower()


def _ignored_by_linker(case: LogCase) -> Finding:
    message = "was linked against a library for another processor"
    return library.foreign(case, message, "Apple's linker skips one with only a warning")
