"""The file asks for an executable stack."""

import posixpath
from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.leads.lead import Lead
from symcheck.loading.failures import Refusal, Refused
from symcheck.logs.kinds import ErrorKind
from symcheck.platforms.platform import Platform
from symcheck.remedies import confirming
from symcheck.remedies.patching import file_to_patch
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, Severity
from symcheck.simulation.changes import ClearStackFlag
from symcheck.wording import shell_path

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


def _fix(platform: Platform, path: str) -> Fix:
    spelling = platform.spelling
    command = spelling.clear_executable_stack(shell_path(path))
    summary = "clear the mark in the file as it is, with patchelf 0.18 or newer"
    patch = Fix(summary, is_patch=True, commands=(command,))
    command = f"symcheck repair {shell_path(path)} --in-place"
    own = Fix("the same, with symcheck", is_patch=True, commands=(command,))
    return remedy(platform, "link it with", ClearStackFlag(path), alternatives=[patch, own])


def explain(case: Case) -> Iterator[Explanation]:
    for failure in case.failures(Refused):
        if failure.reason is Refusal.EXECUTABLE_STACK:
            ending = f"which {case.target.system} refuses"
            yield _explanation(case, failure.path, ending, "error")._replace(covers=[failure])


def inspect(case: Case) -> Iterator[Explanation]:
    if refusing := case.platform.refuses_executable_stack:
        for loaded in case.attempt.load.new:
            if loaded.image.wants_executable_stack:
                ending = f"so it will not load on {refusing} or newer"
                yield _explanation(case, loaded.path, ending, "warning")


def _explanation(case: Case, path: str, ending: str, severity: Severity) -> Explanation:
    subject = "" if path == case.path else f"`{posixpath.basename(path)}` "
    message = f"{subject}asks for an executable stack, {ending}"
    fix = _fix(case.platform, file_to_patch(case.target.tree, case.tidy(path)))
    return Explanation(message, Basis.SEEN, severity=severity, fix=fix, file=path)


@CAUSE.on(ErrorKind.EXECUTABLE_STACK)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    command = case.platform.tools.stack.format(case.word(case.whole_path))
    notes = [
        "SELinux and WSL 1 refuse it too" if "Permission" in case.error.text else None,
        confirming.by_command(command, "shows `RWE`"),
    ]
    yield Explanation(
        CAUSE.summary, Basis.LIKELY, notes=notes, fix=_fix(case.platform, case.whole_path)
    )
