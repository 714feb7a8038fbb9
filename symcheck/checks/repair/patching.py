"""`repair`: patches a copy, checks it where it is to lie, and only then moves it into place."""

import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from symcheck.checks.core.file import require_readable
from symcheck.checks.options import Options
from symcheck.checks.repair.patched_copies import FileCopy, PatchedCopy, WheelCopy
from symcheck.checks.sessions import open_session
from symcheck.diagnosis.engine import with_plan
from symcheck.errors import InputError
from symcheck.host import disk
from symcheck.host.replacing import copy_into_place
from symcheck.host.scratch import scratch_folder
from symcheck.remedies.patching import Patch, describe, file_to_patch, patches_for
from symcheck.report.report import Report

_MAX_ROUNDS = 8  # a library that is found at last may lack one of its own

Filter = Callable[[Report], Report]  # leaves out what the user ignores


class Repair(NamedTuple):
    report: Report  # on the patched copy, whether or not that is written
    changes: tuple[str, ...]
    other_files: tuple[str, ...]  # those that would have to be patched too
    is_written: bool


def repair(path: str, output: str | None, options: Options, without_ignored: Filter) -> Repair:
    """Patch a file or a wheel and write it to `output`, or in place if that is None."""
    with open_session(options) as session, scratch_folder() as scratch:
        require_readable(session, path)
        if not disk.isfile(path):
            raise InputError(f"{path}: only a shared object or a wheel can be repaired")
        if not path.endswith(".whl"):  # a wheel's name holds its tags
            path = file_to_patch(session.target.tree, path)
        output, modified = _destination(path, output), disk.stamp(path).modified
        kind = WheelCopy if path.endswith(".whl") else FileCopy
        subject = kind(session.target, path, options, scratch)
        patches: dict[str, list[Patch]] = {}
        with _writing(f"the temporary folder {posixpath.dirname(scratch)}"):
            # What surrounds the original tells most of where its libraries are.
            report, others = _patch(subject, patches, path, without_ignored)
            if report.ok and output != path:
                patches = {n: [subject.moved(p, output) for p in own] for n, own in patches.items()}
                report, others = _patch(subject, patches, output, without_ignored)
        is_written = report.ok and bool(patches or output != path)
        if is_written:
            with _writing(output):
                if disk.stamp(path).modified != modified:  # a build has written a newer one
                    raise InputError(f"{path} was changed while it was being repaired; try again")
                os.makedirs(posixpath.dirname(output) or ".", exist_ok=True)
                copy_into_place(subject.copy, output, like=path)
        if not report.ok:  # what remains is for the file's owner to fix
            report = replace(report, results=with_plan(session.target, report.results))
    changes = (f"{name} {describe(patch)}" for name, own in patches.items() for patch in own)
    return Repair(report, tuple(changes), others, is_written)


def _patch(
    subject: PatchedCopy, patches: dict[str, list[Patch]], place: str, without_ignored: Filter
) -> tuple[Report, tuple[str, ...]]:
    """Add to `patches` until a check of the copy, as if at `place`, asks for no more."""
    for rounds_left in reversed(range(_MAX_ROUNDS)):
        subject.write(patches)
        report = without_ignored(Report(subject.target.summary(), tuple(subject.check(place))))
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


@contextmanager
def _writing(place: str) -> Iterator[None]:
    """Turn an OSError into an InputError that names `place`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{place}: {(error.strerror or 'cannot be written').lower()}") from None


def _destination(path: str, output: str | None) -> str:
    if output is None:
        return path
    # As for auditwheel, `wheelhouse/` need not be there yet.
    is_new_folder = output.endswith("/") and not disk.lexists(output.rstrip("/") or "/")
    if is_new_folder or disk.isdir(output):
        output = posixpath.join(output, posixpath.basename(path))
    folder = posixpath.dirname(output)
    if not (is_new_folder or disk.isdir(folder or ".")):
        raise InputError(f"{folder}: no such folder")
    if disk.exists(output) and not disk.isfile(output):
        raise InputError(f"{output}: not a regular file")
    if disk.realpath(output) == disk.realpath(path):
        raise InputError(f"{output} is the target itself: say --in-place to replace it")
    if output.endswith(".whl") != path.endswith(".whl"):
        raise InputError(f"{output}: give a folder, or a name of the same kind as the target's")
    return output
