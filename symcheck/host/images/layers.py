"""The file tree that some layers make. OCI's image specification: layer.md."""

import errno
import os
import posixpath
import stat
import tarfile
from collections.abc import Container, Iterable
from typing import TypeVar

from symcheck.errors import InputError
from symcheck.host.images.tars import ImageError, Span
from symcheck.host.workers import lock_against_workers

T = TypeVar("T")
Folder = dict[str, "Folder | Span | str"]  # a `str` is a link's target

_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_MAX_LINKS, _MAX_PATH = 40, 4096  # as in Linux


class Layers:
    """A `Root` in memory. A file is copied into the scratch folder when its place is asked for."""

    def __init__(self, name: str, scratch: str) -> None:
        self.name, self._scratch = name, scratch
        self.top: Folder = {}
        self._numbers: dict[str, int] = {}
        # By the node's identity, those that not everybody may read. Each is held, so that it stays.
        self._guarded: dict[int, tuple[object, tarfile.TarInfo]] = {}
        self._closed: set[int] = set()

    def apply(self, members: Iterable[tuple[tarfile.TarInfo, Span]]) -> None:
        """Lay a layer over the tree. Its whiteouts hide only what lies in the layers below."""
        added: list[tuple[str, bytes, Span | str, tarfile.TarInfo | None]] = []
        for member, span in members:
            self._numbers.setdefault(span.path, len(self._numbers))
            if len(member.name) > _MAX_PATH or len(member.linkname) > _MAX_PATH:
                raise ImageError(f"a member's name is longer than {_MAX_PATH:,} characters")
            parent, name = posixpath.split(path := _rooted(member.name))
            if name == _OPAQUE:
                self._folder_at(parent).clear()
            elif name.startswith(_WHITEOUT):
                self._folder_at(parent).pop(name.removeprefix(_WHITEOUT), None)
            elif name:
                guard = None if member.mode & _needed(member) else member
                content = span if member.isreg() else member.linkname
                added.append((path, member.type, content, guard))
                if member.isdir():  # it may replace a link, which its whiteouts must not follow
                    self._add(path, member.type, "")
        for path, kind, content, guard in added:
            node = self._add(path, kind, content)
            if guard and isinstance(node, dict | Span):
                self._guarded[id(node)] = node, guard
            else:
                self._guarded.pop(id(node), None)

    def enter_as(self, user: int, groups: Container[int]) -> None:
        """From now on, refuse what the files' modes keep from that user."""
        for identity, (_, member) in self._guarded.items() if user else ():
            shift = 6 if member.uid == user else 3 if member.gid in groups else 0
            if not member.mode >> shift & _needed(member):
                self._closed.add(identity)

    def _add(self, path: str, kind: bytes, content: Span | str) -> "Folder | Span | str | None":
        parent, name = posixpath.split(path)
        folder = self._folder_at(parent)
        if kind == tarfile.DIRTYPE:
            folder[name] = old if isinstance(old := folder.get(name), dict) else {}
        elif kind == tarfile.LNKTYPE:
            other, base = posixpath.split(_rooted(str(content)))
            if isinstance(same := self._folder_at(other).get(base), Span | str):
                folder[name] = same
        elif content:  # a device has none
            folder[name] = content
        return folder.get(name)

    def _folder_at(self, path: str) -> Folder:
        """Return a folder, made if need be. Links on the way are followed, within the tree."""
        trail, pending, links = [self.top], path.split("/")[::-1], 0
        while pending:
            part = pending.pop()
            if part in ("", ".", ".."):
                del trail[max(1, len(trail) - (part == "..")) :]
            elif isinstance(node := trail[-1].get(part), str):
                if (links := links + 1) > _MAX_LINKS:
                    return {}
                del trail[1 if node.startswith("/") else len(trail) :]
                pending += node.split("/")[::-1]
            else:
                trail[-1][part] = node = node if isinstance(node, dict) else {}
                trail.append(node)
        return trail[-1]

    def node(self, real: str) -> "Folder | Span | str | None":
        found: Folder | Span | str | None = self.top
        for part in filter(None, real.split("/")):
            found = self._opened(found, real).get(part) if isinstance(found, dict) else None
        return found

    def _opened(self, node: T, real: str) -> T:
        if id(node) in self._closed:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), real)
        return node

    def kind(self, real: str) -> int:
        kinds = {dict: stat.S_IFDIR, Span: stat.S_IFREG, str: stat.S_IFLNK}
        return kinds.get(type(self.node(real)), 0)

    def link_target(self, real: str) -> str:
        return str(self.node(real))

    def names(self, real: str) -> list[str]:
        node = self.node(real)
        return list(node) if isinstance(node, dict) and id(node) not in self._closed else []

    def locate(self, real: str) -> str:
        """Return a file's copy. Hard links share one, and forked workers may ask at once."""
        if not isinstance(span := self._opened(self.node(real), real), Span):
            return self._scratch
        path = f"{self._scratch}/{self._numbers[span.path]}-{span.offset}"
        try:
            with open(path, "ab") as file:
                lock_against_workers(file)
                if (size := os.fstat(file.fileno()).st_size) != span.size:
                    file.writelines(
                        span._replace(offset=span.offset + size, size=span.size - size).pieces()
                    )
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise InputError(f"{self.name}: no room under TMPDIR for {real}") from None
        return path


def _needed(member: tarfile.TarInfo) -> int:
    """Return the bit of the mode that lets anybody enter a folder, or read a file."""
    return stat.S_IXOTH if member.isdir() else stat.S_IROTH


def _rooted(name: str) -> str:
    """Return a member's path in the tree. No `..` leads above its top."""
    return posixpath.normpath("/" + name.lstrip("/"))
