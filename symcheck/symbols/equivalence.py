"""Rewrites of demangled text, each of which hides one kind of difference between builds."""

import re

_TAG = re.compile(r"\[abi:\w*\]")
_LIBCXX = re.compile(r"(?<=\bstd::)__(?:1|ndk1)::(?:__fs::)?")
# Mangling does not say that a namespace is inline, so they are known by their versioned names.
_VERSION_NAMESPACE = re.compile(
    r"(?<=::)(?:lts_\d\w*|_*[vV]_?\d[\d_]*(?:_[a-z]\w*)?|__\d+|(?:[a-z]+_)?abi\w{0,40}?\d\w{0,40}"
    r"|[a-z]+\d?_v\d{4,}|[A-Z]+_\d\w*_NS|__debug|__cxx1998)::"
)
# An outermost namespace that carries its version, such as `icu_72` or `Imath_3_1`.
_VERSION_SUFFIX = re.compile(r"(?<![\w:])([A-Za-z]+)_(?:\d\d+|\d+(?:_\d+)+)(?=::)")
_STRING_VIEW = re.compile(
    r"(?<![\w:])(?:\w+::){0,4}"
    r"(?:(?:basic_)?string_(?:view|ref)(?:<char(?:,std::char_traits<char>)?>)?|StringPiece)(?!\w)"
)
_VOCABULARY = re.compile(
    r"(?<![\w:])(?:std::experimental|absl|c10|at|boost|nonstd|mpark|tl|gsl|ghc|arrow::util"
    r"|tensorflow::gtl|tsl::gtl)::(?:\w+_lite::|fundamentals_v\d::|variant2::)?"
    r"(?=(?:optional|nullopt_t|variant|monostate|any|span|expected|in_place_t|filesystem)\b)"
)
_CONST = re.compile(r" ?\b(?:const|volatile)\b")


def without_tags(text: str) -> str:
    return _TAG.sub("", text)


def uses_libcxx(text: str) -> bool:
    return _LIBCXX.search(text) is not None


def without_libcxx(text: str) -> str:
    return _LIBCXX.sub("", text)


def without_versions(text: str) -> str:
    return _VERSION_SUFFIX.sub(r"\1", _VERSION_NAMESPACE.sub("", text))


def without_stand_ins(text: str) -> str:
    """Replace each library's pre-C++17 substitute with the standard type."""
    return _VOCABULARY.sub("std::", _STRING_VIEW.sub("std::string_view", text))


def without_const(text: str) -> str:
    return _CONST.sub("", text)
