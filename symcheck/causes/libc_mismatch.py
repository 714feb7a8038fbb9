"""Built for glibc and run on musl, or the reverse."""

import posixpath
from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import Failure, NotFound, Refused, Unresolved
from symcheck.platforms.platform import Libc
from symcheck.platforms.registry import platform_named
from symcheck.remedies import confirming
from symcheck.remedies.rebuilding import fitting_build_fix, logged_rebuild_fix, rebuild_fix
from symcheck.report.types import Fix, any_of

CAUSE = Cause(
    "libc-mismatch",
    "built for glibc and run on musl, or the reverse",
    """\
Alpine uses musl, and nearly every other distribution uses glibc. Their binaries do not mix: wheels
tagged `manylinux` are for glibc, and those tagged `musllinux` for musl. musl answers to the name
`libc.so.6`, so the failure there is a missing symbol, or a missing `ld-linux`.

Install the wheel with the right tag, rebuild on this system, or change the base image.""",
)


def explain(case: Case) -> Iterator[Explanation]:
    ours, theirs = case.platform.libc, case.platform.other_libc
    failures = [failure for failure in case.pending if _needs_libc(case, theirs, failure)]
    for consumer in dict.fromkeys(filter(None, (failure.consumer for failure in failures))):
        own, needed = [f for f in failures if f.consumer is consumer], consumer.image.needed
        rebuild = rebuild_fix(case, consumer, "on this system")
        system = "that platform" if case.target.stands_in_for else "this system"
        message, is_theirs = _headline(theirs, ours, system), any(map(theirs.has_file, needed))
        fix = fitting_build_fix(case.target, consumer.path, _fixes(ours, rebuild))
        notes = [f"it is linked against {', '.join(needed)}" if needed else None]
        if not is_theirs and any(map(ours.has_file, needed)):  # the link itself was right
            message = f"uses functions that {theirs.name} has and {ours.name} lacks"
            fix = Fix(f"do without them, and compile every object and archive against {ours.name}")
            notes.append(f"{system} has {case.target.system}")  # a later release may have them
        basis = Basis.SEEN if is_theirs else Basis.LIKELY
        yield Explanation(case.about(consumer, message), basis, notes=notes, fix=fix, covers=own)


@CAUSE.on(Suspicion.OTHER_LIBC)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    built_for = platform_named(lead.library)
    ours, theirs = built_for.other_libc, built_for.libc
    command = built_for.tools.needs.format(case.word(case.path))
    yield Explanation(
        _headline(theirs, ours),
        Basis.POSSIBLE,
        notes=[confirming.by_command(command, f"shows that it needs {theirs.title}")],
        fix=_fixes(ours, logged_rebuild_fix(case, "on this system")),
    )


def _needs_libc(case: Case, libc: Libc, failure: Failure) -> bool:
    if isinstance(failure, NotFound):
        return libc.has_file(failure.name)
    if isinstance(failure, Refused):  # glibc's libc.so is a linker script, and musl's the library
        name = posixpath.basename(failure.path)
        return libc.has_file(name) and bool(
            failure.consumer and name in failure.consumer.image.needed
        )
    if not (isinstance(failure, Unresolved) and libc.version_prefix):
        return False
    by_version = (failure.symbol.version or "").startswith(libc.version_prefix)
    return by_version or libc.name in case.catalogue.having(failure.name)


def _headline(theirs: Libc, ours: Libc, system: str = "this system") -> str:
    return f"was built for {theirs.name}, but {system} uses {ours.name}"


def _fixes(ours: Libc, rebuild: Fix) -> Fix:
    return any_of(Fix(f"install the `{ours.wheel_family}` wheel"), rebuild)
