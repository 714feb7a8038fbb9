"""On a stand-in, a member fails for a promise that the wheel breaks. That is told once."""

from dataclasses import replace

from symcheck.checks.excuses.excuse import Excuse, excused
from symcheck.evidence.wheel_case import WheelCase
from symcheck.evidence.wheel_modules import absent_from, modules_in, unseen_by
from symcheck.evidence.wheel_policy import libraries_to_ship, unpromised_versions
from symcheck.formats.kinds import Format
from symcheck.packages.stable_abi import stable_since
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.targets.c_api import is_catalogued, is_some_pythons
from symcheck.targets.target import Target
from symcheck.targets.wheels import build_of

_OF_VERSIONS = ("glibc-version", "libstdcxx-version")


def without_broken_promises(case: WheelCase, result: DetailedResult) -> DetailedResult:
    if not case.target.stands_in_for or result.verdict == "loads":
        return result
    told = [finding for finding in result.findings if _is_told_by_tag(case, finding)]
    if not told:
        return result
    excuse = Excuse(dict.fromkeys(told), remark="see the wheel")
    return replace(excused(result, excuse), is_echo=True)


def as_far_as_known(stand_in: Target, result: DetailedResult) -> DetailedResult:
    """Any name passes for part of an unknown C API. A wheel has a stand-in of its own."""
    is_of_wheel = ".whl/" in f"{result.path}/"
    if result.verdict != "loads" or is_of_wheel or is_catalogued(build_of(stand_in.interpreter)):
        return result
    return replace(result, verdict="unknown", remark="that Python's C API is not known")


def _is_told_by_tag(case: WheelCase, finding: DetailedFinding) -> bool:
    if finding.cause == "python-abi" and not finding.symbols:
        return bool(unseen_by(case, modules_in(case), build_of(case.target.interpreter)))
    if finding.cause == "python-abi" and case.tags.stable_from and case.tags.format is Format.PE:
        return all(
            is_some_pythons(s.name) and s.name not in stable_since() for s in finding.symbols
        )
    if finding.cause == "python-abi" and case.tags.builds:
        absent = absent_from(case, build_of(case.target.interpreter))
        return bool(finding.symbols) and all(symbol.name in absent for symbol in finding.symbols)
    if finding.cause == "library-not-found" and finding.severity == "error" and case.promise:
        is_listed = case.tags.format is Format.ELF  # only manylinux has a list to hold it to
        return is_listed and set(finding.libraries) <= set(libraries_to_ship(case, case.promise))
    if finding.cause in _OF_VERSIONS and case.promise:
        return bool(unpromised_versions(case, case.promise))
    return False
