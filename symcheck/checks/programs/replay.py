"""Simulates the loads that a process has really made, in order, to diagnose the failed ones."""

import posixpath
import re
import signal
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from symcheck.causes import duplicate_runtime, symbol_clash
from symcheck.checks.options import Options
from symcheck.checks.programs.distributions import audit_distributions, conflicts
from symcheck.checks.programs.following import Followed, follow
from symcheck.checks.programs.script import program_result
from symcheck.checks.sessions import open_session
from symcheck.context.session import Session
from symcheck.diagnosis.engine import ranked, with_plan
from symcheck.errors import InputError
from symcheck.host import disk
from symcheck.host.tracing.reading import Opened, Trace
from symcheck.judging.ignoring import without_causes
from symcheck.judging.merging import without_repeats
from symcheck.judging.programs import is_swallowed
from symcheck.judging.real_loads import with_real_failure
from symcheck.judging.severities import capped
from symcheck.judging.verdicts import inconclusive, not_examined
from symcheck.loading.failures import Refused
from symcheck.programs.history import Event, Fate
from symcheck.programs.steps import LookUp, OpenLibrary, Program
from symcheck.report.examined import Audit, LoadError
from symcheck.report.report import Report
from symcheck.report.types import Result, Subject, has_error, may_fail_when_called
from symcheck.targets.interpreter import active_python, find_interpreter
from symcheck.targets.target import Target

_ELSEWHERE = "it fails in the real run only, which may have changed its variables or its folder"


class Ending(NamedTuple):
    command: Sequence[str]
    status: int
    crash: int  # the signal, if it is one that a bad library brings
    is_lookup_error: bool  # the status is the loader's for a lazily bound call that fails

    @property
    def may_be_for_a_load(self) -> bool:
        return self.status > 0 or bool(self.crash)


def replayed(name: str, trace: Trace | None, ending: Ending, options: Options) -> Report:
    """Diagnose one process. Without a trace, its source is all that there is to read."""
    options = _options_for(trace, ending.command, options)
    with open_session(options) as session:
        if trace:
            result = _result_from_trace(session, name, trace, ending, options)
        else:
            result = _result_without_trace(session, name, ending, options)
        report = Report(session.target.summary(), with_plan(session.target, [result]))
    return without_causes(report, options.ignore)


def with_gpu_findings(
    report: Report, trace: Trace, modules: Collection[str], command: Sequence[str], options: Options
) -> Report:
    """Return the report with warnings for the frameworks that the process has imported."""
    from symcheck.checks.gpu.warnings import with_gpu_warnings

    loaded = [one.name for one in trace.opened if one.has_loaded]
    first, *rest = report.results
    with open_session(_options_for(trace, command, options)) as session:
        warned = with_gpu_warnings(session, first, modules, (one for one in loaded if "/" in one))
        # The program may have changed its variables, and what really loaded counts.
        found = set(map(posixpath.basename, loaded))
        kept = (
            one
            for one in warned.findings
            if one in first.findings or not (one.libraries and found.issuperset(one.libraries))
        )
        results = with_plan(session.target, [replace(warned, findings=tuple(kept)), *rest])
        return without_causes(Report(session.target.summary(), results), options.ignore)


def _options_for(trace: Trace | None, command: Sequence[str], options: Options) -> Options:
    options = options._replace(variables={**(options.variables or {}), **_set_by_env(command)})
    python = options.python or _interpreter(trace.program if trace else command[0], options)
    return options._replace(python=python)


def _result_from_trace(
    session: Session, name: str, trace: Trace, ending: Ending, options: Options
) -> Result:
    # The trace does not show what a failed program catches, or which modules it does not find.
    read = _from_source(session, ending) if ending.status > 0 and not ending.crash else None
    last = _last_of_its_own(session.target, trace) if ending.may_be_for_a_load else None
    if last and read and _catches_failure(read, last):
        last = None
    if ending.is_lookup_error and not (last and last.lacked):
        trace, last = _bound_at_once(trace, last)
    result = _of_trace(session, name, trace, last, options)
    if ending.status and not has_error(result.findings):
        return _unexplained(session, result, trace, ending, read, options)
    return result


def _result_without_trace(session: Session, name: str, ending: Ending, options: Options) -> Result:
    """Return what the source shows, as far as the real status bears it out."""
    read = _from_source(session, ending)
    result = not_examined(Subject(name, "program"), "")
    if read:
        result = program_result(session, name, read, read.loads, options)
    if ending.status:
        return _unexplained(session, capped(result, "note"), Trace(""), ending, read, options)
    remark = "it ended with status 0" + ("; read from its source" if read else "")
    return inconclusive(capped(result, "note"), remark)


def _bound_at_once(trace: Trace, last: Opened | None) -> tuple[Trace, Opened | None]:
    """Make the last lazy load an eager one that fails, so that its missing symbols show."""
    lazy = next((one for one in reversed(trace.opened) if one.lazy and one.has_loaded), None)
    if lazy is None:
        return trace, last
    eager = replace(lazy, lazy=False, lacked=(lazy.name, ""))
    return replace(trace, opened=[eager if one is lazy else one for one in trace.opened]), eager


def _set_by_env(command: Sequence[str]) -> dict[str, str]:
    words = command[1:] if posixpath.basename(command[0]) == "env" else ()
    return dict(word.split("=", 1) for word in takewhile(lambda word: "=" in word, words))


def _from_source(session: Session, ending: Ending) -> Followed | None:
    if program := _program_in(ending.command):
        with suppress(InputError):
            return follow(session, program, None)
    return None


def _catches_failure(read: Followed, opened: Opened) -> bool:
    """Whether the source is seen to catch that load's failure, or only to ask for a function."""
    events = [e for e in read.history.events if e.error and _name_of(e.step) == opened.name]
    is_caught = (e.fate is Fate.CAUGHT and not is_swallowed(read.history, e) for e in events)
    return bool(events) and all(is_caught)


def _interpreter(program: str, options: Options) -> str:
    variables = options.variables or {}
    if posixpath.basename(program).startswith("python"):
        with suppress(InputError):
            return find_interpreter(program, variables).path
    return active_python(variables)


def _of_trace(
    session: Session, name: str, trace: Trace, last: Opened | None, options: Options
) -> Result:
    """Simulate the traced loads, and diagnose the failed ones. `last` may have ended the run."""
    loaded, opened = _loaded_names(trace), _without_probes(trace)
    steps = tuple(_steps_to_replay(session.target, opened, last))
    fatal = {last.name, *(last.lacked or ())[:1]} if last else set()
    followed = follow(session, Program(recorded=steps, ended_by=tuple(fatal)), None)
    really_failed = {one.name for one in opened if one.name not in loaded or one.lacked}
    really_found = {one.name for one in opened if one.was_found}

    def is_as_it_was(event: Event) -> bool:
        is_lost = event.load and not event.load.root and _name_of(event.step) in really_found
        is_refused = event.load and any(isinstance(f, Refused) for f in event.load.failures)
        is_real = isinstance(event.step, LookUp) or _name_of(event.step) in really_failed
        # A process that the loader kills records no outcome.
        is_real |= bool(event.load and event.load.verdict == "crashes" and event.fate is Fate.FATAL)
        return not event.error or bool(is_real and (is_refused or not is_lost))

    loads = [one for one in followed.loads if is_as_it_was(one.event)]
    if last is None:  # whatever was refused, the program has got over it
        unsafe = [
            one
            for one in loads
            if one.result.verdict == "loads"
            if any(map(may_fail_when_called, one.result.findings))
        ]
        failing = (one for one in loads if one.result.verdict != "loads")
        loads = [*unsafe, *(one._replace(result=capped(one.result, "note")) for one in failing)]
    # What has really been loaded is known, so the files that were not do not matter.
    audit = Audit(tuple(conflicts(session.target, followed.history)) if last else ())
    result = program_result(session, name, followed._replace(loads=loads), loads, options, audit)
    told = {_name_of(e.step) for e in followed.history.events if e.error and is_as_it_was(e)}
    failed = (one.name for one in opened if one.lacked or one.was_found)
    unreported = dict.fromkeys(name for name in failed if name not in loaded | told)
    return replace(result, not_followed=tuple(f"{path}: {_ELSEWHERE}" for path in unreported))


def _loaded_names(trace: Trace) -> set[str]:
    return {opened.name for opened in trace.opened if opened.has_loaded}


def _without_probes(trace: Trace) -> list[Opened]:
    loaded = _loaded_names(trace)
    return [one for one in trace.opened if one.name in loaded or not one.is_probe]


def _name_of(step: object) -> str:
    return getattr(step.library if isinstance(step, LookUp) else step, "name", "")


def _last_of_its_own(target: Target, trace: Trace) -> Opened | None:
    """Return the last load, skipping standard modules that Python loads for a traceback."""
    standard = f"{target.interpreter.standard_library}/lib-dynload/"
    asked = (one for one in reversed(_without_probes(trace)) if one.caller is not None)
    own = (
        one for one in asked if not (one.has_loaded and one.name.startswith(standard)) or one.lacked
    )
    return next(own, None)


def _steps_to_replay(
    target: Target, opened: list[Opened], last: Opened | None
) -> Iterator[OpenLibrary | LookUp]:
    blamed, symbol = last.lacked if last and last.has_loaded and last.lacked else ("", "")
    by_ctypes = None
    for one in opened:
        caller = posixpath.basename(one.caller or "")
        is_import = re.match("(?:lib)?python", caller) and "/" in one.name
        module = target.module_at(one.name) if is_import else ""
        step = OpenLibrary(one.name, one.is_global, one.lazy, one.caller, module)
        if re.match("_ctypes|_cffi", caller) and posixpath.basename(one.name) == posixpath.basename(
            blamed
        ):
            by_ctypes = step
        yield step
    if by_ctypes and symbol:
        yield LookUp(by_ctypes, symbol)


def _unexplained(
    session: Session,
    result: Result,
    trace: Trace,
    ending: Ending,
    read: Followed | None,
    options: Options,
) -> Result:
    """Explain a failed run in which no traced load is to blame: by its crash or its source."""
    if ending.crash:
        words = signal.strsignal(ending.crash) or "Aborted"
        crash, runtimes = LoadError(words, is_crash=True), duplicate_runtime.CAUSE
        if ending.crash == signal.SIGABRT and any(map(runtimes.made, result.findings)):
            return with_real_failure(result, crash, "", runtimes)
        last = next((one.name for one in reversed(trace.opened) if one.caller), None)
        result = replace(
            result, conclusion=f"The last file that it opened is {last}." if last else ""
        )
        if any(map(symbol_clash.CAUSE.made, result.findings)):
            return with_real_failure(result, crash, f"{words} (core dumped)")
        return inconclusive(result, f"it crashed after its loads, or as the last started: {words}")
    if read:
        audit = audit_distributions(session, read.history, options)
        told = program_result(session, str(result.path), read, read.loads, options, audit)
        if told.verdict == "fails":
            return replace(told, remark=f"{told.remark}; read from its source", not_followed=())
        result = replace(result, findings=ranked(without_repeats(result.findings, audit.findings)))
    how = f"status {ending.status}" if ending.status > 0 else f"signal {-ending.status}"
    failed = "no failed load seems to be why"
    failed = failed if result.findings or not trace.program else "no load failed"
    advice = "`symcheck explain` reads its output" if trace.opened else ""
    remark = "; ".join(filter(None, (f"it ended with {how}, and {failed}", advice)))
    return inconclusive(result, remark)


def _program_in(command: Sequence[str]) -> Program | None:
    for word, following in zip(command, (*command[1:], ""), strict=True):
        if word.endswith(".py") and disk.isfile(word):
            return Program(script=word)
        if word == "-m" and following:
            return Program(module=following)
        if word == "-c" and posixpath.basename(command[0]).startswith("python"):
            return Program(code=following)
    return None
