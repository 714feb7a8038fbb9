"""A report's lines as HTML, for notebooks. The colours suit light and dark themes alike."""

from collections.abc import Iterable
from html import escape

from symcheck.output.text import Line

_STYLES = {
    "strong": "font-weight:bold",
    "dim": "opacity:.7",
    "good": "color:#2e9e4f;font-weight:bold",
    "error": "color:#e5484d;font-weight:bold",
    "warning": "color:#c98a00;font-weight:bold",
    "note": "color:#3b8eea;font-weight:bold",
    "help": "color:#2e9e4f;font-weight:bold",
    "code": "user-select:all;background:rgba(127,127,127,.18)",
}
# Jupyter takes text between dollar signs for mathematics, except in these classes.
_BLOCK = (
    '<pre class="symcheck tex2jax_ignore mathjax_ignore" '
    'style="white-space:pre-wrap;overflow-wrap:anywhere;word-break:normal;line-height:1.4">{}</pre>'
)


def as_html(lines: Iterable[Line]) -> str:
    return _BLOCK.format("\n".join("".join(_span(*span) for span in line) for line in lines))


def _span(text: str, style: str) -> str:
    return (
        f'<span style="{_STYLES[style]}">{escape(text)}</span>'
        if style in _STYLES
        else escape(text)
    )
