"""libstdc++'s two string ABIs: which one a name shows, and its text without either."""

import re

from symcheck.symbols.demangling import demangle, demangle_portably
from symcheck.symbols.shortening import shorten

_NEW = re.compile(r"::__cxx11::|\[abi:cxx11\]")
_NEW_MANGLED = re.compile(r"7__cxx11|B5cxx11")
# Every type that the new ABI moved into `__cxx11` or tagged.
_OLD = re.compile(
    r"(?<![\w:])std::(?:(?:basic_|w)?(?:string|[io]?stringstream|stringbuf)|list|_List_base"
    r"|(?:collate|messages|moneypunct|numpunct|time_get)(?:_byname)?|money_get|money_put"
    r"|basic_regex|regex_traits|match_results|sub_match|regex_(?:token_)?iterator"
    r"|filesystem::(?:path|filesystem_error|directory_entry|(?:recursive_)?directory_iterator)"
    r"|ios_base::failure)\b"
)
_MAY_BE_OLD = re.compile(r"S[sb]|St\d")
_WORD_AFTER_TEMPLATE = re.compile(r">(?=\w)")
_LOOSE_SPACE = re.compile(r" (?:(?!\w)|(?<!\w ))")


def string_abi(name: str) -> int | None:
    """The value of `_GLIBCXX_USE_CXX11_ABI` that a mangled or demangled name shows, if any."""
    if name.startswith("_Z"):
        if _NEW_MANGLED.search(name):
            return 1
        if not _MAY_BE_OLD.search(name):
            return None
    text = demangle(name)
    if _NEW.search(text):
        return 1
    return 0 if _OLD.search(text) else None


def abi_neutral(name: str) -> str:
    """One text for a name and its twin in the other string ABI, mangled or demangled."""
    return _neutral(name, demangle(name))


def portable_neutral(name: str) -> str:
    """Return `abi_neutral` in a form that is the same on every machine.

    The catalogue stores hashes of it, so any change means making that again.
    """
    return _neutral(name, demangle_portably(name))


def _neutral(name: str, text: str) -> str:
    """Normalise `text`, the demangled form of `name`, and drop its string ABI marks."""
    if text == name:
        if text.isidentifier():
            return text
        text = _squeeze(" ".join(text.split())).replace(",", ", ")
        text = _WORD_AFTER_TEMPLATE.sub("> ", text)
    if "decltype(nullptr)" in text:
        text = re.sub(r"decltype\(nullptr\)(?=\w)", r"\g<0> ", text)
        text = text.replace("decltype(nullptr)", "std::nullptr_t")
    if "cxx11" in text:
        text = text.replace("[abi:cxx11]", "").replace("::__cxx11::", "::")
    return _squeeze(shorten(text))


def _squeeze(text: str) -> str:
    """Remove the spaces that are not between words, in which demanglers differ."""
    return _LOOSE_SPACE.sub("", text.replace(", ", ","))
