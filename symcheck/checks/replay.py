"""Simulates the loads that a process has really made, in order, to diagnose the failed ones."""

import os
import re
import signal
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from symcheck.checks.excuses.ignored import Ignore, without_ignored
from symcheck.checks.options import Options
from symcheck.checks.program import follow
from symcheck.checks.real_failure import with_real_failure
from symcheck.checks.script import program_result
from symcheck.checks.sessions import open_session
from symcheck.diagnosis.engine import with_plan
from symcheck.errors import InputError
from symcheck.evidence.session import Session
from symcheck.host.tracing import Opened, Trace
from symcheck.programs.steps import LookUp, OpenLibrary, Program
from symcheck.report.details import DetailedResult
from symcheck.report.report import DetailedReport
from symcheck.targets.interpreter import active_python, find_interpreter
from symcheck.targets.target import Target

_ELSEWHERE = "it fails in the real run only, which may have changed its variables or its folder"


class Ending(NamedTuple):
    command: Sequence[str]
    status: int
    crash: int  # the signal, if it is one that a bad library brings


def replayed(name: str, trace: Trace, ending: Ending, options: Options) -> DetailedReport:
    with open_session(
        options._replace(python=options.python or _interpreter(trace, options))
    ) as session:
        result = _of_trace(session, name, trace, ending, options)
        if ending.status and not any(finding.severity == "error" for finding in result.findings):
            result = _unexplained(session, result, trace, ending, options)
        report = DetailedReport(session.target.summary(), with_plan(session.target, [result]))
    return without_ignored(report, [*map(Ignore, options.ignore)])


def _interpreter(trace: Trace, options: Options) -> str:
    variables = options.variables or {}
    if os.path.basename(trace.program).startswith("python"):
        with suppress(InputError):
            return find_interpreter(trace.program, variables).path
    return active_python(variables)


def _of_trace(
    session: Session, name: str, trace: Trace, ending: Ending, options: Options
) -> DetailedResult:
    target = session.target
    loaded = {opened.name for opened in trace.opened if opened.has_loaded}
    opened = [one for one in trace.opened if one.name in loaded or not one.is_probe]
    last = _last_of_its_own(target, opened) if ending.status else None
    steps = list(_steps(target, opened, last))
    fatal = {last.name, *(last.lacked or ())[:1]} if last else set()
    followed = follow(session, Program(recorded=tuple(steps), ended_by=tuple(fatal)), None)
    is_real = fatal.union(one.name for one in opened if one.name not in loaded or one.lacked)
    loads = [
        one for one in followed.loads if not one.event.error or _name_of(one.event.step) in is_real
    ]
    if not ending.status:  # whatever was refused, the program has got over it
        loads = [
            one._replace(result=_as_notes(one.result))
            for one in loads
            if one.result.verdict != "loads"
        ]
    result = program_result(session, name, followed._replace(loads=loads), loads, options)
    told = {_name_of(event.step) for event in followed.history.events if event.error}
    untold = dict.fromkeys(
        one.name for one in opened if one.name not in loaded | told and one.lacked
    )
    return replace(result, not_followed=tuple(f"{path}: {_ELSEWHERE}" for path in untold))


def _name_of(step: object) -> str:
    return getattr(step.library if isinstance(step, LookUp) else step, "name", "")


def _last_of_its_own(target: Target, opened: list[Opened]) -> Opened | None:
    """Python may load more of its standard library just to print a traceback."""
    standard = f"{target.interpreter.standard_library}/lib-dynload/"
    asked = (one for one in reversed(opened) if one.caller is not None)
    return next(
        (
            one
            for one in asked
            if not (one.has_loaded and one.name.startswith(standard)) or one.lacked
        ),
        None,
    )


def _steps(
    target: Target, opened: list[Opened], last: Opened | None
) -> Iterator[OpenLibrary | LookUp]:
    blamed, symbol = last.lacked if last and last.has_loaded and last.lacked else ("", "")
    image = target.library(blamed) if blamed else None
    is_lazy_call = bool(image and image.imports_any(symbol))
    by_ctypes = None
    for one in opened:
        caller = os.path.basename(one.caller or "")
        is_import = re.match("(?:lib)?python", caller) and "/" in one.name
        module = target.module_at(one.name) if is_import else ""
        # A call that fails late would have failed the load, had that not been lazy.
        lazy = one.lazy and not (is_lazy_call and one is last)
        step = OpenLibrary(one.name, one.is_global, lazy, one.caller, module)
        if re.match("_ctypes|_cffi", caller) and os.path.basename(one.name) == os.path.basename(
            blamed
        ):
            by_ctypes = step
        yield step
    if by_ctypes and not is_lazy_call:
        yield LookUp(by_ctypes, symbol)


def _as_notes(result: DetailedResult) -> DetailedResult:
    findings = tuple(replace(finding, severity="note") for finding in result.findings)
    return replace(result, findings=findings)


def _unexplained(
    session: Session, result: DetailedResult, trace: Trace, ending: Ending, options: Options
) -> DetailedResult:
    """The loader never hears of a module that is not found, or of why a package gives up."""
    if ending.crash:
        words = signal.strsignal(ending.crash) or "Aborted"
        if ending.crash == signal.SIGABRT and any(
            f.cause == "duplicate-runtime" for f in result.findings
        ):
            return with_real_failure(result, "crashes", words, "", "duplicate-runtime")
        last = next((one.name for one in reversed(trace.opened) if one.caller), None)
        result = replace(
            result, conclusion=f"The last file that it opened is {last}." if last else ""
        )
        return with_real_failure(result, "crashes", words, f"{words} (core dumped)")
    if ending.status > 0 and (program := _program_in(ending.command)):
        with suppress(InputError):
            followed = follow(session, program, None)
            read = program_result(session, str(result.path), followed, followed.loads, options)
            if read.verdict == "fails":
                return replace(read, remark=f"{read.remark}; read from its source", not_followed=())
    failed = "no load failed" if not result.findings else "no failed load seems to be why"
    advice = "`symcheck explain` reads its output" if trace.opened else ""
    remark = "; ".join(
        filter(None, (f"it ended with status {ending.status}, and {failed}", advice))
    )
    return replace(result, remark=remark)


def _program_in(command: Sequence[str]) -> Program | None:
    for word, following in zip(command, (*command[1:], ""), strict=True):
        if word.endswith(".py") and os.path.isfile(word):
            return Program(script=word)
        if word == "-m" and following:
            return Program(module=following)
        if word == "-c" and os.path.basename(command[0]).startswith("python"):
            return Program(code=following)
    return None
