"""Styled lines on a terminal. Plain escape codes: importing rich would double a clean check."""

import os
from collections.abc import Iterable
from typing import TextIO

from symcheck.output.text import Line

_CODES = {
    "error": "1;31",
    "warning": "1;33",
    "good": "1;32",
    "note": "1;36",
    "help": "1;32",
    "strong": "1",
    "code": "36",
    "dim": "2",
}


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (
        stream.isatty() and os.environ.get("TERM") != "dumb"
    )


def paint(lines: Iterable[Line], *, colour: bool) -> str:
    """The spans must be printable already."""

    def span(text: str, style: str) -> str:
        return (
            f"\x1b[{_CODES[style]}m{text}\x1b[0m" if colour and text and style in _CODES else text
        )

    return "".join("".join(span(*part) for part in line) + "\n" for line in lines)
