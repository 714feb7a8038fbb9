"""Symbol names: their text, their structure, and how two of them differ."""

from symcheck.symbols.abi import abi_neutral, portable_neutral, string_abi
from symcheck.symbols.demangling import demangle, is_cxx
from symcheck.symbols.difference import Difference, DifferenceKind, compare
from symcheck.symbols.fragments import search_fragments
from symcheck.symbols.shortening import readable
from symcheck.symbols.structure import Name, NameKind, parse_name

__all__ = [
    "Difference",
    "DifferenceKind",
    "Name",
    "NameKind",
    "abi_neutral",
    "compare",
    "demangle",
    "is_cxx",
    "parse_name",
    "portable_neutral",
    "readable",
    "search_fragments",
    "string_abi",
]
