"""The command that installs a release of a framework that a file fits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from symcheck.catalogue import history
from symcheck.context.file_case import Case
from symcheck.frameworks.base import Framework
from symcheck.host.shell import INDEX_PLACEHOLDER
from symcheck.packages.add_ons import ADD_ONS, specifier_for
from symcheck.packages.dependencies import admits
from symcheck.packages.distributions import project_in
from symcheck.platforms.platform import Platform
from symcheck.remedies.install import Installer, is_listed, with_index_advice
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix
from symcheck.simulation.changes import Install
from symcheck.targets.target import Target

CAVEAT = "its symbols resolve there, which is necessary but not sufficient"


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
    old = framework.distribution.name if framework.distribution else framework.module
    name = old.removesuffix("-cpu") if needs_cuda else old.replace("tf-nightly", "tensorflow")
    wanted = name + (f"=={usable[-1]}" if usable else pin or "")
    installer = Installer.of(case.target, framework.distribution)
    others = list(_add_ons_for(case, framework, installer, usable[-1])) if usable else []
    if needs_cuda:
        return _cuda_build_fix(case.target, framework, installer, wanted, others)
    summary = f"install the {framework.title} that it fits; {CAVEAT}"
    return variant_fix(case.platform, installer, summary, wanted, variant, along=others)


def _cuda_build_fix(
    target: Target, framework: Framework, installer: Installer, wanted: str, others: list[str]
) -> Fix:
    """Replace a CPU build. Only a build under another name has to be removed for that."""
    summary, old = "install the CUDA build in its place", framework.distribution
    if installer.tool == "conda":
        install = installer.install(f"{wanted}[build=*cuda*]", *others)
    elif old and old.name != project_in(wanted):
        install = installer.install(wanted, *others)._replace(displaces=(old.name,))
        install = installer.replacing(target, old, install) or install
        # Written over another release, it would leave files of that one in use.
        if not install.removal and not wanted.endswith(f"=={old.version}"):
            return Fix(f"{summary}: uninstall {old.name}, then install `{wanted}`")
    elif wanted.endswith(f"=={framework.version}"):  # its index has only the one that is here
        return Fix(f"{summary}: `{wanted}`, from an index that has one")
    else:
        # `==2.7.0` alone is content with `2.7.0+cpu`.
        other = f",!={framework.version}" if "+" in framework.version else ""
        install = installer.install(wanted + other, *others)
    return remedy(target.platform, summary, install._replace(moves=wanted))


def _add_ons_for(
    case: Case, framework: Framework, installer: Installer, version: str
) -> Iterator[str]:
    """Yield the add-on releases that must be installed along with a framework's release."""
    for name, add_on in ADD_ONS.items():
        found = case.target.installed.get(name) if add_on.framework == framework.module else None
        is_ours = found and (found.installer == "conda") == (installer.tool == "conda")
        specifier = specifier_for(name, version)
        if found and is_ours and is_listed(found) and specifier:
            yield from [] if admits(specifier, found.version) else [name + specifier]


def is_exact(requirement: str) -> bool:
    return "==" in requirement and "*" not in requirement


def variant_fix(
    platform: Platform,
    installer: Installer,
    summary: str,
    wanted: str,
    variant: str = "",
    held: Sequence[str] = (),
    options: Sequence[str] = (),
    along: Sequence[str] = (),
) -> Fix:
    """Return an install fix that keeps the framework's variant, such as `cpu` or `cu124`."""

    def install(by: Installer, local: str = "", *more: str) -> Install:
        first = wanted + local if is_exact(wanted) else wanted
        change = by.install(first, *along, held=held, options=[*options, *more])
        return change._replace(moves="" if project_in(wanted) in ADD_ONS else wanted)

    if not installer.has_own_index(variant):
        return remedy(platform, summary, install(installer))
    local = f"+{variant}"
    if backend := installer.backend_options(variant):
        return remedy(platform, summary, install(installer, local, *backend))
    summary = with_index_advice(summary, variant)
    # A range cannot name the variant, so the default index would give another build.
    index = () if is_exact(wanted) else (installer.index_option, INDEX_PLACEHOLDER)
    return replace(remedy(platform, summary, install(installer, local, *index)), summary=summary)
