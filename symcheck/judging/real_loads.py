"""Reconciles a result with what a real load did, under `--verify` or `run`."""

from dataclasses import replace

from symcheck.causes import not_a_link_error, symbol_clash
from symcheck.causes.cause import Cause
from symcheck.diagnosis.engine import ranked
from symcheck.judging.verdicts import judge, with_error
from symcheck.report.examined import Examined, LoadError
from symcheck.report.types import Finding, Result, Verification, has_error, has_failed
from symcheck.wording import printable

_UNEXPLAINED = "RuntimeError: the process ends before the load does"


def with_real_failure(
    result: Result, error: LoadError, output: str, suspect: Cause | None = None
) -> Result:
    """Give a result in which the simulation found no error the verdict of a real failure.

    A finding that warns of that failure becomes the error. Otherwise the cause is guessed from
    `output`, the last text that the process printed.
    """
    guesses = _guesses(output) or _guesses(_UNEXPLAINED)
    causes = {suspect.code} if suspect else {finding.cause for finding in guesses}
    if error.is_crash and not_a_link_error.CAUSE.code in causes:  # a call to the wrong function
        causes.add(symbol_clash.CAUSE.code)
    foreseen = [finding for finding in result.findings if finding.cause in causes]
    rest = [finding for finding in result.findings if finding not in foreseen]
    notes = [f"the real load ends with: {error.message}"] if error.message else []
    errors = (
        replace(finding, severity="error", evidence=(*notes, *finding.evidence))
        for finding in foreseen or guesses[:1]
    )
    return replace(with_error(result, error), findings=ranked((*errors, *rest)))


def with_verification(
    result: Result, error: LoadError | None, output: str, *, is_suppressed: bool = False
) -> Result:
    """Record what the real load did. A failure that the result lacks becomes its verdict."""
    real = judge(Examined(result.subject, error=error))
    agrees = real.verdict == result.verdict or "unknown" in (real.verdict, result.verdict)
    result = replace(result, verified=Verification(real.verdict, real.loader_error, agrees))
    is_reported = has_failed(result) or has_error(result.findings) or is_suppressed
    if error and error.is_certain and not is_reported:
        return with_real_failure(result, error, output)
    return result


def _guesses(text: str) -> tuple[Finding, ...]:
    """Return the likely causes of the first error in the text."""
    from symcheck.catalogue.queries import Catalogue
    from symcheck.context.log_case import LogCase
    from symcheck.diagnosis.logs import diagnose_logged
    from symcheck.logs.reading import read_log

    log = read_log("\n".join(map(printable, text.split("\n"))))
    for error in log.errors[:1]:
        return diagnose_logged(LogCase(error, log.clues, Catalogue())).findings
    return ()
