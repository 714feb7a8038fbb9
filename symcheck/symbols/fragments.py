"""Substrings by which a name's near misses are found in a string table."""

import re

from symcheck.symbols import equivalence
from symcheck.symbols.difference import fortran_spellings, may_have_c_linkage
from symcheck.symbols.structure import Name, parse_name

# The classes that mangling abbreviates, and their other spellings.
_ABBREVIATED = {
    "string": ("Ss", "Sb", "12basic_string"),
    "allocator": ("Sa", "9allocator"),
    "istream": ("Si", "13basic_istream"),
    "ostream": ("So", "13basic_ostream"),
    "iostream": ("Sd", "14basic_iostream"),
    "string_view": ("string_view", "string_ref", "11StringPiece"),
}
_FREE_OPERATOR = re.compile(r"_Z(?:N?St(?:3__1|6__ndk1)?)?([a-z][a-zA-Z])")


def search_fragments(name: str) -> tuple[str, ...]:
    """A few substrings, one of which is in every raw name that `compare` pairs with `name`."""
    parsed = parse_name(name)
    if parsed.kind == "c":
        return fortran_spellings(parsed.base)
    if name.startswith("?"):  # Visual C++ puts the name and its scopes first, innermost first
        return (name.partition("@@")[0],)
    if name.startswith("_ZT") and not re.search(r"\d|S[absiod]", name):
        return (name[:4],)  # A built-in type has no identifier to look for.
    if may_have_c_linkage(parsed) or parsed.base == name:
        return (parsed.base,)
    *scope, base = _stable_parts(parsed)
    owner = scope[-1] if scope else ""
    if base.isidentifier() and parsed.base not in parsed.scope[-1:]:
        # Thousands of classes have a `call` or a `get`, so the class then says more.
        is_common = len(base) <= 4 < len(owner) and owner in parsed.scope and scope[0] != "std"
        if not is_common:
            return _spellings(base, in_std=scope == ["std"])
    for index in reversed(range(len(scope))):
        if scope[index].isidentifier() and scope[index] != "std":
            # The outermost may gain a version, as in `icu_72`, and with it another length.
            if index == 0:
                return (scope[0],)
            return _spellings(scope[index], in_std=scope[:index] == ["std"])
    if operator := _FREE_OPERATOR.match(name):
        prefixes = ("St", "__1", "__ndk1") if scope else ("_Z",)
        return tuple(prefix + operator[1] for prefix in prefixes)
    return (name[:4],) if name.startswith("_Z") else ("_Z",)


def _stable_parts(name: Name) -> list[str]:
    """The components of the qualified name that no near miss changes."""
    text = "::".join((*name.scope, name.base if name.base.isidentifier() else "?"))
    text = equivalence.without_libcxx(text.replace("::__cxx11::", "::"))
    return equivalence.without_stand_ins(equivalence.without_versions(text)).split("::")


def _spellings(part: str, *, in_std: bool) -> tuple[str, ...]:
    if in_std and (spellings := _ABBREVIATED.get(part.removeprefix("basic_"))):
        return spellings
    return (_encoded(part),)


def _encoded(identifier: str) -> str:
    return f"{len(identifier.encode('utf-8', 'replace'))}{identifier}"
