"""A load has really failed, though the simulation found no error: the result has to say why."""

from dataclasses import replace

from symcheck.catalogue.queries import Catalogue
from symcheck.diagnosis.engine import ranked
from symcheck.diagnosis.logs import diagnose_logged
from symcheck.evidence.log_case import LogCase
from symcheck.logs.reading import read_log
from symcheck.report import Verdict
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.wording import printable

_UNTOLD = "RuntimeError: the process ends before the load does"


def with_real_failure(
    result: DetailedResult, verdict: Verdict, error: str | None, said: str, suspect: str = ""
) -> DetailedResult:
    """A warning of what then happens becomes the error. Else `said`, the last words, are read."""
    guesses = _read(said) or _read(_UNTOLD)
    causes = {suspect} if suspect else {finding.cause for finding in guesses}
    if verdict == "crashes" and "not-a-link-error" in causes:  # a call into the wrong function
        causes.add("symbol-clash")
    foreseen = [finding for finding in result.findings if finding.cause in causes]
    rest = [finding for finding in result.findings if finding not in foreseen]
    note = f"the real load ends with: {error}" if error else ""
    errors = (
        replace(finding, severity="error", evidence=tuple(filter(None, (note, *finding.evidence))))
        for finding in foreseen or guesses[:1]
    )
    return replace(result, verdict=verdict, loader_error=error, findings=ranked((*errors, *rest)))


def _read(text: str) -> tuple[DetailedFinding, ...]:
    log = read_log("\n".join(map(printable, text.split("\n"))))
    for error in log.errors[:1]:
        return diagnose_logged(LogCase(error, log.clues, Catalogue()), "error").findings
    return ()
