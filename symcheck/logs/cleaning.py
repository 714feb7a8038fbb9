"""Undo what terminals, notebooks, CI systems and issue trackers do to a program's output."""

import html
import re

from symcheck.packages.urls import redact

_CHARACTERS: dict[int, str | None] = {
    **dict.fromkeys([*range(9), *range(14, 32), *range(0x7F, 0xA0)]),
    **dict.fromkeys([0xAD, *range(0x200B, 0x2010), *range(0x202A, 0x202F), 0x2060, 0xFEFF]),
    **dict.fromkeys(range(0x2066, 0x206A)),
    **dict.fromkeys(range(0xD800, 0xE000), "\ufffd"),
    **dict.fromkeys(map(ord, "\t\xa0\u2002\u2003\u2009\u202f\u3000\u2502\u2503"), " "),
    **dict.fromkeys(map(ord, "\r\v\f\u2028\u2029"), "\n"),
    **dict.fromkeys([0x2018, 0x2019], "'"),
    **dict.fromkeys([0x201C, 0x201D], '"'),
    0x2026: "...",
    0xFF1A: ": ",
}
_LINE_END = re.compile(r"\r++\n?")
_TERMINAL_CODE = re.compile(
    r"\x1b\][^\x07\x1b\n]{0,500}+(?:\x07|\x1b\\)|\x1b\[[0-9;:?]{0,40}+[A-Za-z]|\x1b\(B"
    # Pasting often loses the escape character, or spells it out.
    r"|(?:\^\[|\\x1b|\\033|\\e|\u241b|\ufffd)\[[0-9;]{0,40}+[mK]|\[[0-9][0-9;]{0,40}+m(?![s\]])"
)
_ESCAPE = re.compile(r"""\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrtbf"'/\\])""")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "", "f": "\n"}
_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\(?!\\)")
_JSON_STRING_LINE = re.compile(r' *+(?:"\w++": ?)?"(.*)",? *+')
_JSON_KEY = re.compile(r'(?<!\\)"\w++": ?\[?"')
_TAG = re.compile(
    r"</?(?:(br|p|pre|div|li|tr|blockquote|details|summary)|code|span|b|i|em|strong|tt|font)"
    r'(?: [\w-]++="[^<>\n]{0,300}+| ?/)?>'
)
_ENTITY = re.compile(r"&(?:amp;)?(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]{2,8});")
_MARKDOWN = re.compile(r"```(?:[a-z-]{1,12}$)?|(?<![\w*>)])\*\*(?=[\w/])|\*\*$", re.MULTILINE)
_PREFIXES = (
    r">",
    r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d++)?(?:Z|[+-]\d\d:?\d\d)?\]?:?",
    r"\[(?:rank|default)? ?\d++\]:",  # torchrun
    r"\[\d++,\d++\]<std(?:err|out)>:",  # mpirun
    r"\d{1,4}:(?= )",  # srun, ctest
    r"#\d++ \d++\.\d++",  # docker build
    r"[\w.-]{1,60}[-_]\d++ ++\|",  # docker compose
    r"\([\w.: -]{0,60}pid=\d++[^()\n]{0,40}+\)",  # Ray, vLLM
    r"ERROR \d\d-\d\d [\d:]++ \[?[\w./]++:\d++\]",
    r"E(?=  )",  # pytest
    r"remote:|##\[error\]|\[stderr\]",
)
_PREFIX = re.compile(rf"^(?> *+(?:{'|'.join(_PREFIXES)}))*+ *+", re.MULTILINE)


def clean(text: str) -> str:
    """Return the text as the program wrote it, less indentation, control codes and credentials."""
    text = _LINE_END.sub("\n", text.replace("\0", ""))
    text = "\n".join(map(_unescape, text.split("\n")))
    text = _TAG.sub(lambda tag: "\n" if tag[1] else "", text)
    text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text)
    text = _TERMINAL_CODE.sub("", _LINE_END.sub("\n", text)).translate(_CHARACTERS)
    return redact(_PREFIX.sub("", _MARKDOWN.sub("", text)))


def _unescape(line: str) -> str:
    """Decode a line that holds a JSON string or a Python repr, as in a saved notebook."""
    quoted = _JSON_STRING_LINE.fullmatch(line)
    if quoted:
        line = quoted[1]
    if "\\" not in line or _WINDOWS_PATH.search(line):
        return line
    if "\\" in _ESCAPE.sub("", line):
        is_markdown = "\\" not in line.replace("\\_", "").rstrip("\\")
        return line.replace("\\_", "_") if is_markdown else line
    if quoted or any(sign in line for sign in ("\\n", "\\u00", '":')):
        line = _JSON_KEY.sub("\n", line)
        return _ESCAPE.sub(_unescaped, line).removesuffix("\n")
    return line


def _unescaped(match: re.Match[str]) -> str:
    letter, digits = match[0][1], match[0][2:]
    return chr(int(digits, 16)) if digits else _ESCAPED.get(letter, letter)
