"""Cuts a module into its top-level statements, unparsed.

To parse all that a large package imports takes twice as long as the import itself, and nine
tenths of it are functions that the import never calls.
"""

import re
from collections.abc import Iterator
from typing import Any, Protocol

# Each closing quote is optional, so that no text is scanned twice.
LONG_STRING = (
    r'"""(?>[^"]*+(?:(?<=\\)(?<!\\\\)"|"(?!"")))*+[^"]*+(?:""")?'
    r"|'''(?>[^']*+(?:(?<=\\)(?<!\\\\)'|'(?!'')))*+[^']*+(?:''')?"
)
_STRING = LONG_STRING + (
    r'|"(?>[^"\\\n]++|\\.)*+"?'
    r"|'(?>[^'\\\n]++|\\.)*+'?"
)
_GOES_ON = r"\n(?=[\s#)\]}]|(?:else|elif|except|finally)\b)"
_PLAIN = r"""[^"'#\n\\]*+"""
_SPECIAL = rf"\n +|{_GOES_ON}|{_STRING}|#[^\n]*+{_GOES_ON}|\\.?|(?<=[,(\[{{])\n"
_REST = rf"{_PLAIN}(?>(?>{_SPECIAL}){_PLAIN})*+[^\n]*+"
_STATEMENT = re.compile(
    rf"(?>\s++|#[^\n]*+)*+(?P<text>(?>@{_REST}\n)*+"
    r"(?:(?P<definer>def|class|async def) ++(?P<defined>\w++)"
    r"|(?P<importer>import|from|lazy +import|lazy +from)\b"
    r"|(?P<compound>if|try|with|for|while|match)\b"
    r"|(?P<assigned>\w++) *+(?::(?>[^=\n]++|\n(?=[ \t\])]))++)?=(?!=))?"
    rf"{_REST})",
    re.DOTALL,
)
_BODY = re.compile(r":[^\n]*+\n++([ \t]++)(?=\S)")
# An import or a call that stands directly in a class's body, or in a `try` or `if` there.
_IN_CLASS = (
    r"(?:import \w|from \S++ import |\w++ *+(?::[^=\n]++)?= *+[\w.]++\("
    r"|(?:try|if [^\n]*):\n)[^\n]*+"
)
_NEVER_RUN = re.compile(r"""if +(?:(?:\w+\.)?TYPE_CHECKING|__name__ *== *['"]__main__['"]) *:""")


class Texts(Protocol):
    def text(self, path: str) -> str | None: ...


class Piece:
    """Some whole statements of a source. One with a `span` reads its text only when wanted."""

    __slots__ = (
        "_text",
        "cell",
        "class_lines",
        "decorators",
        "kind",
        "line",
        "name",
        "path",
        "span",
    )

    def __init__(
        self,
        path: str,
        text: str | None,
        line: int = 1,
        kind: str = "whole",
        name: str = "",
        *,
        cell: int = 0,
        span: tuple[Texts, int, int] | None = None,
    ) -> None:
        self.span = span
        self.path, self._text, self.line, self.cell = path, text, line, cell
        # For one statement: "def", "class", "import", "compound", "assignment" or "simple".
        self.kind = kind
        self.name = name  # that it defines or assigns
        # The parts of a definition that run as it is made.
        self.decorators = self.class_lines = ""

    @property
    def text(self) -> str:
        if self._text is None:
            assert self.span
            texts, start, end = self.span
            self._text = (texts.text(self.path) or "")[start:end]
        return self._text

    def __getstate__(self) -> tuple[object, ...]:
        """Return the state for the cache, without a text that can be read again."""
        text, parts = None if self.span else self._text, (self.decorators, self.class_lines)
        return self.path, text, self.line, self.kind, self.name, self.cell, self.span, *parts

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.path, self._text, self.line, self.kind, self.name, self.cell, self.span = state[:7]
        self.decorators, self.class_lines = state[7:]


def outline(path: str, texts: Texts, *, is_main: bool = False) -> Iterator[Piece]:
    """Yield a source's top-level statements. A definition's text is read only on demand."""
    source, line, position = texts.text(path) or "", 1, 0
    for found in _STATEMENT.finditer(source):
        start, end = found.span("text")
        if start == end or source[start] in "\"'":
            continue
        line, position = line + source.count("\n", position, start), start
        span = texts, start, end
        # A decorator that names an operator needs that to be registered.
        if found["definer"] and source.find("::", start, found.start("definer")) < 0:
            kind = found["definer"].removeprefix("async ")
            piece = Piece(path, None, line, kind, found["defined"], span=span)
            piece.decorators = source[start : found.start("definer")]
            if kind == "class":
                piece.class_lines = _class_level_lines(source, found.end("defined"), end)
            yield piece
        elif found["assigned"]:
            yield Piece(path, found["text"], line, "assignment", found["assigned"], span=span)
        elif not _NEVER_RUN.match(text := found["text"]) or "\nel" in text or is_main:
            kind = "compound" if found["compound"] else "whole" if found["definer"] else "simple"
            yield Piece(path, text, line, "import" if found["importer"] else kind, span=span)


def _class_level_lines(source: str, start: int, end: int) -> str:
    if not (body := _BODY.search(source, start, end)):
        return ""
    pattern = re.compile(f"\n{body[1]}(?![ @]|def ){_IN_CLASS}")
    lines = "".join(pattern.findall(source, start, end))
    if "import " in lines:  # it may be an example in a docstring
        lines = "".join(pattern.findall(re.sub(LONG_STRING, "''", source[start:end])))
    return lines
