"""`explain`: a log becomes a report."""

from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from typing import BinaryIO

from symcheck.catalogue.history import series
from symcheck.catalogue.queries import Catalogue
from symcheck.checks.core.file import check_file
from symcheck.checks.logs.compiler_errors import checked_compile
from symcheck.checks.logs.gpu import checked_gpu
from symcheck.checks.logs.logged_programs import (
    mixed_package,
    packages_in,
    scripts_in,
    shows_hidden_failure,
    unshared_type,
)
from symcheck.checks.options import Options
from symcheck.checks.programs.following import follow
from symcheck.checks.programs.script import program_result
from symcheck.checks.sessions import open_session
from symcheck.context.log_case import LogCase
from symcheck.context.session import Session
from symcheck.diagnosis.engine import with_plan
from symcheck.diagnosis.logs import diagnose_logged
from symcheck.diagnosis.registry import require_code
from symcheck.errors import InputError
from symcheck.evidence.libraries.qt_plugins import installed_plugins
from symcheck.host import disk
from symcheck.host.paths import ours
from symcheck.judging.logs import judge_logged, severity_in
from symcheck.logs.kinds import ErrorKind
from symcheck.logs.model import Log, LoggedError, NotALogError
from symcheck.logs.reading import read_log
from symcheck.programs.steps import Program
from symcheck.report.report import Report
from symcheck.report.types import EnvironmentSummary, Result, has_error, has_failed
from symcheck.symbols import abi_neutral
from symcheck.wording import count


def explain_log(source: str | bytes | BinaryIO, options: Options, *, text_only: bool) -> Report:
    for code in options.ignore:
        require_code(code)
    try:
        log = read_log(source)
    except NotALogError as error:
        raise InputError(f"{error}; `symcheck check` is for libraries and wheels") from None
    catalogue = Catalogue()
    cases = [LogCase(one, log.clues, catalogue) for one in log.errors if not one.secondary]
    libc = log.clues.glibc_version and f"glibc {log.clues.glibc_version}"
    summary = EnvironmentSummary(None, log.clues.python_version, libc)
    results: list[Result] = []
    with ExitStack() as stack:
        # Most logs name no file that is here, and then no interpreter is asked anything.
        session = cache(lambda: stack.enter_context(open_session(options)))
        check = cache(lambda path: check_file(session(), path, options))
        for case in cases:
            checked, notes = ([], []) if text_only else _checked_here(case, session, check, options)
            if checked:
                summary = session().target.summary()
                results += (
                    _without_causes(result, options.ignore)
                    for result in with_plan(session().target, checked)
                )
            else:
                examined = diagnose_logged(case, options.ignore, notes)
                results.append(judge_logged(examined, severity_in(log, case.error)))
    results = list(dict.fromkeys(results))  # one check answers for all of a file's errors
    closing = _closing_line(results)
    if any(case.is_failed_import for case in cases) and not any(map(has_failed, results)):
        closing = "An import failed, but the log shows no load error that symcheck recognises."
    if log.is_empty:
        closing += " It is empty: errors go to standard error, so a pipe needs `2>&1`."
    return Report(summary, tuple(results), summary=closing, caveats=_caveats(log))


def _without_causes(result: Result, ignore: Collection[str]) -> Result:
    kept = tuple(one for one in result.findings if one.cause not in ignore)
    conclusion = result.conclusion if kept == result.findings else ""
    return replace(result, findings=kept, conclusion=conclusion)


def _checked_here(
    case: LogCase, session: Callable[[], Session], check: Callable[[str], Result], options: Options
) -> tuple[list[Result], list[str]]:
    """Check what the log names on this machine. Return the results, or notes on why none fits."""
    if case.error.kind is ErrorKind.QT_PLUGIN:
        return _checked_plugins(case, session(), check) if case.is_linux else ([], [])
    if case.error.kind.is_compile_error:
        return checked_compile(case, session()), []
    result = _checked_program(case, session, scripts_in(case))
    path = None if result else _file_here(case)
    is_ours = path and case.may_be_from(session().target.platform.name)
    result, notes = _checked_file(case, path, session, check) if path and is_ours else (result, [])
    result = result or _checked_program(case, session, packages_in(case))
    result = result or mixed_package(case, session) or unshared_type(case, session, options)
    result = result or checked_gpu(case, session)
    return [result] if result else [], notes


def _checked_program(
    case: LogCase, session: Callable[[], Session], programs: list[Program]
) -> Result | None:
    """Return the result of the first program that fails here as it does in the log."""
    if case.is_at_link_time or not (case.error.kind.is_load_error or case.is_failed_import):
        return None
    for program in programs:
        target = session().target
        is_other_python = case.python and series(case.python) != target.interpreter.series
        if is_other_python or not case.may_be_from(target.platform.name):
            return None
        if program.script or session().simulator.can_import(program.module.partition(".")[0]):
            with suppress(InputError):
                followed = follow(session(), program, None)
                result = program_result(
                    session(), program.script or program.module, followed, followed.loads, Options()
                )
                if shows_hidden_failure(case, result) or (
                    has_failed(result) and _reproduces(case.error, result)
                ):
                    return replace(result, not_followed=())
    return None


def _checked_plugins(
    case: LogCase, session: Session, check: Callable[[str], Result]
) -> tuple[list[Result], list[str]]:
    """Check the installed copies of a logged Qt plugin. Qt hides why, so any failure fits."""
    paths = installed_plugins(session.target, case)
    results = [check(path) for path in paths if disk.is_readable(path)]
    failing = [result for result in results if has_failed(result)]
    return failing, [f"{result.path} is here, and lacks nothing now" for result in results]


def _file_here(case: LogCase) -> str | None:
    """Return the path of the file that the loader was loading, if it is on this machine."""
    error = case.error
    is_provider = error.kind is ErrorKind.VERSION_NOT_FOUND and not error.required_by
    is_innocent = is_provider or error.kind is ErrorKind.SYMBOL_LOOKUP_FAILED
    if not case.path or case.is_at_link_time or is_innocent:
        return None
    path = disk.expanduser(case.path) if case.path.startswith("~/") else ours(case.path)
    return path if disk.isfile(path) and disk.is_readable(path) else None


def _checked_file(
    case: LogCase, path: str, session: Callable[[], Session], check: Callable[[str], Result]
) -> tuple[Result | None, list[str]]:
    """Check the logged file. Return its result if it fails here, or else a note on why not."""
    result, interpreter = check(path), session().target.interpreter
    if not has_error(result.findings):
        state = "loads now" if result.verdict == "loads" else "shows no fault now"
        note = (
            f"the file is here, and {state} for {interpreter.path}: it has been fixed, or the "
            "log is from another environment or import order (see --python and --after)"
        )
        return None, [note]
    if _reproduces(case.error, result):
        return result, []
    if case.python and series(case.python) != interpreter.series:
        note = (
            f"the file is here, but the log is from Python {case.python} and not from "
            f"{interpreter.release}: name that one with --python, for a proven answer"
        )
        return None, [note]
    remark = f"The log has another error than this check finds: {case.error.text}"
    return replace(result, conclusion=f"{result.conclusion} {remark}".strip()), []


def _reproduces(error: LoggedError, result: Result) -> bool:
    if error.symbol and not error.truncated:
        names = (symbol.name for finding in result.findings for symbol in finding.symbols)
        if abi_neutral(error.symbol) in map(abi_neutral, names):
            return True
    telling = error.symbol or error.version or error.library or error.text.rpartition(": ")[2]
    if error.kind is ErrorKind.OTHER_FATAL:
        telling = error.text.partition(": ")[2].partition(" (")[0] or error.text
    if error.kind is ErrorKind.EXTENSION_NOT_FOUND and error.module:
        telling = f"{error.module}`"
    said = [result.loader_error or "", *(finding.message for finding in result.findings)]
    return any(telling in text for text in said)


def _closing_line(results: list[Result]) -> str:
    failures = [result for result in results if result.verdict != "unknown"]
    if not failures:
        return "No load error was found in the log."
    if not any(result.logged and len(result.findings) > 1 for result in failures):
        return f"{count(len(failures), 'load error')} in the log." if len(failures) > 1 else ""
    return (
        f"{count(len(failures), 'load error')} in the log; causes come likeliest first. "
        "`symcheck check FILE`, run where it fails, tells which it is."
    )


def _caveats(log: Log) -> tuple[str, ...]:
    caveats = []
    if log.has_more_errors:
        caveats.append("The log has more errors of the same kinds, which are left out.")
    if log.is_partly_read:
        caveats.append(
            "The middle of this long log was only sampled, so an error there may have been missed: "
            "pass the part around the failure."
        )
    return tuple(caveats)
