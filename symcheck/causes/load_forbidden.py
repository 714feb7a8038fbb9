"""The file is sound, but the system does not let it be loaded."""

import errno
import os
import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.context.trails import search_trail
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.leads.lead import Lead
from symcheck.loading.failures import NotFound, Refusal, Refused
from symcheck.loading.objects import Source
from symcheck.logs.kinds import ErrorKind
from symcheck.programs.steps import FindModule
from symcheck.remedies import confirming
from symcheck.report.types import Fix, any_of
from symcheck.targets.target import Target
from symcheck.wording import listing, shell_path

if TYPE_CHECKING:
    from symcheck.context.wheel_case import WheelCase

CAUSE = Cause(
    "load-forbidden",
    "the file is sound, but the system refuses it: `noexec`, permissions or a policy",
    """\
No code can be mapped from a file system that is mounted `noexec`, as `/tmp`, home folders and
Docker's `--tmpfs` often are. glibc then says `failed to map segment from shared object`, which it
also says when a limit on memory is reached. A library that the user may not read is passed over, so
the message can be `No such file or directory`.

Move the files, or mount their file system with `exec`. A program that unpacks its libraries as it
starts needs another `TMPDIR`. A library has to be readable, and every folder above it searchable.
SELinux and AppArmor refuse files too, which symcheck sees only in a log.""",
)

_MOVE = Fix("move it to a file system that is not mounted `noexec`")


def explain_mount(case: Case) -> Iterator[Explanation]:
    group = [f for f in case.failures(Refused) if f.reason is Refusal.NO_EXECUTION]
    if not group:
        return
    path = group[0].path
    folder = posixpath.dirname(case.target.tree.real_path(path))
    command = f'mount -o remount,bind,exec "$(findmnt -nfo TARGET -T {shell_path(folder)})"'
    yield Explanation(
        f"{case.naming(path)} is on a file system that is mounted `noexec`",
        Basis.SEEN,
        notes=[f"no code can be loaded from {folder}"],
        fix=any_of(_MOVE, Fix("allow it there, as root", commands=(command,))),
        file=path,
        covers=[f for f in group if f.header.identity[0] == group[0].header.identity[0]],
    )


def explain_unreadable(case: Case) -> Iterator[Explanation]:
    for failure in case.failures(NotFound):
        paths = [
            f"{step.place}/{failure.name}" for step in failure.trail if step.error == errno.EACCES
        ]
        if not failure.trail and failure.reason == os.strerror(errno.EACCES):  # opened by its path
            yield _explain_unreadable_file(case, failure, failure.name)
        elif path := next(filter(case.target.tree.is_file, paths), None):
            yield _explain_unreadable_file(case, failure, case.tidy(path))


def _explain_unreadable_file(case: Case, failure: NotFound, path: str) -> Explanation:
    fix = Fix("let this user into the folders above it, or run it as one who may enter them")
    if case.target.tree.is_file(path):
        fix = Fix(
            "as its owner, let every user read it", commands=(f"chmod a+r {shell_path(path)}",)
        )
    name = posixpath.basename(path)
    return Explanation(
        case.about(failure.consumer, f"needs `{name}`, which this user may not read")
        if failure.consumer
        else "this user may not read the file",
        Basis.SEEN,
        notes=[f"{path}: permission denied"],
        fix=fix,
        file=path,
        covers=[failure],
    )


def explain_closed_folder(case: Case) -> Iterator[Explanation]:
    """Explain an unreadable search folder. It runs late: the library may not be in there."""
    for failure in case.failures(NotFound):
        closed = [step for step in failure.trail if step.error == errno.EACCES and step.remark]
        if closed and not any(kind.has_library(failure.name) for kind in FRAMEWORKS):
            predicate = f"needs `{failure.name}`, but may not read {case.tidy(closed[0].place)}"
            yield Explanation(
                case.about(failure.consumer, predicate),
                Basis.LIKELY if closed[0].route.source is Source.FILE else Basis.POSSIBLE,
                notes=[search_trail(case, failure)],
                fix=Fix("let this user read that folder and the library, or run it as one who can"),
                covers=[failure],
            )


def explain_module(target: Target, step: FindModule) -> Iterator[Explanation]:
    """Explain a source that the user may not read, or a package that they may not enter."""
    tree, packages = target.tree, step.folders if "." in step.name else ()
    closed = [folder for folder in packages if not tree.may_read(f"{folder}/__init__.py")]
    for path in closed or ([step.parent] if step.parent and not tree.may_read(step.parent) else ()):
        command = f"chmod -R a+rX {shell_path(path)}"
        fix = Fix("as its owner, let every user read it", commands=(command,))
        message = f"this user may not read `{posixpath.basename(path)}`"
        yield Explanation(
            message, Basis.SEEN, notes=[f"{path}: permission denied"], fix=fix, file=path
        )


_BLOCKED = "have whoever manages the machine allow it, or use a signed build"
_OF_WINDOWS = {
    "1455": (
        "Windows has no memory left to promise for the DLL",
        "start fewer worker processes, since each maps it anew, or enlarge the paging file",
    ),
    "206": (
        "the path is too long for Windows' loader, even where long paths are enabled",
        "move the environment to a short path, and call `os.add_dll_directory` once for a folder",
    ),
    "4551": ("an application control policy blocks the file", _BLOCKED),
    "225": ("a virus scanner blocks the file", _BLOCKED),
    "5": ("this user may not read or run the file", "let this user read and run it"),
}


def _explain_windows_refusal(text: str) -> Explanation:
    from symcheck.logs.windows_phrases import REFUSALS_OF_WINDOWS

    signs = {code: rf"Error {code}\]|{words}" for code, words in REFUSALS_OF_WINDOWS.items()}
    code = next((code for code, sign in signs.items() if re.search(sign, text)), "5")
    message, advice = _OF_WINDOWS[code]
    return Explanation(message, Basis.LIKELY, fix=Fix(advice))


@CAUSE.on(ErrorKind.LOAD_REFUSED)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    text, path = case.error.text.removeprefix(f"{case.path}: "), case.word(case.whole_path)
    basis, note = Basis.LIKELY, None
    if not case.is_linux:
        yield _explain_windows_refusal(text)
        return
    if "segment prot" in text:
        message, test, sign = "SELinux refuses to let its code be changed", "getenforce", "enforces"
        fix = Fix("compile every source with", compile_flags=("-fPIC",))
    elif "Too many" in text:
        message, test, sign = "the process may open no more files", "ulimit -n", "is a low limit"
        fix = Fix("close the files that the program leaves open, or raise that limit")
    elif "cannot open" in text or "Permission denied" in text:
        message, test = "this user may not read the file", f"namei -l {path}"
        sign = "shows a file or folder that is closed to them"
        fix = Fix("let this user read it, or run it as one who can")
    else:
        message, test = "the file is on a `noexec` mount", case.platform.tools.mount.format(path)
        sign, basis = "shows `noexec`", Basis.POSSIBLE
        note = "a limit on memory (`ulimit -v`) or a security policy gives the same message"
        fix = any_of(_MOVE, Fix("if the program unpacks it as it starts, set another `TMPDIR`"))
    yield Explanation(message, basis, notes=[note, confirming.by_command(test, sign)], fix=fix)


def audit_programs(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    from symcheck.evidence.wheels.programs import without_permission

    if names := without_permission(case):
        message = f"pip installs its {listing(names)} without the right to execute"
        fix = Fix("run `chmod +x` before the wheel is packed; a CI artifact loses that bit")
        yield Explanation(message, Basis.LIKELY, "warning", fix=fix)
