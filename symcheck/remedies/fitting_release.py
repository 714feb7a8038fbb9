"""The command that installs a release of a framework that a file fits."""

from symcheck.evidence import history
from symcheck.evidence.case import Case
from symcheck.frameworks import Framework
from symcheck.remedies.install import Installer
from symcheck.report import Fix


def fitting_release_fix(
    case: Case, framework: Framework, fitting: list[str], pin: str | None, *, needs_cuda: bool
) -> Fix | None:
    python = case.target.interpreter.series
    releases = [
        r for r in case.session.catalogue.releases(framework.module) if r.version in fitting
    ]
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
        installer, name, specifier, "" if needs_cuda else variant, replace_build=needs_cuda
    )


def release_fix(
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
        commands = (installer.uninstall(name), installer.install(name + specifier))
        return Fix("install the CUDA build in its place", commands=commands)
    if not variant or installer.tool != "pip":
        command = installer.install(name + specifier, torch_backend=variant)
        return Fix(f"install a release that fits; {caveat}", commands=(command,))
    by_uv = installer._replace(tool="uv").install(name + specifier, torch_backend=variant)
    local = f"+{variant}" if specifier.startswith("==") and "*" not in specifier else ""
    return Fix(
        f"install a release that fits, from the index of your `+{variant}` build; {caveat}",
        commands=(installer.install(name + specifier + local),),
        alternatives=(Fix("let uv pick that index", commands=(by_uv,)),),
    )
