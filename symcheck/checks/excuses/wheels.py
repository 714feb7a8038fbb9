"""Checks one member of a wheel, allowing for the dependencies that are not here to check with."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from symcheck.causes import undeclared_dependency
from symcheck.checks.file import result_of
from symcheck.diagnosis.files import ranked
from symcheck.evidence.case import names_of
from symcheck.evidence.packaged import VENDOR_HASH
from symcheck.evidence.wheel_case import LIBPYTHON, WheelCase
from symcheck.frameworks import FRAMEWORKS
from symcheck.loading.failures import NotFound, Unresolved
from symcheck.loading.process import Load
from symcheck.report import Finding, Result
from symcheck.simulation.simulator import Attempt

# What these causes explain, no other package could have made good.
_BEYOND_HELP = ("python-abi", "unicode-width", "glibc-version", "libstdcxx-version")


def review(case: WheelCase, path: str, attempt: Attempt, *, verifies: bool) -> Result:
    missing = [f.name for f in attempt.failures.values() if isinstance(f, NotFound) and f.consumer]
    excused = [name for name in missing if _may_come_from_elsewhere(case, attempt, name)]
    if excused:
        result = result_of(case.session, path, _without(attempt, excused))
        findings = [f for f in result.findings if set(f._libraries).isdisjoint(excused)]
        result = _not_checked(case, result, findings, excused)
    else:
        result = result_of(case.session, path, attempt)
        if _may_rely_on_an_import(case, attempt, result):
            findings = [finding for finding in result.findings if finding.severity != "error"]
            result = _not_checked(
                case,
                replace(result, verdict="loads"),
                findings,
                [],
                names_of(attempt.failures.values()),
            )
    if verifies:
        from symcheck.checks.verify import verify

        result = replace(result, verified=verify(case.session, path, attempt, result))
    undeclared = undeclared_dependency.audit(case, path, attempt)
    return replace(result, findings=ranked([*result.findings, *undeclared]))


def _may_come_from_elsewhere(case: WheelCase, attempt: Attempt, name: str) -> bool:
    if case.is_expected(name):
        return True
    if LIBPYTHON.match(name):  # `wheel-tag` objects to it anyway
        return case.target.system.lacks_python
    if case.is_standard(name) or case.is_of_dependency(name):
        return False
    if case.absent_suppliers(name):
        return True
    if VENDOR_HASH.search(name) and any(
        t.endswith(".libs") for t in case.folders_searched_for(name)
    ):
        return False  # it was vendored, and then lost
    is_open = case.dependencies.absent or _lacks_framework(case, attempt)
    return bool(is_open) and not case.ships(name)


def _lacks_framework(case: WheelCase, attempt: Attempt) -> bool:
    own = [o.image for o in attempt.load.scope if case.holds(o.image.header)]
    absent = (kind for kind in FRAMEWORKS if kind.module not in case.session.simulator.frameworks)
    return any(kind.claims(image) for kind in absent for image in own if case.imports_of(image))


def _may_rely_on_an_import(case: WheelCase, attempt: Attempt, result: Result) -> bool:
    """A package that is not here might put the symbols in the global scope."""
    failures = attempt.failures.values()
    if not failures or not all(isinstance(failure, Unresolved) for failure in failures):
        return False
    errors = [finding for finding in result.findings if finding.severity == "error"]
    if any(f.confidence == "proven" or f.cause in _BEYOND_HELP for f in errors):
        return False
    return bool(case.dependencies.absent) or _lacks_framework(case, attempt)


def _without(attempt: Attempt, names: Collection[str]) -> Attempt:
    """As if those libraries were found, and had every symbol that is wanted."""

    def forgiven(load: Load) -> Load:
        if not any(isinstance(f, NotFound) and f.name in names for f in load.failures):
            return load
        others = (f for f in load.failures if not isinstance(f, Unresolved))
        kept = (f for f in others if not isinstance(f, NotFound) or f.name not in names)
        return load._replace(failures=tuple(kept))

    imports = tuple((module, forgiven(load)) for module, load in attempt.imports)
    return replace(attempt, load=forgiven(attempt.load), imports=imports)


def _not_checked(
    case: WheelCase,
    result: Result,
    findings: list[Finding],
    libraries: list[str],
    symbols: Sequence[str] = (),
) -> Result:
    from symcheck.checks.excuses.absent import unchecked

    result = replace(
        result, findings=(*findings, *unchecked(case, libraries, symbols)), _conclusion=""
    )
    is_open = result.verdict == "loads"
    return replace(result, verdict="unknown", loader_error=None) if is_open else result
