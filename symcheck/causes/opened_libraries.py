"""Warnings about libraries that a file opens at run time, in the words of the cause that fits."""

from collections.abc import Iterator
from itertools import groupby

from symcheck.causes.cause import Explanation
from symcheck.evidence.case import Case
from symcheck.evidence.strings import imports_any, strings_matching
from symcheck.frameworks import nvidia
from symcheck.loading.objects import Loaded

_OPENED_NAME = rb"lib(?:cu|nv|nccl|npp)[A-Za-z_]{0,40}\.so(?:\.\d+)*(?=\0)"


def inspect(case: Case) -> Iterator[Explanation]:
    """CUDA libraries that the file names only in its strings."""
    root = case.root
    if root is None or not case.is_readable or not imports_any(root.image, "dlopen", "dlmopen"):
        return
    named = sorted(filter(nvidia.family, strings_matching(root.image, _OPENED_NAME)))
    loader, process = case.session.simulator.loader, case.attempt.load.after
    # A program tries several spellings of one library, and any one is enough.
    for _, group in groupby(named, key=lambda name: name.partition(".so")[0]):
        case.session.deadline.check()
        spellings = [name for name in group if name not in (*root.image.needed, root.image.soname)]
        versioned = [name for name in spellings if nvidia.soname_version(name)]
        if versioned and not any(loader.find(process, name, root) for name in spellings):
            yield _opened_later(
                case, root, min(reversed(versioned), key=lambda name: name.count("."))
            )


def _opened_later(case: Case, root: Loaded, name: str) -> Explanation:
    from symcheck.causes import cudnn_version, library_not_found, library_unreachable

    if copies := library_unreachable.reachable_copies(case, name):
        return Explanation(library_unreachable.opened_later(case, root, name, copies[0]))
    if cudnn_version.is_cudnn(name):
        return Explanation(cudnn_version.absence(case, root, name, "warning"))
    finding = library_not_found.CAUSE.finding(
        f"opens `{name}` at run time, and it is not installed",
        "likely",
        severity="warning",
        notes=library_not_found.other_versions(case, name),
        fix=library_not_found.install_fix(case, [name]),
        subject=root.path,
    )
    return Explanation(finding)
