"""Cuts a module into its top-level statements, unparsed.

To parse all that a large package imports takes twice as long as the import itself, and nine
tenths of it are functions that the import never calls.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Each closing quote is optional, so that no text is scanned twice.
_STRING = (
    r'"""(?:[^"]*+(?:(?<=\\)(?<!\\\\)"|"(?!"")))*+[^"]*+(?:""")?'
    r"|'''(?:[^']*+(?:(?<=\\)(?<!\\\\)'|'(?!'')))*+[^']*+(?:''')?"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'(?:[^'\\\n]++|\\.)*+'?"
)
_GOES_ON = r"\n(?=[\s#)\]}]|(?:else|elif|except|finally)\b)"
_REST = (
    rf"""(?:[^"'#\n\\]++|{_GOES_ON}|{_STRING}|#[^\n]*+{_GOES_ON}|\\.?|(?<=[,(\[{{])\n)*+[^\n]*+"""
)
_STATEMENT = re.compile(
    rf"(?:\s++|#[^\n]*+)*+(?P<text>(?:@{_REST}\n)*+"
    r"(?:(?P<definer>def|class|async def) ++(?P<defined>\w++)"
    r"|(?P<importer>import|from)\b"
    r"|(?P<compound>if|try|with|for|while|match)\b"
    r"|(?P<assigned>\w++) *+(?::[^=\n]++)?=(?!=))?"
    rf"{_REST})",
    re.DOTALL,
)


class Piece(NamedTuple):
    """Some whole statements of a source."""

    path: str
    text: str
    line: int = 1
    cell: int = 0
    # For one statement: "def", "class", "import", "compound", "assignment", or empty for any other.
    kind: str = ""
    name: str = ""  # that it defines or assigns


def outline(path: str, source: str) -> Iterator[Piece]:
    line, position = 1, 0
    for found in _STATEMENT.finditer(source):
        text, definer, defined, importer, compound, assigned = found.groups()
        if not text or text[0] in "\"'":
            continue
        start = found.start(1)
        line, position = line + source.count("\n", position, start), start
        if definer:
            yield Piece(path, text, line, 0, definer.removeprefix("async "), defined)
        elif assigned:
            yield Piece(path, text, line, 0, "assignment", assigned)
        else:
            yield Piece(
                path, text, line, 0, "import" if importer else "compound" if compound else ""
            )
