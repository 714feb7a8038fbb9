"""A missing symbol that no catalogued package has: a third party's, or the project's own."""

import re

from symcheck.causes.evidence.known_libraries import KnownLibrary, known_library
from symcheck.causes.from_text import build_suspects as build
from symcheck.causes.from_text import library_suspects as library
from symcheck.causes.from_text.account import Account
from symcheck.causes.from_text.build_suspects import likely
from symcheck.logs import ErrorKind, Platform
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


def rank(account: Account) -> list[Finding]:
    if not account.symbol:
        return [build.unlinked(account), library.other_version(account), build.undefined(account)]
    name = parse_name(account.symbol)
    if account.error.kind is ErrorKind.SYMBOL_LOOKUP_FAILED:  # ctypes asks by the C name
        return [build.other_linkage(account), library.other_version(account), build.hidden(account)]
    if name.kind == "c" and (known := known_library(account.symbol)):
        return _known(account, known)
    if account.is_plain_library and not account.is_at_link_time:
        copies = [library.shadowed(account), library.other_version(account)]
        return [*copies[:: 1 if account.is_in_system else -1], build.unlinked(account)]
    if known := known_library(account.symbol):
        return _known(account, known)
    return _c_name(account) if name.kind == "c" else _cxx_name(account, name)


def _known(account: Account, known: KnownLibrary) -> list[Finding]:
    stem = known.stem
    if account.symbol.startswith("iJIT_"):
        command = (account.conda or account.installer).install("mkl==2024.0.0")
        fix = Fix("go back to an MKL that has them", commands=(command,))
        note = "MKL dropped its `iJIT_` functions in 2024.1"
        return [likely(library.other_version(account, stem, note, fix))]
    unlinked = build.unlinked(account, stem, known.link_flag)
    other, shadowed = library.other_version(account, stem), library.shadowed(account, stem)
    if (account.is_plain_library or account.host) and not account.is_at_link_time:
        return [shadowed, other, unlinked]
    if known.toolchain:
        return [likely(unlinked), other]
    if account.error.platform is Platform.MACOS:
        return [unlinked, other, _ignored_by_linker(account)]
    return [unlinked, other, shadowed]


def _c_name(account: Account) -> list[Finding]:
    symbol = account.symbol
    undefined, unlinked = build.undefined(account), build.unlinked(account)
    if _FORTRAN_MODULE.match(symbol) or symbol.endswith("ARRAY_API"):
        return [undefined, unlinked, library.other_version(account)]
    prefix = _C_PREFIX.match(symbol)
    is_own = bool(prefix and _is_named_after(account, prefix[1]))
    # A library gives all its names one prefix; a project's helpers have none, or a common word.
    is_prefixed = bool(prefix) and not symbol.startswith("_") and not is_own
    is_from_library = is_prefixed and bool(
        re.match(r"[A-Z]{2}|\w{2,4}_|[a-z]{2,4}[A-Z]|\w+_$", symbol)
    )
    pair = (
        [unlinked, undefined]
        if is_from_library or account.is_at_link_time
        else [undefined, unlinked]
    )
    if account.error.platform is Platform.MACOS:
        return [*pair, _ignored_by_linker(account)]
    if account.is_at_link_time or not (account.package or is_from_library or is_own):
        return [*pair, build.other_linkage(account)]
    return [*pair, library.other_version(account)]


def _cxx_name(account: Account, name: Name) -> list[Finding]:
    text = demangle(account.symbol)
    top = (*name.scope, name.base)[0]
    undefined, unlinked = build.undefined(account), build.unlinked(account)
    other, built = library.other_version(account), string_abi(account.symbol)
    abi = [] if built is None else [build.other_string_abi(account, built)]
    if name.scope[:2] == ("boost", "python"):
        note = "Boost.Python has one library for each Python, and this may be another's"
        return [unlinked, build.other_python(account, note=note), other]
    if without_versions(text) != text and not account.is_at_link_time:
        note = "the symbol has its library's version in its name"
        return [library.other_version(account, top, note), library.shadowed(account), unlinked]
    if _THIRD_PARTY.fullmatch(top) and not _is_named_after(account, top):
        if account.package and not abi:
            return [other, unlinked, library.shadowed(account)]
        return [*abi, unlinked, other, library.shadowed(account)]
    if not name.scope and name.kind == "function" and not name.is_template:
        if known_library(name.base) or "glibc" in account.catalogue.having(name.base):
            return [likely(build.other_linkage(account)), unlinked]
        if all(map(_C_TYPE.fullmatch, name.parameters or ())):
            return [undefined, build.other_linkage(account), unlinked]
        return [undefined, *abi, unlinked, build.other_signature(account)]
    if name.is_template or name.kind in _CLASS_DATA:
        return [undefined, unlinked, *abi, other]
    if abi:
        return [*abi, undefined, other]
    return [unlinked, undefined, other] if account.is_at_link_time else [undefined, other, unlinked]


def _is_named_after(account: Account, word: str) -> bool:
    """Whether the file or its package has the word in its name."""
    names = f"{account.file.partition('.')[0]} {account.package or ''}"
    return len(word) > 2 and word.lower() in names.lower()


def _ignored_by_linker(account: Account) -> Finding:
    message = "was linked against a library for another processor"
    return library.foreign(account, message, "Apple's linker skips one with only a warning")
