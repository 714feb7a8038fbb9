"""A compiler's error, answered from what this machine has installed."""

from dataclasses import replace

from symcheck.causes.cause import Stage
from symcheck.diagnosis.engine import findings_at
from symcheck.diagnosis.logs import diagnose_logged
from symcheck.evidence.history import numbers, series
from symcheck.evidence.log_case import LogCase
from symcheck.evidence.session import Session
from symcheck.frameworks import cuda
from symcheck.logs.kinds import ErrorKind
from symcheck.logs.model import Compiler
from symcheck.remedies.logged_commands import with_corrected_command
from symcheck.report.details import DetailedResult
from symcheck.report.types import any_of


def checked_compile(case: LogCase, session: Session) -> list[DetailedResult]:
    """For `explain`. Nothing unless flags mend it here, since the log may be another machine's."""
    interpreter = session.target.interpreter
    if case.python and series(case.python) != interpreter.series:
        return []
    if case.error.kind is ErrorKind.UNSUPPORTED_GPU:
        return _for_this_toolkit(case, session)
    found = findings_at(Stage.COMPILER_ERROR, session, case.file, case.error)
    logged = diagnose_logged(case, "error").findings[0].fix
    installs = logged.alternatives if logged else ()
    elsewhere = [
        replace(fix, summary=f"if the log is another machine's: {fix.summary}") for fix in installs
    ]
    findings = [
        with_corrected_command(case, replace(finding, fix=any_of(finding.fix, *elsewhere)))
        for finding in found
        if finding.fix and finding.fix.compile_flags
    ]
    result = DetailedResult(
        None,
        "fails",
        case.error.text,
        findings=tuple(findings),
        remark=f"with what is installed for {interpreter.path}",
        logged=case.error.text,
    )
    return [result] if findings else []


def _for_this_toolkit(case: LogCase, session: Session) -> list[DetailedResult]:
    """Nothing if the log names its own nvcc, or if the one here would not have complained."""
    version = cuda.toolkit_version(session.target)
    if version is None or any(one.name == "nvcc" for one in case.clues.compilers):
        return []
    if int(case.error.found or 0) in cuda.architectures_of(numbers(version)):
        return []
    clues = replace(case.clues, compilers=(Compiler("nvcc", version),))
    result = diagnose_logged(LogCase(case.error, clues, case.catalogue), "error")
    return [replace(result, remark=f"with the CUDA {version} that is installed")]
