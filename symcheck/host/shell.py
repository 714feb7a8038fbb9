"""Commands are written for a POSIX shell. On Windows they are pasted into PowerShell."""

import os
import re
import shlex

from symcheck.host.paths import to_windows


def for_this_shell(command: str) -> str:
    return in_powershell(command) if os.name == "nt" else command


def in_powershell(command: str) -> str:
    """Only a list of plain words is rewritten. Any other line is not for Windows, or already is."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    if not words or shlex.join(words) != command:
        return command
    if words[0] in ("export", "unset"):
        name, _, value = words[-1].partition("=")
        return f"$env:{name} = {quoted(value)}"
    words = ["mv", *words[2:]] if words[:2] == ["mv", "-n"] else words  # which never overwrites
    first, *rest = map(word_for_powershell, words)
    return " ".join(["&", first, *rest] if first.startswith("'") else [first, *rest])


def word_for_powershell(text: str) -> str:
    text = to_windows(text)
    is_plain = re.fullmatch(r"(?a)-{1,2}[\w=-]+|\.?\w[\w.:\\/=+-]*|\./[\w./-]+", text)
    return text if is_plain else quoted(text)


def quoted(text: str) -> str:
    """PowerShell takes the curly quotes for plain ones."""
    return "'" + re.sub("['\u2018-\u201b]", lambda mark: mark[0] * 2, text) + "'"
