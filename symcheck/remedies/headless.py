"""Swaps a package that has windows of its own for its build without them."""

from symcheck.context.log_case import LogCase
from symcheck.evidence.libraries.sole_runtimes import WITHOUT_QT
from symcheck.packages.distributions import Distribution
from symcheck.remedies.install import Installer
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix
from symcheck.simulation.changes import Install
from symcheck.targets.target import Target

HEADLESS = {name: other for pairs in WITHOUT_QT.values() for name, other in pairs.items()}
_SUMMARY = "replace {} with the build that has no Qt, and opens no windows"


def headless_fix(target: Target, old: Distribution) -> Fix:
    """Replace the package, or install the other build over it if it cannot safely be removed."""
    installer = Installer.of(target)
    install = _install(installer, old.name, f"=={old.version}")
    install = installer.replacing(target, old, install) or install
    return remedy(target.platform, _SUMMARY.format(old.name), install)


def logged_headless_fix(case: LogCase, name: str) -> Fix:
    """Install the other build over it, since a log does not show what depends on the package."""
    version = case.clues.version_of(name)
    install = _install(Installer.in_log(case), name, f"=={version}" if version else "")
    return remedy(case.platform, _SUMMARY.format(name), install)


def _install(installer: Installer, name: str, specifier: str) -> Install:
    # The two share their files, so one that is installed already has to be written again.
    return installer.reinstall(HEADLESS[name] + specifier)._replace(displaces=(name,))
