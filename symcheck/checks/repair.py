"""`repair`: patches a copy, checks it where it is to lie, and only then moves it into place."""

import os
import posixpath
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from symcheck.checks.file import require_readable
from symcheck.checks.options import Options
from symcheck.checks.patched_copies import FileCopy, PatchedCopy, WheelCopy
from symcheck.checks.sessions import open_session
from symcheck.diagnosis.engine import with_plan
from symcheck.errors import InputError
from symcheck.host import disk
from symcheck.host.replacing import copy_into_place
from symcheck.host.scratch import scratch_folder
from symcheck.remedies.patching import Patch, describe, patches_for
from symcheck.report.report import DetailedReport

_MAX_ROUNDS = 8  # a library that is found at last may lack one of its own

Excuse = Callable[[DetailedReport], DetailedReport]  # leaves out what the user ignores


class Repair(NamedTuple):
    report: DetailedReport  # on the patched copy, whether or not that is written
    changes: tuple[str, ...]
    other_files: tuple[str, ...]  # those that would have to be patched too
    is_written: bool


def repair(path: str, output: str | None, options: Options, excuse: Excuse) -> Repair:
    """With no `output`, in place."""
    with open_session(options) as session, scratch_folder() as scratch:
        require_readable(session, path)
        if not disk.isfile(path):
            raise InputError(f"{path}: only a shared object or a wheel can be repaired")
        path = _behind_own_links(path)
        output = _destination(path, output)
        kind = WheelCopy if path.endswith(".whl") else FileCopy
        subject = kind(session.target, path, options, scratch)
        patches: dict[str, list[Patch]] = {}
        try:
            # What surrounds the original tells most of where its libraries are.
            report, others = _patch(subject, patches, path, excuse)
            if report.ok and output != path:
                patches = {n: [subject.moved(p, output) for p in own] for n, own in patches.items()}
                report, others = _patch(subject, patches, output, excuse)
            is_written = report.ok and bool(patches or output != path)
            if is_written:
                os.makedirs(posixpath.dirname(output) or ".", exist_ok=True)
                copy_into_place(subject.copy, output, like=path)
        except OSError as error:
            reason = (error.strerror or "cannot be written").lower()
            raise InputError(f"{output}: {reason}") from None
        if not report.ok:  # what remains is for the file's owner to mend
            report = replace(report, results=with_plan(session.target, report.results))
    changes = (f"{name} {describe(patch)}" for name, own in patches.items() for patch in own)
    return Repair(report, tuple(changes), others, is_written)


def _patch(
    subject: PatchedCopy, patches: dict[str, list[Patch]], place: str, excuse: Excuse
) -> tuple[DetailedReport, tuple[str, ...]]:
    """Adds to `patches` until the copy, seen at `place`, asks for no more."""
    for rounds_left in reversed(range(_MAX_ROUNDS)):
        subject.write(patches)
        report = excuse(DetailedReport(subject.target.summary(), tuple(subject.check(place))))
        wanted = {
            patch: subject.name_of(patch.file, place) for patch in patches_for(report.findings)
        }
        new = [(name, p) for p, name in wanted.items() if name and p not in patches.get(name, ())]
        if not new or not rounds_left:
            break
        for name, patch in new:
            patches.setdefault(name, []).append(patch)
    others = (posixpath.normpath(patch.file) for patch, name in wanted.items() if not name)
    return report, tuple(dict.fromkeys(others))


def _behind_own_links(path: str) -> str:
    """`libx.so` stands for `libx.so.1` beside it. A link that leads away may be into a cache."""
    folder, (real_folder, name) = posixpath.dirname(path), posixpath.split(disk.realpath(path))
    is_beside = real_folder == disk.realpath(folder) and not path.endswith(".whl")
    return posixpath.join(folder, name) if is_beside else path


def _destination(path: str, output: str | None) -> str:
    if output is None:
        return path
    # As for auditwheel, `wheelhouse/` need not be there yet.
    is_new_folder = output.endswith("/") and not disk.lexists(output.rstrip("/") or "/")
    if is_new_folder or disk.isdir(output):
        output = posixpath.join(output, posixpath.basename(path))
    folder, name = posixpath.split(output)
    if not (is_new_folder or disk.isdir(folder or ".")):
        raise InputError(f"{folder}: no such folder")
    if disk.exists(output) and not disk.isfile(output):
        raise InputError(f"{output}: not a regular file")
    place = posixpath.join(disk.realpath(folder), name)
    if place in (disk.realpath(path), disk.abspath(path)):
        raise InputError(f"{output} is the target itself: say --in-place to replace it")
    if output.endswith(".whl") != path.endswith(".whl"):
        raise InputError(f"{output}: give a folder, or a name of the same kind as the target's")
    return output
