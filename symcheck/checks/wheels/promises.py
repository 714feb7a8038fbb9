"""Reports a broken promise of a wheel's tags once: on the wheel, not on each member."""

from symcheck.causes import (
    glibc_version,
    library_not_found,
    libstdcxx_version,
    numpy_abi,
    python_abi,
)
from symcheck.context.wheel_case import WheelCase
from symcheck.evidence.wheels.framework_releases import admits_numpy_2
from symcheck.evidence.wheels.modules import absent_from, modules_in, unseen_by
from symcheck.evidence.wheels.policy import libraries_to_ship, unpromised_versions
from symcheck.formats.kinds import Format
from symcheck.judging.suppression import Suppression, suppressed
from symcheck.judging.verdicts import with_coverage
from symcheck.packages.stable_abi import stable_since
from symcheck.report.examined import Coverage
from symcheck.report.types import Finding, Result
from symcheck.targets.c_api import is_catalogued, is_some_pythons
from symcheck.targets.target import Target
from symcheck.targets.wheels import build_of


def without_broken_promises(case: WheelCase, result: Result) -> Result:
    is_promised = case.target.stands_in_for and result.verdict != "loads"
    told = [
        finding
        for finding in result.findings
        if (numpy_abi.CAUSE.made(finding) and _is_about_numpy_2(case))
        or (is_promised and _is_reported_on_wheel(case, finding))
    ]
    if not told:
        return result
    suppression = Suppression(told, remark="see the wheel", is_reported_elsewhere=True)
    return suppressed(result, suppression)


def as_far_as_known(stand_in: Target, result: Result) -> Result:
    """Take away the verdict `loads` of a lone file if the stand-in Python's C API is not known."""
    is_known = bool(result.subject.wheel) or is_catalogued(build_of(stand_in.interpreter))
    return with_coverage(result, Coverage(is_known, "that Python's C API is not known"))


def _is_about_numpy_2(case: WheelCase) -> bool:
    """Whether the wheel's own finding covers it. On NumPy 1 the fault is too old a release."""
    numpy = case.target.installed.get("numpy")
    return admits_numpy_2(case) and not (numpy and numpy.version.startswith("1."))


def _is_reported_on_wheel(case: WheelCase, finding: Finding) -> bool:
    if python_abi.CAUSE.made(finding) and not finding.symbols:
        return bool(unseen_by(case, modules_in(case), build_of(case.target.interpreter)))
    if python_abi.CAUSE.made(finding) and case.tags.stable_from and case.tags.format is Format.PE:
        return all(
            is_some_pythons(s.name) and s.name not in stable_since() for s in finding.symbols
        )
    if python_abi.CAUSE.made(finding) and case.tags.builds:
        absent = absent_from(case, build_of(case.target.interpreter))
        return bool(finding.symbols) and all(symbol.name in absent for symbol in finding.symbols)
    if library_not_found.CAUSE.made(finding) and finding.severity == "error" and case.promise:
        is_listed = case.tags.format is Format.ELF  # only manylinux has a list to hold it to
        return is_listed and set(finding.libraries) <= set(libraries_to_ship(case, case.promise))
    if finding.cause in (glibc_version.CAUSE.code, libstdcxx_version.CAUSE.code) and case.promise:
        return bool(unpromised_versions(case, case.promise))
    return False
