"""The one place where a result is changed because its failure is excused."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from symcheck.report.details import DetailedFinding, DetailedResult


class Excuse(NamedTuple):
    # Each finding that it is for, with what is left of that; None for nothing.
    replaced: Mapping[DetailedFinding, DetailedFinding | None]
    added: Sequence[DetailedFinding] = ()
    leaves_doubt: bool = False  # the verdict becomes `unknown`, if no error is left
    remark: str = ""


def excused(result: DetailedResult, excuse: Excuse | None) -> DetailedResult:
    """An error that no excuse covers keeps the verdict, whatever doubt the rest leaves."""
    if excuse is None:
        return result
    kept = tuple(filter(None, (excuse.replaced.get(f, f) for f in result.findings)))
    remark = "; ".join(filter(None, (result.remark, excuse.remark)))
    result = replace(result, findings=(*kept, *excuse.added), remark=remark, conclusion="")
    if excuse.leaves_doubt and not any(finding.severity == "error" for finding in kept):
        return replace(result, verdict="unknown", loader_error=None)
    return result
