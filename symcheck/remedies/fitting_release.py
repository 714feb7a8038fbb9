"""The command that installs a release of a framework that a file fits."""

from symcheck.evidence import history
from symcheck.evidence.case import Case
from symcheck.frameworks.base import Framework
from symcheck.platforms.platform import Platform
from symcheck.remedies.install import Installer
from symcheck.remedies.remedy import remedy
from symcheck.report import Fix


def fitting_release_fix(
    case: Case, framework: Framework, fitting: list[str], pin: str | None, *, needs_cuda: bool
) -> Fix | None:
    python = case.target.interpreter.series
    releases = [r for r in case.catalogue.releases(framework.module) if r.version in fitting]
    usable = [one.version for one in releases if python in one.pythons or not one.pythons]
    public, _, variant = framework.version.partition("+")
    if needs_cuda and (public in usable or not (usable or pin)):
        usable = [public]
    if releases and not usable:
        pythons = history.span(releases[-1].pythons)
        return Fix(f"install {framework.title} {fitting[-1]}, under Python {pythons}")
    if not usable and not pin:
        return None
    name = framework.distribution.name if framework.distribution else framework.module
    name = name.removesuffix("-cpu") if needs_cuda else name.replace("tf-nightly", "tensorflow")
    specifier = f"=={usable[-1]}" if usable else pin or ""
    installer = Installer.of(case.target, framework.distribution)
    return release_fix(
        case.platform,
        installer,
        name,
        specifier,
        "" if needs_cuda else variant,
        replace_build=needs_cuda,
    )


def release_fix(
    platform: Platform,
    installer: Installer,
    name: str,
    specifier: str,
    variant: str = "",
    *,
    replace_build: bool = False,
) -> Fix:
    """`variant` is the local part of the installed version, such as `cpu` or `cu124`."""
    caveat = "its symbols resolve there, which is necessary but not sufficient"
    if replace_build:
        install, removal = installer.install(name + specifier), installer.uninstall(name)
        return remedy(platform, "install the CUDA build in its place", install, commands=[removal])
    if not variant or installer.tool != "pip":
        install = installer.install(name + specifier, torch_backend=variant)
        return remedy(platform, f"install a release that fits; {caveat}", install)
    by_uv = installer._replace(tool="uv").install(name + specifier, torch_backend=variant)
    local = f"+{variant}" if specifier.startswith("==") and "*" not in specifier else ""
    return remedy(
        platform,
        f"install a release that fits, from the index of your `+{variant}` build; {caveat}",
        installer.install(name + specifier + local),
        alternatives=[remedy(platform, "let uv pick that index", by_uv)],
    )
