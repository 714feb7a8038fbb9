"""Shell lines as words that remember their spelling, where that spelling can run nothing.

shlex forgets the spelling, splits `$(...)` at its spaces, and keeps the backslash of `"\\$"`.
"""

import os
import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from symcheck.errors import InputError

_MAX_LINE, _MAX_TOKENS = 4 << 20, 100_000  # blanks count as tokens
_SUBSTITUTION = r"""\$\((?>[^()]|\((?>[^()]|\([^()]*+\))*+\))*+\)|`[^`]*+`"""
_TOKEN = re.compile(
    # A paste often loses the newline of a continuation, and leaves the backslash between spaces.
    r"(?P<gap>[ \t\r\xa0]++|\\[ \t\r]*+\n|\\(?:[ \t]|\Z)|#[^\n]*+)"
    r"|(?P<redirection>(?:\d?|&)[<>]++&?)"
    r"|(?P<separator>[;&|\n]++)"
    rf"""|(?P<word>(?>'[^']*+'|"(?>\\.|{_SUBSTITUTION}|[^"\\])*+"|\\\r?\n|\\.|{_SUBSTITUTION}"""
    r"""|[^ \t\r\n\xa0;&|<>'"\\`$]|\$(?!\()|\\\Z)++)""",
    re.DOTALL,
)
_QUOTED = re.compile(
    rf"""'([^']*+)'|"((?>\\.|{_SUBSTITUTION}|[^"\\])*+)"|\\\r?\n|\\(.)|({_SUBSTITUTION})""",
    re.DOTALL,
)
_ESCAPE_IN_QUOTES = re.compile(r'\\\n|\\([$`"\\])')
# `$ORIGIN` is the loader's: build tools print it bare, and a shell would expand it to nothing.
# `$IFS` would split one word into several.
_VARIABLE = r"\$(?!\{?(?:ORIGIN|IFS)\b)(?:[A-Za-z_]\w*+|\{[A-Za-z_]\w*+(?:\[[@*]\])?\})"
_INERT = re.compile(
    rf"""(?>[\w@%+=:,./*?~-]|\\.|'[^']*+'|{_VARIABLE}|"(?>[^"\\$`!]|\\.|{_VARIABLE})*+")++"""
)
_LIVE_VARIABLE = re.compile(rf"\\.|'[^']*+'|({_VARIABLE})")
_ACTIVE = re.compile(r"""\\.|'[^']*+'|([$`])""")


class Word(NamedTuple):
    value: str  # without its quotes; variables stay unexpanded
    shell: str
    defused: bool = False  # a shell would have run or expanded a part of it, and now will not

    @property
    def expands(self) -> bool:
        """Whether its value still holds a variable or a command, as the user typed it."""
        if self.defused:
            return "ORIGIN" not in self.value
        return self.shell != quote(self.value) and any(_LIVE_VARIABLE.findall(self.shell))

    @classmethod
    def literal(cls, value: str) -> "Word":
        return cls(value, quote(value))


def quote(value: str) -> str:
    """Quote like shlex.quote, but escape control characters, to keep one printable line."""
    if value.isprintable():
        return shlex.quote(value)
    try:
        data = os.fsencode(value)
    except UnicodeEncodeError:
        data = value.encode("utf-8", "surrogatepass")
    plain = set(range(32, 127)) - set(b"'\\!")
    return "$'" + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + "'"


def respell(value: str, origin: Iterable[Word]) -> Word:
    """A word made from parts of others, in which their variables still expand."""
    live = {name for word in origin for name in _LIVE_VARIABLE.findall(word.shell) if name}
    parts = [part for part in re.split(f"({_VARIABLE})", value) if part]
    if live.isdisjoint(parts):
        return Word.literal(value)
    return Word(value, "".join(f'"{part}"' if part in live else quote(part) for part in parts))


def split_commands(line: str) -> list[list[Word]]:
    """The simple commands of a line, without their redirections and comments."""
    if len(line) > _MAX_LINE:
        raise InputError("the command is too long")
    commands: list[list[Word]] = [[]]
    position, redirected = 0, False
    for _ in range(_MAX_TOKENS):
        if position >= len(line):
            return [words for words in commands if words]
        if not (token := _TOKEN.match(line, position)):
            raise InputError("the command has a quote or a bracket that is never closed")
        position = token.end()
        if token.lastgroup == "separator":
            commands.append([])
        elif token.lastgroup == "word" and not redirected:
            commands[-1].append(_word(token[0]))
        if token.lastgroup != "gap":
            redirected = token.lastgroup == "redirection"
    raise InputError("the command is too long")


def _word(text: str) -> Word:
    value = _QUOTED.sub(_unquote, text)
    for spelling in (text, re.sub(r"\\\r?\n", "", text)):
        inert = spelling.isprintable() and _INERT.fullmatch(spelling)
        if inert and _QUOTED.sub(_unquote, spelling) == value:
            return Word(value, spelling)
    return Word(value, quote(value), defused=any(_ACTIVE.findall(text)))


def _unquote(match: re.Match[str]) -> str:
    if match[2] is not None:
        return _ESCAPE_IN_QUOTES.sub(lambda escape: escape[1] or "", match[2])
    return match[1] or match[3] or match[4] or ""
