"""Makes a report's plan, and proves its installs or says how to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from symcheck.checks.options import Fetch
from symcheck.checks.proving.candidates import is_provable
from symcheck.diagnosis.engine import with_plan
from symcheck.remedies.remedy import installs_of
from symcheck.report.report import Report
from symcheck.report.types import Result
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from symcheck.checks.proving.trials import Check

_HINT = "the install is a guess; with `--fetch`, symcheck downloads wheels and finds one that works"


def with_proven_plan(target: Target, report: Report, check: "Check", fetch: Fetch | None) -> Report:
    """Return the report with its plan, in which the installs are proven if fetching is allowed."""
    caveats: list[str] = []

    def revise(results: Sequence[Result]) -> Sequence[Result]:
        faults = [f for result in results for f in result.findings if is_provable(result, f)]
        is_here = not (target.stands_in_for or target.interpreter.is_foreign)
        if faults and fetch and is_here:
            from symcheck.checks.proving.prover import Prover

            return Prover(target, check, results, faults).revised(fetch, caveats)
        firsts = installs_of(*(fault.fix for fault in faults if fault.fix))
        if is_here and any(not one.restores and one.tool != "conda" for one in firsts):
            caveats.append(_HINT)
        return results

    results = with_plan(target, report.results, revise)
    return replace(report, results=results, caveats=(*report.caveats, *caveats))
