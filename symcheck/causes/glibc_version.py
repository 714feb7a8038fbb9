"""The C library is older than the build machine's."""

import re
from collections.abc import Iterator

from symcheck.catalogue.history import numbers
from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.symbols.runtimes import shortfalls
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import MissingVersion
from symcheck.platforms.registry import platform_named
from symcheck.remedies import confirming
from symcheck.remedies.rebuilding import fitting_build_fix, logged_rebuild_fix, rebuild_fix
from symcheck.report.types import Fix, Trait, any_of

CAUSE = Cause(
    "glibc-version",
    "glibc is older than the build machine's",
    """\
A binary needs at least the glibc whose symbol versions it was linked against, so one that was built
on a newer distribution fails on an older one with ``version `GLIBC_2.34' not found``.

glibc cannot be upgraded apart from the system, and a second copy on LD_LIBRARY_PATH breaks every
program. Rebuild on the old system or in a manylinux image, take a release with an older manylinux
tag, or run in a newer container.""",
    Trait.FIXED_BY_PLATFORM,
)


def _headline(needed: str, found: str | None, system: str = "this system") -> str:
    return f"needs glibc {needed}, but {system} has {found or 'an older one'}"


def _fixes(needed: str, rebuild: Fix, versions: list[str]) -> Fix:
    others = [
        Fix("install a build of it that has an older manylinux tag"),
        Fix(f"run it on a system or in a container with glibc {needed} or newer"),
    ]
    if all(re.match(platform_named("glibc").libc.backported, one) for one in versions):
        others.insert(0, Fix("update the system's glibc: some older releases have gained this"))
    return any_of(rebuild, *others)


def explain(case: Case) -> Iterator[Explanation]:
    system, libc = case.target.system, case.platform.libc
    for consumer, library, failures, versions in shortfalls(case, libc.name, libc.parts):
        needed = max(map(libc.release_of, versions), key=numbers)
        found = ".".join(map(str, system.version))
        is_newer = numbers(needed) > system.version
        place = "that platform" if case.target.stands_in_for else "this system"
        other = f"was built for another glibc than this {found}"
        message = _headline(needed, found, place) if is_newer else other
        rebuild = rebuild_fix(case, consumer, "on this system")
        yield Explanation(
            case.about(consumer, message),
            Basis.SEEN
            if is_newer and any(isinstance(f, MissingVersion) for f in failures)
            else Basis.LIKELY,
            notes=[f"`{library.file_name}` lacks {', '.join(dict.fromkeys(versions))}"],
            fix=fitting_build_fix(case.target, consumer.path, _fixes(needed, rebuild, versions)),
            file=consumer.path,
            covers=failures,
        )


@CAUSE.on(Suspicion.OLD_LIBC)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    needed = platform_named("glibc").libc.release_of(lead.version or "")
    fix = logged_rebuild_fix(case, "on this system")
    if re.fullmatch(r"[\d.]+", needed):
        message = _headline(needed, case.clues.glibc_version)
        sign = f"shows a version before {needed}"
        fix = _fixes(needed, fix, [lead.version or ""])
    else:
        message = "was built for another glibc than this system's"
        sign = "differs from the build machine's"
    test = confirming.by_command(case.platform.tools.libc_version, sign)
    yield Explanation(message, Basis.POSSIBLE, notes=[lead.note, test], fix=fix)
