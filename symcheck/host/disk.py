"""Every question about this machine's files. Each is noted, for the cache's sake.

Those named as in `os.path` take paths as `paths.py` spells them, and the rest as this machine does.
"""

import os
import posixpath
import stat
import sys
import time
from collections.abc import Iterable
from io import BufferedReader
from typing import NamedTuple

from symcheck.errors import InputError
from symcheck.host.journal import mark_uncacheable, noted
from symcheck.host.paths import native, ours

_SECOND = 10**9
_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND  # of the clocks of file systems

if sys.platform == "win32":
    _FLAGS = os.O_RDONLY | os.O_BINARY

    def read_at(descriptor: int, size: int, offset: int, /) -> bytes:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)

else:
    _FLAGS = os.O_RDONLY | os.O_NONBLOCK  # it may have become a FIFO
    read_at = os.pread


class Stamp(NamedTuple):
    """A file's identity, size and times (in nanoseconds), which change when it does."""

    device: int
    inode: int
    mode: int
    size: int
    modified: int
    changed: int  # which no program can set back


class Listing(NamedTuple):
    folders: tuple[str, ...]
    others: tuple[str, ...]
    links: tuple[str, ...]  # those of the folders that are links


@noted
def stamp(path: str) -> Stamp:
    status = os.stat(path)
    changed = status.st_ctime_ns
    if time.time_ns() - changed < (_TICK if changed % _SECOND else _COARSE_TICK):
        mark_uncacheable()  # a second change within the same tick would not show
    return Stamp(
        status.st_dev, status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, changed
    )


@noted
def kind(path: str) -> int:
    """Return the file type bits of a path's mode, or 0 if nothing is there."""
    try:
        return stat.S_IFMT(os.stat(path).st_mode)
    except (OSError, ValueError):
        return 0


@noted
def own_kind(path: str) -> int:
    """Return the file type bits like `kind`, but without following a link."""
    try:
        return stat.S_IFMT(os.lstat(path).st_mode)
    except (OSError, ValueError):
        return 0


@noted
def link_target(path: str) -> str:
    return os.readlink(path)


@noted
def names_in(path: str) -> tuple[str, ...]:
    return tuple(sorted(os.listdir(path)))


@noted
def modules_in(path: str) -> tuple[str, ...]:
    """Return the names that an import could find. Logs, objects and editors' files come and go."""
    endings = (".py", ".pyc", ".so", ".pyd", ".dylib")
    return tuple(sorted(n for n in os.listdir(path) if "." not in n or n.lower().endswith(endings)))


@noted
def listing(path: str) -> Listing:
    folders, others, links = [], [], []
    with os.scandir(path) as entries:
        for entry in entries:
            is_link = entry.is_symlink()
            if os.path.isdir(entry.path) if is_link else entry.is_dir():
                folders.append(entry.name)
                links += [entry.name] if is_link else []
            else:
                others.append(entry.name)
    return Listing(tuple(sorted(folders)), tuple(sorted(others)), tuple(sorted(links)))


@noted
def is_mounted_noexec(path: str) -> bool:
    return sys.platform == "linux" and bool(os.statvfs(path).f_flag & os.ST_NOEXEC)


def opened(path: str) -> BufferedReader:
    stamp(path)
    return open(path, "rb", opener=lambda *_: descriptor_of(path))


def descriptor_of(path: str) -> int:
    """Open a file whose stamp has been recorded, and return its descriptor."""
    try:
        return os.open(path, _FLAGS)
    except OSError:
        mark_uncacheable()  # the reason may be a passing one
        raise


def getcwd() -> str:
    try:
        return ours(os.getcwd())
    except FileNotFoundError:
        raise InputError(
            "the working directory has been deleted; `cd` to one that exists"
        ) from None


def abspath(path: str) -> str:
    if not os.path.isabs(native(path)):
        getcwd()
    return ours(os.path.abspath(native(path)))


@noted
def realpath(path: str) -> str:
    return path if path == "/" else ours(os.path.realpath(native(path)))


def relpath(path: str, start: str = ".") -> str:
    ends = (end if end.startswith("/") else abspath(end) for end in (path, start))
    return posixpath.relpath(*ends)


def expanduser(path: str) -> str:
    return ours(os.path.expanduser(path))


def exists(path: str) -> bool:
    return kind(native(path)) != 0


def lexists(path: str) -> bool:
    return own_kind(native(path)) != 0


def isfile(path: str) -> bool:
    return kind(native(path)) == stat.S_IFREG


def isdir(path: str) -> bool:
    return kind(native(path)) == stat.S_IFDIR


def islink(path: str) -> bool:
    return own_kind(native(path)) == stat.S_IFLNK


@noted
def is_readable(path: str) -> bool:
    return os.access(native(path), os.R_OK)


@noted
def is_executable(path: str) -> bool:
    return os.access(native(path), os.X_OK)


def expanded(words: Iterable[str]) -> list[str]:
    """Expand `*` in a command's arguments on Windows, whose shells leave that to programs."""
    if os.name != "nt":
        return list(words)
    from glob import glob

    return [path for word in words for path in ("*" in word and sorted(glob(word))) or [word]]
