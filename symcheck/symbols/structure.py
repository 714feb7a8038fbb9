"""The parts of a name: what it is, its scope, and its parameters."""

import functools
import re
from dataclasses import dataclass, replace
from typing import Literal

from symcheck.symbols.demangling import demangle

NameKind = Literal[
    "c",
    "function",
    "variable",
    "vtable",
    "typeinfo",
    "typeinfo-name",
    "vtt",
    "thunk",
    "guard",
    "tls",
    "other",
]

_SPECIAL: dict[str, NameKind] = {
    "vtable for ": "vtable",
    "typeinfo for ": "typeinfo",
    "typeinfo name for ": "typeinfo-name",
    "VTT for ": "vtt",
    "non-virtual thunk to ": "thunk",
    "virtual thunk to ": "thunk",
    "covariant return thunk to ": "thunk",
    "guard variable for ": "guard",
    "TLS init function for ": "tls",
    "TLS wrapper function for ": "tls",
    "construction vtable for ": "other",
    "transaction clone for ": "other",
    "template parameter object for ": "other",
}
_PREFIX = re.compile("|".join(_SPECIAL) + r"|reference temporary #\d+ for ")
_MAX_TEXT = 1 << 16
_C_NAME = re.compile(r"[^\s:(<\[]*")
# Punctuation that looks like a bracket or a separator but is not one.
_NOT_SYNTAX = re.compile(
    r'(?<=\boperator)(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[<>]=?|,|"" ?)(?: (?=<))?'
    r"|->|<<|<=|>=|(?<=\))(?<!operator\(\))<|(?<=\))(?: const| volatile| &&?){1,3}(?=::)"
)
_BRACKET = re.compile(r"[<>(){}\[\]]")
_CLOSERS = {"<": ">", "(": ")", "{": "}", "[": "]"}
_CALL = re.compile(r"\((#*)\)((?: ?(?:const|volatile|restrict|&))*)(?: \[#*\])*\Z")
_DECLARATOR = re.compile(r" \((#+)\) ?(?:\(#*\)|\[#*\])[^:()]*\Z")
_OPERATOR = re.compile(r"(?<![^ :*&])operator\b")
_SUFFIXES = re.compile(r"(?:\[abi:[^\]]*\])+")


@dataclass(frozen=True)
class Name:
    """A symbol's structure. `scope` and `base` have no template arguments or ABI tags."""

    kind: NameKind
    scope: tuple[str, ...]
    base: str
    is_template: bool = False
    parameters: tuple[str, ...] | None = None
    qualifiers: str = ""
    template_arguments: tuple[str, ...] = ()
    """Those of the enclosing classes, then the entity's own."""

    @property
    def qualified(self) -> str:
        return "::".join((*self.scope, self.base))


@functools.lru_cache(maxsize=256)
def parse_name(name: str) -> Name:
    """The structure of a mangled, demangled or C name. What cannot be read is "other"."""
    text = demangle(name).strip()
    if len(text) > _MAX_TEXT:
        return Name("other", (), name)
    if _C_NAME.fullmatch(text):
        if text == name.strip():
            is_mangled = text.startswith("_Z") and not re.match(r"_ZGV[b-esn][NM][\dx]", text)
            return Name("other" if is_mangled else "c", (), text)
        return Name("variable", (), text)
    prefix = _PREFIX.match(text)
    if prefix is None:
        return _parse_entity(text)
    return replace(_parse_entity(text[prefix.end() :]), kind=_SPECIAL.get(prefix[0], "other"))


def _parse_entity(text: str) -> Name:
    outline = _outline(text)
    # A function that returns a pointer to a function or an array is written inside that type.
    for _ in range(4):
        declarator = _DECLARATOR.search(outline)
        if declarator is None or not text[: declarator.end(1)].rstrip(" const&").endswith(")"):
            break
        text = text[declarator.start(1) : declarator.end(1)].lstrip("*&")
        outline = _outline(text)
    call = _CALL.search(outline, max(outline.rfind("("), 0))
    end = call.start() if call else len(text)
    parts, arguments, is_template = _path(text[:end], outline[:end], is_function=bool(call))
    name = Name("variable", parts[:-1], parts[-1], is_template, template_arguments=arguments)
    if call is None:
        return name
    parameters = _split_arguments(text[call.start(1) : call.end(1)])
    return replace(name, kind="function", parameters=parameters, qualifiers=call[2].strip())


def _path(
    text: str, outline: str, *, is_function: bool
) -> tuple[tuple[str, ...], tuple[str, ...], bool]:
    """The components of a qualified name, their template arguments, and whether there are any."""
    # A conversion operator's type has spaces and colons of its own.
    operator = _OPERATOR.search(outline, outline.rfind(")") + 1 if ")::" in outline else 0)
    limit = operator.start() if operator else len(outline)
    start = outline.rfind(" ", 0, limit) + 1 if is_function else 0
    pieces = outline[start:limit].split("::")
    pieces[-1] += outline[limit:]
    parts: list[str] = []
    arguments: list[str] = []
    is_template = False
    for piece in pieces:
        part = text[start : start + len(piece)]
        start += len(piece) + 2
        is_conversion = piece.startswith("operator ") and not re.match(r"\w+ (new|delete)\b", piece)
        angle = -1 if is_conversion else piece.find("<")
        if angle >= 0:
            is_template = True
            arguments += _split_arguments(part[angle + 1 : piece.find(">", angle)])
            part = part[:angle]
        elif (parenthesis := piece.find("(")) > 0 and not is_conversion:
            part = part[:parenthesis]
        parts.append(_SUFFIXES.sub("", part).strip().lstrip("*&"))
    return tuple(parts), tuple(arguments), is_template


def _split_arguments(text: str) -> tuple[str, ...]:
    items, start = [], 0
    for piece in _outline(text).split(",") if "," in text else [text]:
        items.append(text[start : start + len(piece)].strip())
        start += len(piece) + 1
    return tuple(filter(None, items))


def _outline(text: str) -> str:
    """The text at the same length, with `#` for whatever is inside brackets."""
    text = _NOT_SYNTAX.sub(lambda match: "%" * len(match[0]), text)
    pieces: list[str] = []
    expected: list[str] = []
    done = 0
    for match in _BRACKET.finditer(text):
        bracket = match[0]
        if bracket in _CLOSERS:
            # Within parentheses `<` may be a comparison, and there is no need to know.
            if bracket == "<" and expected and expected[-1] != ">":
                continue
            if not expected:
                pieces.append(text[done : match.end()])
                done = match.end()
            expected.append(_CLOSERS[bracket])
        elif expected and bracket == expected[-1]:
            expected.pop()
            if not expected:
                pieces.append("#" * (match.start() - done))
                done = match.start()
    return "".join(pieces) + text[done:]
