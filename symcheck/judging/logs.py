"""How much a logged error matters to the run that the log records."""

from symcheck.judging.severities import with_severity
from symcheck.judging.verdicts import judge
from symcheck.logs.kinds import ErrorKind
from symcheck.logs.model import Log, LoggedError
from symcheck.report.examined import Examined
from symcheck.report.types import Result, Severity

_FAILED_LOADS = (ErrorKind.DLOPEN_FAILED, ErrorKind.LIBRARY_NOT_FOUND, ErrorKind.UNDEFINED_SYMBOL)


def judge_logged(examined: Examined, severity: Severity = "error") -> Result:
    """Return the result for a logged error. Its findings are rival causes, of one severity."""
    return judge(examined._replace(findings=with_severity(examined.findings, severity)))


def severity_in(log: Log, error: LoggedError) -> Severity:
    """Return `warning` for a failed load that the program survived, unless it is the only fault."""
    if not error.kind.is_load_error:
        return "note"
    if error.fatal or any(effect.fatal for effect in error.effects):
        return "error"
    is_all = not any(other.fatal for other in log.errors)
    return "error" if is_all and error.kind in _FAILED_LOADS else "warning"
