"""Where a file came from, and whether it is still as it came."""

import base64
import hashlib
import posixpath

from symcheck.formats.names import lines_of_libraries
from symcheck.host import disk
from symcheck.packages.distributions import Distribution, record_hashes
from symcheck.packages.origins import Origin, is_in_system
from symcheck.search.project import is_installed
from symcheck.targets.target import Target


def origin_of_file(target: Target, path: str) -> Origin:
    if owner := target.installed.owner(path):
        return owner.origin
    if is_in_system(target.tree, path):
        return Origin("system")
    return Origin("unknown" if is_installed(target, path) else "build")


def is_altered(target: Target, owner: Distribution, path: str) -> bool:
    """Whether a file differs from its hash in RECORD. Files that conda may edit never do."""
    if owner.origin.kind not in ("index", "wheel"):
        return False
    tree = target.tree
    folder, name = posixpath.split(path)
    listed = disk.relpath(
        posixpath.join(tree.real_path(folder), name),
        tree.real_path(posixpath.dirname(owner.record)),
    )
    lines = lines_of_libraries(tree.read_text(f"{owner.record}/RECORD"))
    kind, _, recorded = record_hashes(lines).get(listed, "").rstrip("=").partition("=")
    if kind != "sha256" or not tree.is_file(path):
        return False
    try:
        with disk.opened(tree.locate(path)) as file:
            digest = hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return False
    return recorded not in (base64.urlsafe_b64encode(digest).decode().rstrip("="), digest.hex())
