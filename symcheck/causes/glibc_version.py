"""The C library is older than the build machine's."""

from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.history import numbers
from symcheck.evidence.runtimes import shortfalls
from symcheck.remedies.rebuilding import rebuild_fix
from symcheck.report import Fix
from symcheck.report.types import any_of

CAUSE = Cause(
    "glibc-version",
    "glibc is older than the build machine's",
    """\
A binary needs at least the glibc whose symbol versions it was linked against, so one that was built
on a newer distribution fails on an older one with ``version `GLIBC_2.34' not found``.

glibc cannot be upgraded apart from the system, and a second copy on LD_LIBRARY_PATH breaks every
program. Rebuild on the old system or in a manylinux image, take a release with an older manylinux
tag, or run in a newer container.""",
)

_LIBRARIES = r"lib(c|m|mvec|dl|rt|util|pthread|resolv|anl)\.so\.\d|ld-linux|ld64\.so"
_FEATURES = {"GLIBC_ABI_DT_RELR": "2.36", "GLIBC_ABI_GNU2_TLS": "2.42", "GLIBC_ABI_GNU_TLS": "2.42"}


def release_of(version: str) -> str:
    """2.34 for GLIBC_2.34."""
    return _FEATURES.get(version, version.removeprefix("GLIBC_"))


def headline(needed: str, found: str | None) -> str:
    return f"needs glibc {needed}, but this system has {found or 'an older one'}"


def ways_out(needed: str, rebuild: Fix) -> Fix:
    older = Fix("install a build of it that has an older manylinux tag")
    return any_of(
        rebuild, older, Fix(f"run it on a system or in a container with glibc {needed} or newer")
    )


def explain(case: Case) -> Iterator[Explanation]:
    system = case.target.system
    for owner, library, failures, versions in (
        () if system.is_musl else shortfalls(case, "glibc", _LIBRARIES)
    ):
        needed = max(map(release_of, versions), key=numbers)
        found = ".".join(map(str, system.version))
        is_newer = numbers(needed) > system.version
        message = (
            headline(needed, found)
            if is_newer
            else f"was built for another glibc than this {found}"
        )
        finding = CAUSE.finding(
            case.about(owner, message),
            "proven" if is_newer and any(not names_of([f]) for f in failures) else "likely",
            symbols=names_of(failures),
            notes=[f"`{library.file_name}` lacks {', '.join(dict.fromkeys(versions))}"],
            fix=ways_out(needed, rebuild_fix(case, owner, "on this system")),
            subject=owner.path,
        )
        yield Explanation(finding, failures)
