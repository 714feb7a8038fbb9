"""A compiler's error, answered from what this machine has installed."""

from symcheck.causes.cause import Stage
from symcheck.diagnosis.engine import findings_at
from symcheck.evidence.history import series
from symcheck.evidence.log_case import LogCase
from symcheck.evidence.session import Session
from symcheck.remedies.logged_commands import with_corrected_command
from symcheck.report.details import DetailedResult


def checked_compile(case: LogCase, session: Session) -> list[DetailedResult]:
    """For `explain`. Nothing unless flags mend it here, since the log may be another machine's."""
    interpreter = session.target.interpreter
    if case.python and series(case.python) != interpreter.series:
        return []
    found = findings_at(Stage.COMPILER_ERROR, session, case.file, case.error)
    findings = [with_corrected_command(case, f) for f in found if f.fix and f.fix.compile_flags]
    result = DetailedResult(
        None,
        "fails",
        case.error.text,
        findings=tuple(findings),
        remark=f"with what is installed for {interpreter.path}",
        logged=case.error.text,
    )
    return [result] if findings else []
