"""Suppresses what a wheel's member lacks only because a dependency is not installed."""

from collections.abc import Collection
from dataclasses import replace

from symcheck.checks.core.file import result_of
from symcheck.checks.wheels.unchecked import unchecked
from symcheck.context.wheel_case import WheelCase
from symcheck.evidence.wheels.policy import libraries_to_ship
from symcheck.evidence.wheels.suppliers import may_define, may_hold
from symcheck.formats.names import has_vendor_hash
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.judging.suppression import Suppression, suppressed
from symcheck.loading.failures import NotFound, Unresolved, names_of
from symcheck.loading.process import Load
from symcheck.report.types import Result, Trait
from symcheck.simulation.attempt import Attempt


def result_without_dependencies(case: WheelCase, path: str, attempt: Attempt) -> Result:
    missing = (f.name for f in attempt.failures.values() if isinstance(f, NotFound) and f.consumer)
    if libraries := [name for name in missing if _may_come_from_elsewhere(case, attempt, name)]:
        result = result_of(case.session, path, _assuming_libraries(attempt, libraries))
        theirs = [f for f in result.findings if not set(f.libraries).isdisjoint(libraries)]
        warnings = unchecked(case, libraries)
        return suppressed(result, Suppression(theirs, added=warnings, leaves_doubt=True))
    result = result_of(case.session, path, attempt)
    if not _may_rely_on_an_import(case, attempt, result):
        return result
    errors = [finding for finding in result.findings if finding.severity == "error"]
    warnings = unchecked(case, [], names_of(attempt.failures.values()))
    return suppressed(result, Suppression(errors, added=warnings, leaves_doubt=True))


def _may_come_from_elsewhere(case: WheelCase, attempt: Attempt, name: str) -> bool:
    if case.is_expected(name):
        return True
    if case.is_standard(name):
        return False
    if case.platform.libraries.is_python(name):  # `wheel-tag` objects to it anyway
        return case.target.system.lacks_python
    if case.is_of_dependency(name):
        return False
    if case.absent_suppliers(name):
        return True
    if case.target.stands_in_for and not case.ships(name):
        if not case.promise:  # its users are left to have it
            return True
        if name in libraries_to_ship(case, case.promise):
            return False
    if has_vendor_hash(name) and any(t.endswith(".libs") for t in case.folders_searched_for(name)):
        return False  # it was vendored, and then lost
    is_open = any(may_hold(case, one, name) for one in case.dependencies.absent)
    return (is_open or _lacks_framework(case, attempt)) and not case.ships(name)


def _lacks_framework(case: WheelCase, attempt: Attempt) -> bool:
    own = [o.image for o in attempt.load.scope if case.holds(o.image.header)]
    absent = (kind for kind in FRAMEWORKS if kind.module not in case.session.simulator.frameworks)
    return any(kind.claims(image) for kind in absent for image in own if image.required_imports())


def _may_rely_on_an_import(case: WheelCase, attempt: Attempt, result: Result) -> bool:
    """Whether a package that is not installed might put the missing symbols in the global scope."""
    failures = attempt.failures.values()
    if not failures or not all(isinstance(failure, Unresolved) for failure in failures):
        return False
    errors = [finding for finding in result.findings if finding.severity == "error"]
    if any(f.confidence == "proven" or Trait.FIXED_BY_PLATFORM in f.traits for f in errors):
        return False
    absent = (*case.dependencies.absent, *case.dependencies.absent_optional)
    unsupplied = (
        name
        for name in names_of(failures)
        if not any(may_define(r, name, case.wheel.name) for r in absent)
    )
    return _lacks_framework(case, attempt) or not any(unsupplied)


def _assuming_libraries(attempt: Attempt, names: Collection[str]) -> Attempt:
    """Return the attempt as if these libraries were found, and had every missing symbol."""

    def forgiven(load: Load) -> Load:
        if not any(isinstance(f, NotFound) and f.name in names for f in load.failures):
            return load
        others = (f for f in load.failures if not isinstance(f, Unresolved))
        kept = (f for f in others if not isinstance(f, NotFound) or f.name not in names)
        return load._replace(failures=tuple(kept))

    imports = tuple((module, forgiven(load)) for module, load in attempt.imports)
    return replace(attempt, load=forgiven(attempt.load), imports=imports)
