"""Whether two names mean the same entity, and if so, what sets them apart."""

import functools
import os.path
import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from typing import Literal

from symcheck.symbols import equivalence
from symcheck.symbols.abi import abi_neutral, string_abi
from symcheck.symbols.demangling import demangle
from symcheck.symbols.shortening import readable, shorten
from symcheck.symbols.structure import Name, parse_name

DifferenceKind = Literal[
    "string-abi",
    "inline-namespace",
    "standard-library",
    "cxx-standard",
    "constness",
    "parameters",
    "template-arguments",
    "extern-c",
    "underscore",
    "abi-tag",
]

# Applied one on top of the other, from the least difference to the greatest.
_STEPS = (
    equivalence.without_tags,
    equivalence.without_libcxx,
    equivalence.without_versions,
    equivalence.without_stand_ins,
    equivalence.without_const,
)
_KINDS: tuple[DifferenceKind, ...] = (
    "string-abi",
    "abi-tag",
    "standard-library",
    "inline-namespace",
    "cxx-standard",
    "constness",
)
_TOKEN = re.compile(r"\[abi:\w*\]|\w+(?:::)?|.", re.DOTALL)
_VARIANT = re.compile(r"[CD][0-5](?=[EIB])|^_ZT[hvc][hvn\d_]+")


@dataclass(frozen=True)
class Difference:
    """How a near miss differs. A span is empty where the other side only adds something."""

    kind: DifferenceKind
    needs: str
    provided: str
    needs_span: tuple[int, int]
    provided_span: tuple[int, int]
    distance: int = 0
    string_abi_too: bool = False
    """The string ABI differs besides what `kind` says, so never true for "string-abi"."""


def compare(missing: str, candidate: str) -> Difference | None:
    """How `candidate` differs from `missing`, or None unless they are the same entity."""
    needed, offered = parse_name(missing), parse_name(candidate)
    if "c" in (needed.kind, offered.kind):
        found = _linkage(needed, offered)
        return found and _describe(*found, readable(missing), readable(candidate))
    if needed.kind != offered.kind or _identity(needed) != _identity(offered):
        return None
    found = _signature(missing, candidate)
    if found is None:
        return None
    kind, distance = found
    abi_differs = _abi_differs(kind, missing, candidate)
    if abi_differs or kind == "string-abi":
        texts = shorten(demangle(missing)), shorten(demangle(candidate))
    else:
        texts = readable(missing), readable(candidate)
    # Constructor variants and thunk offsets are not in the text, but only the same one links.
    other_variant = _VARIANT.findall(missing)[:1] != _VARIANT.findall(candidate)[:1]
    return _describe(kind, distance + abi_differs + other_variant, *texts, abi_differs)


def fortran_spellings(name: str) -> tuple[str, ...]:
    """What compilers make of a routine's name, before they add underscores."""
    stem = name.rstrip("_") or name
    return tuple(dict.fromkeys((stem, stem.lower(), stem.upper())))


def may_have_c_linkage(name: Name) -> bool:
    """Whether `extern "C"` could have been meant for this C++ name."""
    if name.kind not in ("function", "variable") or name.is_template or name.qualifiers:
        return False
    if not name.base.isidentifier():
        return False
    if not name.scope:
        return True
    # A class looks like a namespace, and `File::close()` or `at::sin(Tensor)` is not libc's.
    in_namespace = all(part.islower() and part not in ("std", name.base) for part in name.scope)
    plain = all(
        not re.search("[&<]", parameter) and ("::" not in parameter or parameter.endswith("*"))
        for parameter in name.parameters or ()
    )
    return in_namespace and plain


def _linkage(needed: Name, offered: Name) -> tuple[DifferenceKind, int] | None:
    if needed.kind == offered.kind:
        stem = offered.base.rstrip("_")
        if needed == offered or stem not in fortran_spellings(needed.base):
            return None
        return "underscore", int(stem != needed.base.rstrip("_"))
    cxx = offered if needed.kind == "c" else needed
    if needed.base == offered.base and may_have_c_linkage(cxx):
        return "extern-c", len(cxx.scope)
    return None


def _identity(name: Name) -> str:
    """The qualified name, less all that varies between builds of one entity."""
    text = abi_neutral(name.qualified)
    for step in _STEPS:
        text = step(text)
    return re.sub(r"(?<=^std::)(?:basic_|w(?=string|[io]+stream))", "", text)


@functools.lru_cache(maxsize=16)
def _forms(name: str) -> tuple[str, ...]:
    return tuple(accumulate(_STEPS, lambda text, step: step(text), initial=abi_neutral(name)))


def _signature(missing: str, candidate: str) -> tuple[DifferenceKind, int] | None:
    texts = demangle(missing), demangle(candidate)
    if texts[0] == texts[1] or _heading(texts[0]) != _heading(texts[1]):
        return None
    ours, theirs = _forms(missing), _forms(candidate)
    for rank, kind in enumerate(_KINDS):
        if ours[rank] == theirs[rank]:
            if kind == "string-abi" and string_abi(missing) == string_abi(candidate):
                return ("abi-tag", 3) if string_abi(missing) == 1 else None
            return kind, 3 * rank
    needed, offered = parse_name(ours[-2]), parse_name(theirs[-2])
    parameters = _list_distance(needed.parameters or (), offered.parameters or ())
    arguments = _list_distance(needed.template_arguments, offered.template_arguments)
    if arguments or needed.is_template != offered.is_template:
        return "template-arguments", 30 + arguments + parameters
    if needed.parameters == offered.parameters and needed.qualifiers != offered.qualifiers:
        return "constness", 18
    if parameters:
        return "parameters", 20 + parameters
    # What is left is a template's return type, or the function around a local name.
    return ("template-arguments", 30) if needed.is_template else None


def _heading(text: str) -> str:
    """Tells apart the special names that share a kind, such as the two TLS functions."""
    match = re.match(r"[A-Za-z -]{1,30} (?:for|to) ", text)
    return match[0] if match else ""


def _list_distance(ours: tuple[str, ...], theirs: tuple[str, ...]) -> int:
    """Counts types that were added or dropped, and to a lesser degree those that moved."""
    left, right = (Counter(map(equivalence.without_const, side)) for side in (ours, theirs))
    changed = max((left - right).total(), (right - left).total())
    moved = any(a != b for a, b in zip_longest(ours, theirs))
    return 4 * changed + abs(len(ours) - len(theirs)) + moved


def _abi_differs(kind: DifferenceKind, missing: str, candidate: str) -> bool:
    if kind == "string-abi" or any(
        equivalence.uses_libcxx(demangle(name)) for name in (missing, candidate)
    ):
        return False
    abis = {string_abi(missing), string_abi(candidate)}
    # With other parameters, a side that shows no ABI may simply have no string.
    same_types = kind not in ("parameters", "template-arguments")
    return abis == {0, 1} or (same_types and abis == {1, None})


def _describe(
    kind: DifferenceKind, distance: int, needs: str, provided: str, string_abi_too: bool = False
) -> Difference:
    ours, theirs = _TOKEN.findall(needs), _TOKEN.findall(provided)
    head = os.path.commonprefix([ours, theirs])
    tail = os.path.commonprefix([ours[len(head) :][::-1], theirs[len(head) :][::-1]])
    start, rest = len("".join(head)), len("".join(tail))
    spans = (start, len(needs) - rest), (start, len(provided) - rest)
    return Difference(kind, needs, provided, *spans, distance, string_abi_too)
