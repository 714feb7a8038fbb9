"""Which package a library belongs to."""

import posixpath

from symcheck.targets.target import Target


def package_with(target: Target, path: str) -> str | None:
    """Return a file's distribution name or, if none lists it, its top import folder."""
    path = target.tree.absolute(path)
    if owner := target.installed.owner(path):
        return owner.name
    roots = (root for root in target.import_path.folders if path.startswith(f"{root}/"))
    root = max(roots, key=len, default=None)
    top, slash, _ = path[len(root) + 1 :].partition("/") if root else ("", "", "")
    return top.removesuffix(".libs") if slash else None


def absence_of(target: Target, path: str) -> str:
    """Describe why a listed file cannot be opened."""
    folder, name = posixpath.split(path)
    if not target.tree.is_gone(path):
        return "permission is denied"
    return "it is a link that leads nowhere" if name in target.tree.names(folder) else "it is gone"
