"""The loader refuses the file itself."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.formats.kinds import Format
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import Refusal, Refused
from symcheck.logs.refusals import refusal_in
from symcheck.platforms.platform import Platform
from symcheck.remedies import confirming
from symcheck.remedies.install import reinstall_fix, system_reinstall_fix
from symcheck.report.types import Fix, any_of
from symcheck.wording import count, listing, shell_path

if TYPE_CHECKING:
    from symcheck.context.wheel_case import WheelCase

CAUSE = Cause(
    "corrupt-file",
    "the file is damaged, or is not a shared object",
    """\
The file may be cut short by a failed download or a full disk, and then the process dies with a bus
error rather than an exception. It may be a Git LFS pointer, a linker script, or a link that an
archive turned into text. `strip` after `patchelf` can break its segments, and `patchelf
--remove-needed` leaves version requirements behind that crash the loader.

A tool that edits a library may leave a wrong address in the header of `.bss`. The file loads, and
gets a warning, but `strip` or `objcopy` then cuts its variables out of their segment. From then on
it crashes or corrupts memory when its code uses one. That is an error, though the crash may come
only after the import.

The first file of the right name is final: a good copy later in the search does not help. Install or
build the file again.""",
)

_USE_VERSIONED = Fix("use the versioned library that it names; only that can be loaded")


def explain(case: Case) -> Iterator[Explanation]:
    for failure in case.failures(Refused):
        predicate, advice = _describe_refusal(case.platform, failure)
        notes = [failure.detail if failure.reason in case.platform.refusals else None]
        if failure.consumer:
            user, place = failure.consumer.file_name, case.tidy(failure.path)
            notes.append(f"`{user}` finds {place} through the {failure.route}")
        yield Explanation(
            f"{case.naming(failure.path)} {predicate}",
            Basis.LIKELY if failure.reason is Refusal.DAMAGED else Basis.SEEN,
            notes=notes,
            fix=_replace_file_fix(case, failure.path, advice),
            covers=[failure],
        )


def inspect(case: Case) -> Iterator[Explanation]:
    """Warn of a file cut off within its last page, which loads with zeros for the lost bytes."""
    for loaded in case.attempt.load.new:
        if lost := loaded.image.header.missing_bytes:
            message = case.about(
                loaded, f"is cut off: the last {count(lost, 'byte')} of its data read as zeros"
            )
            fix = _replace_file_fix(case, loaded.path)
            yield Explanation(message, Basis.SEEN, "warning", fix=fix, file=loaded.path)


def inspect_sections(case: Case) -> Iterator[Explanation]:
    """Warn of wrong section headers. The loader ignores them, but `strip` relies on them."""
    load = case.attempt.load
    reported = {failure.path for failure in load.failures if isinstance(failure, Refused)}
    for loaded in load.new:
        if (names := loaded.image.misplaced_sections) and loaded.path not in reported:
            message = f"has a wrong address for {listing(names)}, so `strip` may break it"
            yield Explanation(
                case.about(loaded, message),
                Basis.SEEN,
                severity="warning",
                notes=["a tool that edited the file left section headers outside the segments"],
                fix=_replace_file_fix(case, loaded.path),
                file=loaded.path,
            )


def inspect_run_paths(case: Case) -> Iterator[Explanation]:
    """Warn of a repeated run path, which dyld tolerates only in a file from an older SDK."""
    for loaded in case.attempt.load.new:
        if entries := loaded.image.repeated_entries:
            message = f"has the run path {listing(entries)} twice, which a later macOS may refuse"
            message, fix = (
                case.about(loaded, message),
                _refusal_wording(case.platform, Refusal.REPEATED)[1],
            )
            yield Explanation(message, Basis.POSSIBLE, "warning", fix=fix, file=loaded.path)


def _describe_refusal(platform: Platform, failure: Refused) -> tuple[str, Fix | None]:
    header, kind = failure.header, failure.header.format
    if kind is Format.LFS_POINTER:
        return f"is {kind.value}, not the library", Fix(
            "fetch the real file", commands=("git lfs pull",)
        )
    if kind in (Format.OBJECT, Format.STATIC_LIBRARY):
        return f"is {kind.value}", Fix("link it with `-shared`")
    if kind in (Format.LINKER_SCRIPT, Format.FLATTENED_LINK):
        return f"is {kind.value}", _USE_VERSIONED
    if kind in (Format.UNKNOWN, Format.EMPTY):
        return f"is {kind.value}" if header.size == 0 else f"is not {platform.library_title}", None
    if kind is not platform.format:
        return f"is {kind.value}, not {platform.library_title}", None
    if failure.reason is Refusal.TRUNCATED:
        whole = (
            f" of at least {header.size + header.missing_bytes:,}" if header.missing_bytes else ""
        )
        return f"is cut off: it has {count(header.size, 'byte')}{whole}", None
    return _refusal_wording(platform, failure.reason)


def _refusal_wording(platform: Platform, reason: Refusal) -> tuple[str, Fix | None]:
    predicate, advice = platform.refusals.get(reason, platform.refusals[Refusal.DAMAGED])
    return predicate, Fix(advice) if advice else None


def _replace_file_fix(case: Case, path: str, advice: Fix | None = None) -> Fix:
    """Return the fix that replaces a damaged file. `advice` is for whoever builds it."""
    from symcheck.evidence.packages.provenance import is_altered, origin_of_file

    target, kind = case.target, origin_of_file(case.target, path).kind
    if kind == "system":
        return system_reinstall_fix(target.tree.real_path(path), "install its package again")
    if (owner := target.installed.owner(path)) and kind != "build":
        if (
            advice is _USE_VERSIONED
            and kind in ("index", "wheel")
            and not is_altered(target, owner, path)
        ):
            return advice  # a wheel has no links, so it ships this for the linker
        return any_of(reinstall_fix(target, owner), *filter(None, [advice]))
    return advice or Fix(f"build or download {shell_path(case.tidy(path))} again")


@CAUSE.on(Suspicion.DAMAGED)
def read_damage(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    predicate, fix = _refusal_wording(
        case.platform, refusal_in(case.error.text.removeprefix(f"{case.path}: "))
    )
    test = confirming.by_check(case)
    fix = fix or Fix("build or download it again; in a Git checkout, try `git lfs pull`")
    yield Explanation(f"the file {predicate}", Basis.POSSIBLE, notes=[test], fix=fix)


def audit(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    if names := [member.filename for member in case.wheel.archive.damaged_members()]:
        message = f"the checksum of its {listing(names)} is wrong, so no installer can unpack it"
        yield Explanation(message, Basis.SEEN, fix=Fix("build or download the wheel again"))
