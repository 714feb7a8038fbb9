"""Demangled text as a programmer writes it: typedefs, and no default template arguments."""

import re

from symcheck.symbols.demangling import demangle

_STD = r"std::(?:__1::|__ndk1::)?"
_STRING = "std::basic_string<char, std::char_traits<char>, std::allocator<char>>"
_ALIAS = re.compile(
    r"(std::(?:__cxx11::|__1::|__ndk1::)?)basic_"
    r"(string|string_view|[io]?stringstream|stringbuf|i?o?stream|streambuf|[io]?fstream|filebuf)"
    rf"<(char|wchar_t)(?:, {_STD}char_traits<\3>)?(?:, {_STD}allocator<\3>)?>"
)
_DEFAULT = re.compile(
    rf", {_STD}(?:allocator|char_traits|default_delete|less|hash|equal_to)<",
)
_CONTAINER = re.compile(
    r"std::(?:__\w+::)?(?:vector|deque|(?:forward_)?list|unique_ptr|basic_\w+"
    r"|(?:unordered_)?(?:multi)?(?:map|set))<\Z"
)
_ANGLES = re.compile(r"([<>])")
_MAX_DEPTH = 64


def readable(name: str) -> str:
    """The demangled name, with `std::string` for its long form and no default allocators."""
    return shorten(demangle(name).replace("::__cxx11::", "::"))


def shorten(text: str) -> str:
    """Shortens standard types, but keeps the namespaces and tags that show their ABI."""
    if "<" not in text:
        return text
    text = text.replace("> >", ">>").replace("> >", ">>")
    # By far the commonest alias, and much quicker to replace as it stands.
    text = text.replace(_STRING, "std::string")
    if "basic_" in text:
        text = _ALIAS.sub(_alias, text)
    return _drop_defaults(text) if _DEFAULT.search(text) else text


def _alias(match: re.Match[str]) -> str:
    return match[1] + ("w" if match[3] == "wchar_t" else "") + match[2]


def _drop_defaults(text: str) -> str:
    outer: list[list[str]] = []
    current: list[str] = []
    for piece in _ANGLES.split(text):
        if piece == "<":
            if len(outer) > _MAX_DEPTH:
                return text
            outer.append(current)
            current = []
        elif piece == ">" and outer:
            arguments = "".join(current)
            current = outer.pop()
            if arguments.endswith(">") and _CONTAINER.search(current[-1][-40:] + "<"):
                arguments = _without_defaults(arguments)
            current.append(f"<{arguments}>")
        else:
            current.append(piece)
    return "<".join("".join(pieces) for pieces in [*outer, current])


def _without_defaults(arguments: str) -> str:
    """Drops trailing arguments that are a default applied to the leading ones."""
    for match in reversed(list(_DEFAULT.finditer(arguments))[-_MAX_DEPTH:]):
        kept, subject = arguments[: match.start()], arguments[match.end() : -1]
        if f"{kept}, ".startswith(f"{subject}, ") or _is_map_value_type(subject, kept):
            arguments = kept
    return arguments


def _is_map_value_type(subject: str, map_arguments: str) -> bool:
    pair = re.fullmatch(rf"{_STD}pair<(.*)>", subject)
    if pair is None:
        return False
    entry = pair[1].replace(" const", "")
    return f"{map_arguments.replace(' const', '')}, ".startswith(f"{entry}, ")
