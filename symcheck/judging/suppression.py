"""Applies a check's reasons why some failures do not count."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from symcheck.judging.verdicts import inconclusive
from symcheck.report.types import Finding, Result, has_error


class Suppression(NamedTuple):
    dropped: Collection[Finding] = ()
    # These become notes, each with its reason.
    optional: Mapping[Finding, str] = {}  # the file need not load, but the advice still holds
    deferred: Mapping[Finding, str] = {}  # the fault may go by itself, so the advice goes too
    added: Sequence[Finding] = ()
    leaves_doubt: bool = False  # the verdict becomes `unknown`, if no error is left
    remark: str = ""
    is_reported_elsewhere: bool = False


def suppressed(result: Result, suppression: Suppression | None) -> Result:
    """Drop or demote findings. An error that is left keeps the verdict as it is."""
    if suppression is None:
        return result
    dropped, optional, deferred = suppression[:3]
    kept = [
        replace(f, severity="note", evidence=(optional[f], *f.evidence)) if f in optional else f
        for f in result.findings
        if f not in dropped and f not in deferred
    ]
    notes = (replace(f, severity="note", evidence=(why,), fix=None) for f, why in deferred.items())
    result = replace(
        result,
        findings=(*kept, *notes, *suppression.added),
        remark="; ".join(filter(None, (result.remark, suppression.remark))),
        conclusion="",
        is_reported_elsewhere=result.is_reported_elsewhere or suppression.is_reported_elsewhere,
    )
    is_open = suppression.leaves_doubt and not has_error(kept)
    return inconclusive(result, result.remark) if is_open else result
