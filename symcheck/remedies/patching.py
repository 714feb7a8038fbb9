"""The changes that can be made to a finished file, with no compiler."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import TypeGuard

from symcheck.host.files import FileTree
from symcheck.remedies.remedy import changes_of
from symcheck.report.types import Finding
from symcheck.simulation.changes import Change, ClearStackFlag, EditSearchPath, LinkLibrary

Patch = LinkLibrary | EditSearchPath | ClearStackFlag


def patches_for(findings: Iterable[Finding]) -> Iterator[Patch]:
    """Yield the patches for each proven fault, from its first fix that needs no compiler."""
    for finding in findings:
        if finding.fix and finding.confidence == "proven" and finding.severity != "note":
            ways = map(changes_of, (finding.fix, *finding.fix.alternatives))
            whole = next((way for way in ways if way and all(map(_is_patch, way))), ())
            yield from filter(_is_patch, whole)


def file_to_patch(tree: FileTree, path: str) -> str:
    """Follow a link such as `libx.so` to a file in the same folder, so that it stays a link.

    A link to another folder may lead into an installer's cache, so that link is replaced itself.
    """
    folder, (real_folder, name) = posixpath.dirname(path), posixpath.split(tree.real_path(path))
    return posixpath.join(folder, name) if real_folder == tree.real_path(folder) else path


def describe(patch: Patch) -> str:
    if isinstance(patch, LinkLibrary):
        instead = f", in place of {patch.instead_of}" if patch.instead_of else ""
        return f"needs {patch.name}{instead}"
    if isinstance(patch, EditSearchPath):
        added = [f"searches {entry}" for entry in patch.add]
        dropped = [f"no longer searches {entry}" for entry in patch.drop if entry not in patch.add]
        return ", ".join((*added, *dropped))
    return "no longer asks for an executable stack"


def _is_patch(change: Change) -> TypeGuard[Patch]:
    is_static = isinstance(change, LinkLibrary) and not change.name
    return isinstance(change, Patch) and not is_static
