"""Whether two names mean the same entity, and if so, what sets them apart."""

import functools
import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, takewhile, zip_longest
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
        is_tagged = f"_Z{len(needed.base)}{needed.base}B5cxx11" in (missing, candidate)
        found = _linkage_difference(needed, offered, is_tagged)
        return found and _describe(*found, readable(missing), readable(candidate))
    if needed.kind != offered.kind or _identity(needed) != _identity(offered):
        return None
    found = _signature_difference(missing, candidate)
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
    """Return the spellings that Fortran compilers give a name, before underscores."""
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


def _linkage_difference(
    needed: Name, offered: Name, is_tagged: bool
) -> tuple[DifferenceKind, int] | None:
    if needed.kind == offered.kind:
        stem = offered.base.rstrip("_")
        if needed == offered or stem not in fortran_spellings(needed.base):
            return None
        return "underscore", int(stem != needed.base.rstrip("_"))
    cxx = offered if needed.kind == "c" else needed
    if needed.base == offered.base and is_tagged:  # the old ABI leaves a global's name bare
        return "string-abi", 0
    if needed.base == offered.base and may_have_c_linkage(cxx):
        return "extern-c", len(cxx.scope)
    return None


def _identity(name: Name) -> str:
    """The qualified name, less all that varies between builds of one entity."""
    return re.sub(r"(?<=^std::)basic_", "", _normal_forms(name.qualified)[-1])


@functools.lru_cache(maxsize=256)
def _normal_forms(name: str) -> tuple[str, ...]:
    return tuple(accumulate(_STEPS, lambda text, step: step(text), initial=abi_neutral(name)))


def _signature_difference(missing: str, candidate: str) -> tuple[DifferenceKind, int] | None:
    texts = demangle(missing), demangle(candidate)
    if texts[0] == texts[1] or _heading(texts[0]) != _heading(texts[1]):
        return None
    ours, theirs = _normal_forms(missing), _normal_forms(candidate)
    for rank, kind in enumerate(_KINDS):
        if ours[rank] == theirs[rank]:
            if kind == "string-abi" and (string_abi(missing) == 1) == (string_abi(candidate) == 1):
                return ("abi-tag", 3) if string_abi(missing) == 1 else None
            if kind == "constness" and _is_other_instance(missing, candidate):
                break
            return kind, 3 * rank
    needed, offered = parse_name(missing), parse_name(candidate)
    parameters = _list_distance(needed.parameters or (), offered.parameters or ())
    arguments = _list_distance(needed.template_arguments, offered.template_arguments)
    if _is_other_instance(missing, candidate):
        return "template-arguments", 30 + arguments + parameters
    if not parameters and needed.qualifiers != offered.qualifiers:
        return "constness", 18
    if parameters:
        return "parameters", 20 + parameters
    # What is left is a template's return type, or the function around a local name.
    return ("template-arguments", 30) if needed.is_template else None


def _is_other_instance(missing: str, candidate: str) -> bool:
    """Whether two names are different instances of a template, as `f<const T>` and `f<T>`."""
    ours, theirs = (
        [_normal_forms(argument)[-2] for argument in parse_name(name).template_arguments]
        for name in (missing, candidate)
    )
    if parse_name(missing).scope[:1] == ("std",):
        # `std::string` and `std::ostream` are printed without their arguments.
        ours, theirs = (_without_char_defaults(side) for side in (ours, theirs))
    return ours != theirs


def _without_char_defaults(arguments: list[str]) -> list[str]:
    defaults = ("char", "std::char_traits<char>", "std::allocator<char>")
    return [argument for argument in arguments if argument not in defaults]


def _heading(text: str) -> str:
    """Return a special name's prefix, such as "TLS init function for "."""
    match = re.match(r"[A-Za-z -]{1,30} (?:for|to) ", text)
    return match[0] if match else ""


def _list_distance(ours: tuple[str, ...], theirs: tuple[str, ...]) -> int:
    """Counts types that were added or dropped, and to a lesser degree those that moved."""
    ours, theirs = (tuple(_normal_forms(item)[-1] for item in side) for side in (ours, theirs))
    left, right = Counter(ours), Counter(theirs)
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


def _common_start(ours: list[str], theirs: list[str]) -> list[str]:
    pairs = zip(ours, theirs, strict=False)
    return [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _describe(
    kind: DifferenceKind, distance: int, needs: str, provided: str, string_abi_too: bool = False
) -> Difference:
    ours, theirs = _TOKEN.findall(needs), _TOKEN.findall(provided)
    head = _common_start(ours, theirs)
    tail = _common_start(ours[len(head) :][::-1], theirs[len(head) :][::-1])
    start, rest = len("".join(head)), len("".join(tail))
    spans = (start, len(needs) - rest), (start, len(provided) - rest)
    return Difference(kind, needs, provided, *spans, distance, string_abi_too)
