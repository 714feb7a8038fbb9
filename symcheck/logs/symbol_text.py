"""Find where a symbol ends, though it was demangled, wrapped, cut short or run into a word."""

import re
from dataclasses import dataclass
from functools import lru_cache

from symcheck.symbols import demangle

_LONGEST = 4096
_MOST_WRAPS = 12
_TOKEN = re.compile(rf"[A-Za-z_$][\w$]{{0,{_LONGEST}}}+", re.ASCII)
_CONTINUATION = re.compile(rf"(?: *+\n| )([\w$]{{1,{_LONGEST}}}+)", re.ASCII)
_ENDS_LINE = re.compile(r" *+(?:\n|\Z|, version )")
_ELLIPSIS = re.compile(r"\.\.\.| ?\[\.\.\.\]| ?[<\[(]truncated")
_SPECIAL_NAME = re.compile(
    r"(?:typeinfo name|typeinfo|(?:construction )?vtable|VTT|guard variable|TLS \w++ function) for "
    r"|(?:non-)?virtual thunk to |(?=operator[ (<>=+*\[])"
)
_OPERATOR = re.compile(r"operator(?:\(\)|[-+*/%^&|~!=<>,]{1,3} ?(?=[(<])| [\w: *&]{1,80}+)")
_QUALIFIERS = re.compile(r"(?> const| volatile| &&?(?= *+(?:\n|\Z)))*+")
_RETURN_TYPE = re.compile(r"(?>(?:unsigned|const|void|bool|int|long|float|double|char)[*&]?+ )++")
_TEMPLATE_FUNCTION = re.compile(r"[*&]*+(?: const[*&]*+)? (?=[\w:]++<)")
_NEXT_WORD = re.compile(r"[A-Z][a-z]{2,}\w*|[A-Z]{5,}|I|I[fnst]|My|We|Hi|Do|No|[a-z]{2,}")
# Most lower-case letters are also parameter types, so these can make a longer valid name.
_VALID_BUT_A_WORD = re.compile(r"[A-Z](?=[a-z]*[eo])[a-z]{3,}|and|the|when|while|how|does|also")
# Any word could be the end of a C name, so only the start of a sentence is taken off one.
_SENTENCE = re.compile(
    r"Traceback \(most|During handling|Aborted|Segmentation fault|ImportError:(?! symbol not)"
    r"|Failed to|Please|Thanks|Still [a-z]|Same (?:here|error|issue|problem)|How (?:to|can|do)"
    r"|I (?:am|have|tried|use|think|get)|Any(?:one| idea| help)|The [a-z]"
)
_NARROWEST_WRAP = 40
_TERMINAL_WIDTHS = (79, 80, 100, 119, 120, 132)


@dataclass(frozen=True)
class SymbolText:
    """A name, and the position in the text after it."""

    name: str
    end: int
    truncated: bool = False


def looks_like_code(name: str) -> bool:
    """Whether a name cannot be an ordinary word, as in "an undefined symbol error"."""
    return bool(re.search(r"_|::|\(|[a-z][A-Z]|[A-Za-z]\d|^[A-Z]{2,}[a-z]", name))


def read_symbol(text: str, start: int, *, underscored: bool = False) -> SymbolText | None:
    """Read the symbol at `start`. `underscored` says that the platform prefixes an underscore."""
    token = _TOKEN.match(text, start)
    if not token:
        return None
    name, end = token[0], token.end()
    if name.startswith(("_Z", "__Z")) and not name.startswith("_ZGV" + name[4:5].lower()):
        return _read_mangled(text, "_" + name.lstrip("_"), end)
    if name.startswith("Z"):  # Markdown takes `_ZN...S0_` for italics, and shows neither end
        for restored in (f"_{name}", f"_{name}_"):
            if _is_valid(restored):
                return SymbolText(restored, end)
    if demangled := _read_demangled(text, start):
        return demangled
    if underscored and name != "_":
        name = name.removeprefix("_")
    return _read_plain_name(text, name, end)


def _column(text: str, position: int) -> int:
    return position - text.rfind("\n", 0, position) - 1


@lru_cache(maxsize=256)
def _is_valid(name: str) -> bool:
    text = demangle(name)
    # The demangler accepts parameters after `void`, which no compiler writes.
    return text != name and "(void, " not in text and not text.endswith(", void)")


def _read_mangled(text: str, name: str, end: int) -> SymbolText:
    joined, joined_end = name, end
    best = _whole_name(name, end)
    for _ in range(_MOST_WRAPS):
        more = _CONTINUATION.match(text, joined_end)
        if not more or (joined != name and _column(text, joined_end) < _NARROWEST_WRAP):
            break
        piece = more[1]
        alone = "\n" in more[0] and _ENDS_LINE.match(text, more.end())
        is_word = piece.startswith("_Z") or _is_word(piece)
        if is_word and (best or not alone):
            break
        if best and not alone and not ("\n" in more[0] and re.search(r"\d|_", piece)):
            break
        joined, joined_end = joined + piece, more.end()
        if _is_valid(joined):
            best = SymbolText(joined, joined_end)
        elif not _ENDS_LINE.match(text, joined_end):
            best = best or _whole_name(joined, joined_end)
            break
    if best is None:
        return SymbolText(name, end, truncated=True)
    cut = _ELLIPSIS.match(text, best.end) and not demangle(best.name).endswith("()")
    return SymbolText(best.name, best.end, truncated=bool(cut))


def _is_word(piece: str) -> bool:
    return bool(re.fullmatch(r"(?=.*[aeou])[A-Z]?[a-z]+|I[fnst]?|Hi|My|PS|[is]s|in|it|\d+", piece))


def _whole_name(token: str, end: int) -> SymbolText | None:
    """The valid name that is the token, or that the token has before a word."""
    valid = _is_valid(token)
    word = _VALID_BUT_A_WORD if valid else _NEXT_WORD
    cuts = [cut for cut in range(max(len(token) - 30, 3), len(token)) if word.fullmatch(token, cut)]
    # A capital is the surest start of a word. Failing that, take as little away as possible.
    cuts.sort(key=lambda cut: (not token[cut].isupper(), -cut))
    for cut in cuts:
        name = token[:cut]
        if not _is_valid(name):
            continue
        is_function = demangle(name).endswith((")", " const"))
        if is_function or (not valid and (token[cut].isupper() or name.startswith("_ZT"))):
            return SymbolText(name, end - len(token) + cut)
    return SymbolText(token, end) if valid else None


def _read_demangled(text: str, start: int) -> SymbolText | None:
    """Read a C++ name up to the first blank outside brackets, or None for a plain identifier."""
    prefix = _SPECIAL_NAME.match(text, start) or _RETURN_TYPE.match(text, start)
    position = prefix.end() if prefix else start
    limit = min(len(text), start + _LONGEST)
    depth = 0
    while position < limit:
        character = text[position]
        if skipped := _OPERATOR.match(text, position):
            position = skipped.end()
            continue
        if character in "(<[":
            depth += 1
        elif character in ")>]" and depth:
            depth -= 1
            if not depth and character == ")" and not text.startswith("::", position + 1):
                qualifiers = _QUALIFIERS.match(text, position + 1)
                position = qualifiers.end() if qualifiers else position + 1
                break
        elif text.startswith("::", position):
            position += 1
        elif depth:
            if character in "'`\"" or (character == "\n" and not _closes(text, position, depth)):
                break
        elif skipped := _TEMPLATE_FUNCTION.match(text, position):
            position = skipped.end() - 1
        elif not (character.isalnum() or character in "_~$" or _wraps(text, position)):
            break
        position += 1
    name = re.sub(r"(?<=[,])\n| \n", " ", text[start:position]).replace("\n", "").strip()
    if not (prefix or "::" in name or re.match(r"\w++(?:\[abi:\w++\])?[(<](?![./]|fatal)", name)):
        return None
    cut = depth > 0 or name.endswith("::") or bool(_ELLIPSIS.match(text, position))
    return SymbolText(name.rstrip(". ") if cut else name, position, cut)


def _wraps(text: str, position: int) -> bool:
    """Whether a line ends here in the middle of a qualified name."""
    if text[position] != "\n" or "::" not in text[max(position - 60, 0) : position]:
        return False
    rest = re.match(r"\n(?:[\w~]*+::|[\w~]*+[(<]|[\w~]++\[abi:)", text[position : position + 100])
    return rest is not None


def _closes(text: str, position: int, depth: int) -> bool:
    """Whether the next lines close the brackets that are open at the end of this one."""
    for line in text[position + 1 : position + _LONGEST].split("\n")[:8]:
        if not line or ": " in line:
            break
        for character in line:
            depth += (character in "(<[") - (character in ")>]")
            if depth == 0:
                return True
    return False


def _read_plain_name(text: str, name: str, end: int) -> SymbolText:
    start = end - len(name)
    glued = _SENTENCE.search(text, start + 1, end + 20)
    if glued and glued.start() < end and text[glued.start() - 1] != "_":
        return SymbolText(text[start : glued.start()], glued.start())
    more = _CONTINUATION.match(text, end)
    if more and more[0][0] == "\n" and _ENDS_LINE.match(text, more.end()):
        piece = more[1]
        width = _column(text, end)
        is_fragment = looks_like_code(piece) or name.endswith("_") or width in _TERMINAL_WIDTHS
        is_message = piece.endswith("Error") or _SENTENCE.match(piece)
        is_wrapped = width >= _NARROWEST_WRAP and is_fragment
        if is_wrapped and not is_message and not piece.startswith("_Z"):
            return SymbolText(name + piece, more.end())
    return SymbolText(name, end, truncated=bool(_ELLIPSIS.match(text, end)))
