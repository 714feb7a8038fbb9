"""Commands are written for a POSIX shell. On Windows they are pasted into PowerShell."""

import os
import re
import shlex
from collections.abc import Iterable

from symcheck.host.paths import to_windows

# These stay unquoted, so that every shell refuses the command until they are filled in. An
# installer that was given one would go on to whatever other index it is set up for.
INDEX_PLACEHOLDER, CHANNEL_PLACEHOLDER = _PLACEHOLDERS = "<your-index-url>", "<your-channel>"


def command_line(words: Iterable[str]) -> str:
    """Join the words for a POSIX shell, and quote all but the placeholders."""
    return " ".join(word if word in _PLACEHOLDERS else shlex.quote(word) for word in words)


def for_this_shell(command: str) -> str:
    return in_powershell(command) if os.name == "nt" else command


def in_powershell(command: str) -> str:
    """Respell a POSIX command of plain words for PowerShell. Leave any other as it is."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    first, chained, rest = command.partition(" && ")
    if chained and "&&" in words and command_line(words[: words.index("&&")]) == first:
        # Windows PowerShell 5 has no `&&`.
        return f"{in_powershell(first)}; if ($?) {{ {in_powershell(rest)} }}"
    if not words or command_line(words) != command:
        return command
    if words[0] in ("export", "unset"):
        name, _, value = words[-1].partition("=")
        return f"$env:{name} = {quoted(value)}"
    words = ["mv", *words[2:]] if words[:2] == ["mv", "-n"] else words  # which never overwrites
    words = [word if word in _PLACEHOLDERS else word_for_powershell(word) for word in words]
    return " ".join(["&", *words] if words[0].startswith("'") else words)


def word_for_powershell(text: str) -> str:
    text = to_windows(text)
    is_plain = re.fullmatch(r"(?a)-{1,2}[\w=-]+|\.?\w[\w.:\\/=+-]*|\./[\w./-]+", text)
    return text if is_plain else quoted(text)


def quoted(text: str) -> str:
    """Quote text for PowerShell, which takes curly quotes for plain ones."""
    return "'" + re.sub("['\u2018-\u201b]", lambda mark: mark[0] * 2, text) + "'"
