"""Finds the wheels among the targets and under them, and the files that only go with wheels."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from symcheck.checks.core.roots import searched_folders
from symcheck.checks.subjects import is_pin
from symcheck.errors import InputError
from symcheck.host.files import FileTree
from symcheck.packages.archive import Archive

# Sdists, conda packages, and the signatures, attestations and metadata of any upload.
_COMPANIONS = (
    *(".tar.gz", ".tar.bz2", ".zip", ".conda", ".attestation", ".asc", ".metadata"),
    *(".sigstore", ".sigstore.json", ".intoto.jsonl"),
)


class Uploads(NamedTuple):
    wheels: list[str]
    companions: list[str]


def uploads_in(tree: FileTree, target: str) -> Uploads:
    """Return the wheels and their companion files: the target itself, or those under it."""
    paths = list(_files_under(tree, target)) if tree.is_dir(target) else [target]
    if paths == [target] and target.endswith(".zip") and not _is_sdist(tree, target):
        return Uploads([], [])
    return Uploads(
        [
            path
            for path in paths
            if path.endswith(".whl") or (is_pin(path) and not tree.exists(path))
        ],
        [path for path in paths if path.endswith(_COMPANIONS) and tree.is_file(path)],
    )


def _is_sdist(tree: FileTree, path: str) -> bool:
    try:
        names = [one.filename for one in Archive(path, "", tree.locate(path)).members]
    except (InputError, OSError):
        return bool(re.search(r"-\d[^/]*\.zip$", path))  # by its name, then
    return any(re.fullmatch(r"[^/]+-[^/]+/PKG-INFO", name) for name in names)


def _files_under(tree: FileTree, top: str) -> Iterable[str]:
    """Yield the files under a folder. A wheel inside a package, as in ensurepip, is its data."""
    for parent, folders, names in searched_folders(tree, top):
        is_package = "__init__.py" in names
        if is_package:
            folders.clear()
        if parent == top or not is_package:
            yield from (posixpath.join(parent, name) for name in names)
