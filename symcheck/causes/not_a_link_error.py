"""A log's failure has nothing to do with loading."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.log_case import LogCase
from symcheck.context.session import Session
from symcheck.leads.lead import Lead
from symcheck.logs.kinds import ErrorKind
from symcheck.remedies.build_setup import install_fix, supplier_of
from symcheck.remedies.install import Installer
from symcheck.report.types import Fix, any_of

if TYPE_CHECKING:
    from symcheck.logs.model import LoggedError

CAUSE = Cause(
    "not-a-link-error",
    "`explain` and `build` only: the failure is something else",
    """\
The program ended with an exception or a signal, and no library failed to load on the way. No
compiler or linker flag will help. This is a note, so the exit status is 0.

Lines such as `wasn't compiled to use SSE4.2 instructions` are harmless, however near the end they
stand.

An import that fails with a message that symcheck does not recognise also ends up here, though a
package may have hidden a loader's error behind it. Unless the program is on this machine, the
report then gives the `symcheck check` command that finds the cause from the files.

In `symcheck build` it is an error: a compile, a link or a `setup.py` failed, and no flag is known
to fix it.""",
)

_NO_FLAG = "no compiler or linker flag will help"
_MAY_HIDE_ONE = re.compile(r"(?i)mismatch|incompatib|compiled|librar|\.so\b|\.dll")
_NO_MODULE = re.compile(r"No module named '?([\w.]+)")
_ABSENT_OBJECT = re.compile(r"(?i)(?=.*no such file).*?[ ']([^ ']+\.o)[:']")


@CAUSE.on(ErrorKind.GPU_OUT_OF_MEMORY)
def read_full_gpu(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    yield Explanation(
        "the GPU's memory is full",
        Basis.LIKELY,
        severity="note",
        notes=[f"{_NO_FLAG}, and any warning about SSE or AVX instructions is harmless"],
        fix=Fix(
            "stop what else uses the GPU, or ask for less memory, as with a smaller batch; to see "
            "what holds it",
            commands=("nvidia-smi",),
        ),
    )


@CAUSE.on(ErrorKind.NO_DISPLAY)
def read_no_display(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    offscreen = Fix("do without a screen", commands=("export QT_QPA_PLATFORM=offscreen",))
    yield Explanation(
        "there is no display to draw on",
        Basis.LIKELY,
        severity="note",
        notes=["Qt's plugin did load, whatever Qt goes on to say of it"],
        fix=Fix("set `DISPLAY` to an X server, as `xvfb-run` does", alternatives=(offscreen,)),
    )


def explain_failed_call(session: Session, path: str, error: "LoggedError") -> Iterator[Explanation]:
    if absent := _ABSENT_OBJECT.match(error.text):
        fix = Fix("fix the earlier step that should have compiled it")
        yield Explanation(f"the build has not made `{absent[1]}`", Basis.LIKELY, fix=fix)
    elif error.kind is ErrorKind.OTHER_FATAL:
        fix = Fix("fix the compile errors in the build's output")
        yield Explanation("does not build, and no flag is known to help", Basis.LIKELY, fix=fix)


def explain_failed_script() -> Iterator[Explanation]:
    fix = Fix("fix the error that it prints in the build's output")
    yield Explanation("the build script fails, and no flag is known to help", Basis.LIKELY, fix=fix)


def _explain_failed_import(case: LogCase) -> Explanation:
    absent = _NO_MODULE.search(case.error.text)
    supplier = supplier_of(absent[1]) if absent else None
    names = (case.error.module, *case.clues.packages_imported, absent[1] if absent else None)
    subject = next(filter(None, (*case.clues.scripts, *names)), None)
    command = f"symcheck check {case.word(subject, 'SCRIPT')}"
    fix = Fix("to find the cause, run this where it fails", commands=(command,))
    if absent and supplier and supplier.note:
        fix = any_of(install_fix(case.platform, Installer.in_log(case), absent[1]), fix)
        return Explanation(
            f"there is no module `{absent[1]}`",
            Basis.LIKELY,
            "note",
            notes=[supplier.note],
            fix=fix,
        )
    if absent:
        message = f"Python finds no module `{absent[1]}`"
        note = "it is not installed for this Python, or its file is for another one"
    else:
        message = "an import failed, with a message that symcheck does not recognise"
        note = "it is no loader's message, but a package may be hiding one"
    return Explanation(message, Basis.POSSIBLE, "note", notes=[note], fix=fix)


@CAUSE.on(ErrorKind.OTHER_FATAL)
def read_other_failure(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    if case.is_failed_import:
        yield _explain_failed_import(case)
        return
    message, is_sure = case.error.text, False
    if message.startswith(("Segmentation fault", "Bus error")):
        note = "`python -X faulthandler` shows where; in an import, suspect a mismatched extension"
    elif _MAY_HIDE_ONE.search(message):
        note = "it is no loader's message, but a package may be hiding one: check that package"
    else:
        note, is_sure = f"it is no loader's message, so {_NO_FLAG}", True
    headline = "what ended the program is not a failure to link or load"
    yield Explanation(
        headline, Basis.LIKELY if is_sure else Basis.POSSIBLE, severity="note", notes=[note]
    )
