"""The objects that a link command takes, and where each came from."""

import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from symcheck.formats.objects import ObjectFile, read_objects
from symcheck.host import disk
from symcheck.targets.target import Target


class LinkInput(NamedTuple):
    path: str  # as the command names it: the object, or the archive that holds it
    object: ObjectFile
    source: str | None


def link_inputs(target: Target, paths: Iterable[str], files: Sequence[str]) -> list[LinkInput]:
    """Read a link's objects, and look for their sources among the project's `files`."""
    inputs = []
    for path in paths:
        with suppress(OSError):  # the compiler will say so
            objects = read_objects(target.reader, path)
            inputs += [LinkInput(path, o, _source_of(target, path, o, files)) for o in objects]
    return inputs


def _source_of(target: Target, path: str, found: ObjectFile, files: Sequence[str]) -> str | None:
    name = posixpath.basename(found.source or "")
    beside = posixpath.join(posixpath.dirname(path), name)
    if name and disk.isfile(beside):
        return beside
    named = {file for file in files if name and file.endswith(f"/{name}")}
    return target.tree.relative(named.pop()) if len(named) == 1 else None
