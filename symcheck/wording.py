"""Small pieces of English, and the escaping that keeps foreign text inert."""

import posixpath
import shlex
from collections.abc import Iterable, Sequence


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], limit: int = 4, last: str = "and") -> str:
    """`a`, `b` and `c`; or the first few and how many more."""
    words = [f"`{item}`" for item in dict.fromkeys(items)]
    if len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1} more"]
    return f" {last} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def short_path(path: str | None) -> str:
    return "/".join((path or "").split("/")[-2:])


def same_for(others: Sequence[str], noun: str = "file", limit: int = 4) -> str:
    return f"the same goes for {count(len(others), f'other {noun}')}: {listing(others, limit)}"


def size_in_words(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 100_000 else f"{max(1, size // 1000)} kB"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause for the end of an error; empty if nothing is close."""
    from difflib import get_close_matches

    return "".join(f"; did you mean `{near}`?" for near in get_close_matches(word, list(known), 1))


def printable(text: str) -> str:
    """Escape control characters and undecodable bytes, so that a name cannot act."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _escape(c) for c in text)


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode("ascii")


def shell_path(path: str) -> str:
    """A path as one shell word that no command takes for an option or a response file."""
    return shlex.quote(posixpath.join(".", path) if path.startswith(("-", "@")) else path)


def export_command(name: str, value: str, *, is_prefix: bool) -> str:
    """Return a POSIX shell command that sets, unsets or prepends to a variable."""
    rest = f'"${{{name}:+:${name}}}"' if is_prefix else ""
    return f"export {name}={shlex.quote(value)}{rest}" if value else f"unset {name}"


def dotted(version: Iterable[int]) -> str:
    return ".".join(map(str, version))
