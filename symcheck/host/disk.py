"""The functions of `os.path` that ask this machine, for paths as `paths.py` spells them."""

import os
import posixpath
from collections.abc import Iterable

from symcheck.host.paths import native, ours


def getcwd() -> str:
    return ours(os.getcwd())


def abspath(path: str) -> str:
    return ours(os.path.abspath(native(path)))


def realpath(path: str) -> str:
    return path if path == "/" else ours(os.path.realpath(native(path)))


def relpath(path: str, start: str = ".") -> str:
    ends = (end if end.startswith("/") else abspath(end) for end in (path, start))
    return posixpath.relpath(*ends)


def expanduser(path: str) -> str:
    return ours(os.path.expanduser(path))


def exists(path: str) -> bool:
    return os.path.exists(native(path))


def lexists(path: str) -> bool:
    return os.path.lexists(native(path))


def isfile(path: str) -> bool:
    return os.path.isfile(native(path))


def isdir(path: str) -> bool:
    return os.path.isdir(native(path))


def islink(path: str) -> bool:
    return os.path.islink(native(path))


def is_readable(path: str) -> bool:
    return os.access(native(path), os.R_OK)


def expanded(words: Iterable[str]) -> list[str]:
    """A command's arguments. Windows' shells leave `dist/*` to the program."""
    if os.name != "nt":
        return list(words)
    from glob import glob

    return [path for word in words for path in ("*" in word and sorted(glob(word))) or [word]]
