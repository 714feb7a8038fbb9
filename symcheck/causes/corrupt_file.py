"""The loader refuses the file itself."""

import os
from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case
from symcheck.loading.failures import Refusal, Refused
from symcheck.remedies.install import shell_path
from symcheck.report import Fix
from symcheck.wording import count

CAUSE = Cause(
    "corrupt-file",
    "the file is damaged, or is not a shared object",
    """\
The file may be cut short by a failed download or a full disk, and then the process dies with a bus
error rather than an exception. It may be a Git LFS pointer, a linker script, or a link that an
archive turned into text. `strip` after `patchelf` can break its segments, and `patchelf
--remove-needed` leaves version requirements behind that crash the loader.

The first file of the right name is final: a good copy later in the search does not help. Install or
build the file again.""",
)

_REBUILD = "build it again with `-shared -fPIC`"
# For each refusal: what is said of the file, and the way out if a fresh copy is not enough.
_FAULTS = {
    Refusal.BAD_HEADER: ("has a damaged ELF header", None),
    Refusal.NOT_A_LIBRARY: ("is not a shared library", _REBUILD),
    Refusal.MISALIGNED: (
        "has misaligned segments",
        "strip it before running patchelf, never after",
    ),
    Refusal.DAMAGED: ("is damaged", None),
    Refusal.NO_DLOPEN: ("was linked with `-z nodlopen`", "link it again without `-z nodlopen`"),
    Refusal.RELOCATION: ("has relocations that this loader cannot apply", _REBUILD),
    Refusal.STRAY_VERSION: (
        "asks for symbol versions of a library that it does not load",
        "link it again, or undo the `patchelf --remove-needed` or rename that left them behind",
    ),
}


def explain(case: Case) -> Iterator[Explanation]:
    for failure in case.failures(Refused):
        predicate, advice = _fault(failure)
        own = failure.path == case.path
        notes = [failure.detail if failure.reason in _FAULTS else None]
        if failure.consumer:
            user, place = failure.consumer.file_name, case.tidy(failure.path)
            notes.append(f"`{user}` finds {place} through the {failure.route}")
        finding = CAUSE.finding(
            f"the file {predicate}" if own else f"`{os.path.basename(failure.path)}` {predicate}",
            "likely" if failure.reason is Refusal.DAMAGED else "proven",
            notes=notes,
            fix=advice or _fresh_copy(case, failure.path),
            subject=failure.path,
        )
        yield Explanation(finding, [failure])


def inspect(case: Case) -> Iterator[Explanation]:
    """The loader does not notice a few bytes cut from the last page: they read as zeros."""
    for loaded in case.attempt.load.new:
        if lost := loaded.image.header.missing_bytes:
            finding = CAUSE.finding(
                case.about(
                    loaded, f"is cut off: the last {count(lost, 'byte')} of its data read as zeros"
                ),
                "proven",
                severity="warning",
                fix=_fresh_copy(case, loaded.path),
                subject=loaded.path,
            )
            yield Explanation(finding)


def _fault(failure: Refused) -> tuple[str, Fix | None]:
    from symcheck.formats.kinds import Format, identify

    header, kind = failure.header, identify(failure.header)
    if kind is Format.LFS_POINTER:
        return f"is {kind.value}, not the library", Fix(
            "fetch the real file", commands=("git lfs pull",)
        )
    if kind in (Format.OBJECT, Format.STATIC_LIBRARY):
        return f"is {kind.value}", Fix("link it with `-shared`")
    if kind in (Format.LINKER_SCRIPT, Format.FLATTENED_LINK):
        return f"is {kind.value}", Fix(
            "use the versioned library that it names; only that can be loaded"
        )
    if kind is not Format.ELF:
        return f"is {kind.value}" + ", not an ELF library" * (
            kind not in (Format.UNKNOWN, Format.EMPTY)
        ), None
    if failure.reason is Refusal.TRUNCATED:
        whole = f" of at least {header.size + header.missing_bytes:,}" * bool(header.missing_bytes)
        return f"is cut off: it has {count(header.size, 'byte')}{whole}", None
    return wording(failure.reason)


def wording(reason: Refusal) -> tuple[str, Fix | None]:
    predicate, advice = _FAULTS.get(reason, _FAULTS[Refusal.DAMAGED])
    return predicate, Fix(advice) if advice else None


def _fresh_copy(case: Case, path: str) -> Fix:
    from symcheck.evidence.packaged import reinstall_fix

    if owner := case.target.installed.owner(path):
        return reinstall_fix(case, owner)
    return Fix(f"build or download {shell_path(case.tidy(path))} again")
