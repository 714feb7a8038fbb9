"""The file asks for an executable stack."""

import os
from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case
from symcheck.loading.failures import Refusal, Refused
from symcheck.remedies.build_systems import flag_fix
from symcheck.remedies.install import shell_path
from symcheck.report import Finding, Fix, Severity

CAUSE = Cause(
    "executable-stack",
    "the file asks for an executable stack, which glibc refuses from 2.41 on",
    """\
One assembly source without a `.note.GNU-stack` section makes the linker mark the whole library as
needing an executable stack. It hardly ever does: only GCC's nested functions and some Fortran
callbacks run code there. Older glibc grants the request, and so this is a warning; from 2.41 on,
dlopen fails.

Link with `-Wl,-z,noexecstack`, or clear the mark with patchelf 0.18 or newer.""",
)


def stack_fix(path: str) -> Fix:
    patch = Fix(
        "clear the mark in the file as it is",
        commands=(f"patchelf --clear-execstack {shell_path(path)}",),
    )
    return flag_fix("link it with", link_flags=["-Wl,-z,noexecstack"], alternatives=[patch])


def explain(case: Case) -> Iterator[Explanation]:
    for failure in case.failures(Refused):
        if failure.reason is Refusal.EXECUTABLE_STACK:
            ending = f"which {case.target.system} refuses"
            yield Explanation(_finding(case, failure.path, ending, "error"), [failure])


def inspect(case: Case) -> Iterator[Explanation]:
    if not case.target.system.is_musl:
        for loaded in case.attempt.load.new:
            if loaded.image.wants_executable_stack:
                ending = "so it will not load on glibc 2.41 or newer"
                yield Explanation(_finding(case, loaded.path, ending, "warning"))


def _finding(case: Case, path: str, ending: str, severity: Severity) -> Finding:
    subject = "" if path == case.path else f"`{os.path.basename(path)}` "
    message = f"{subject}asks for an executable stack, {ending}"
    fix = stack_fix(case.tidy(path))
    return CAUSE.finding(message, "proven", severity=severity, fix=fix, subject=path)
