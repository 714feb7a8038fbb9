"""A symbol as both readers hand it on. Names lose the `_` that C gains, and so read as on Linux."""

from symcheck.errors import DamagedError
from symcheck.formats.listed import Reference, text_of

ITSELF, EXECUTABLE = "<itself>", "<executable>"
_SPECIAL = {0: ITSELF, -1: EXECUTABLE, -2: None, -3: None}  # -2 is flat, -3 any weak definition


def plain_name(name: str | bytes) -> str:
    return text_of(name).removeprefix("_")


def reference(libraries: list[str], ordinal: int, name: str | bytes, weak: int = 0) -> Reference:
    if not -3 <= ordinal <= len(libraries):
        raise DamagedError("a symbol names a library past the end of its list")
    library = libraries[ordinal - 1] if ordinal > 0 else _SPECIAL[ordinal]
    return Reference(plain_name(name), library, bool(weak))
