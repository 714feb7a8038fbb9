"""Swaps a package that has windows of its own for its build without them."""

from symcheck.evidence.sole_runtimes import WITHOUT_QT
from symcheck.platforms.platform import Platform
from symcheck.remedies.install import Installer
from symcheck.remedies.remedy import remedy
from symcheck.report import Fix

HEADLESS = {name: other for pairs in WITHOUT_QT.values() for name, other in pairs.items()}


def headless_fix(platform: Platform, installer: Installer, name: str, version: str = "") -> Fix:
    # The two share their files, so one that is installed already loses them with the other.
    install = installer.reinstall(f"{HEADLESS[name]}=={version}" if version else HEADLESS[name])
    summary = f"replace {name} with the build that has no Qt, and opens no windows"
    return remedy(platform, summary, install, commands=[installer.uninstall(name)])
