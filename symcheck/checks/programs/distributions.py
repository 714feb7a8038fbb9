"""Examines the distributions that a program has touched, for what the evaluator may have missed."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from symcheck.causes import package_conflict
from symcheck.checks.core.roots import libraries_under
from symcheck.checks.options import Options
from symcheck.checks.packages.lost_files import lost_files
from symcheck.checks.packages.requirements import requirement_findings
from symcheck.checks.programs.places import site_text
from symcheck.checks.programs.unreached import UnreachedFiles
from symcheck.context.session import Session
from symcheck.diagnosis.engine import findings_from
from symcheck.evidence.packages.requirements import unmet_requirements
from symcheck.judging.severities import capped
from symcheck.packages.dependencies import Dependencies
from symcheck.packages.distributions import Distribution
from symcheck.programs.history import History
from symcheck.programs.steps import OpenLibrary
from symcheck.report.examined import Audit, LoadError
from symcheck.report.types import Finding, Result
from symcheck.targets.target import Target
from symcheck.wording import short_path

_STANDARD_MODULES = ("zlib", "_ctypes", "_ssl")  # which no working Python lacks
_UNSEEN = "the program is not seen to load it, but may do so in code that is not followed"


def touched_distributions(target: Target, history: History) -> list[Distribution]:
    """Return those whose code the program runs or loads, and then all that they require."""
    installed = target.installed
    owners = (installed.owner(loaded.path) for loaded in history.process.objects)
    touched = dict.fromkeys((*installed.owners_of_sources(history.sources), *filter(None, owners)))
    for one in list(touched):
        required = Dependencies(one, installed.get, target.markers).required
        touched.update(dict.fromkeys(filter(None, map(installed.get, required))))
    return list(touched)


def audit_distributions(
    session: Session, history: History, options: Options, apart: Collection[str] = ()
) -> Audit:
    """Warn of broken files and unmet requirements. The files in `apart` are reported elsewhere."""
    target = session.target
    touched = touched_distributions(target, history)
    refusals = list(_version_checks(target, history))
    paths = (path for one in touched if _is_pips(one) for path in one.libraries)
    results = [*lost_files(session, paths, ()), *_broken(session, history, touched, options, apart)]
    findings = [
        *refusals,
        *(finding for result in results for finding in capped(result, "warning").findings),
        *conflicts(target, history),
        *(finding for one in touched for finding in requirement_findings(target, one)),
    ]
    return Audit(tuple(findings), LoadError() if refusals else None)


def conflicts(target: Target, history: History) -> Iterable[Finding]:
    """Return a warning for each set of distributions that install a module that is imported."""
    steps = (event.step for event in history.events)
    paths = (step.name for step in steps if isinstance(step, OpenLibrary) and step.module)
    found = (f for p in paths for f in findings_from([package_conflict.inspect_module], target, p))
    return {finding.fix: finding for finding in found}.values()


def _is_pips(distribution: Distribution) -> bool:
    """Whether its RECORD can be trusted. Packagers move and strip files after it is written."""
    return bool(distribution.libraries) and distribution.origin.kind not in ("conda", "system")


def _broken(
    session: Session,
    history: History,
    touched: list[Distribution],
    options: Options,
    apart: Collection[str],
) -> Iterator[Result]:
    target, files = session.target, UnreachedFiles(session, history, options)
    results = []
    for one in (one for one in touched if one.libraries):
        sizes = one.recorded_sizes() if _is_pips(one) else {}
        results += files.broken(one.libraries, str(one), sizes, apart)
    for folder in _unrecorded_folders(target, history):
        results += files.broken(list(libraries_under(target, folder)), None, {}, apart)
    # Compiled code imports standard modules unseen, and some of those need a system library.
    if any(target.installed.owner(loaded.path) for loaded in history.process.objects):
        results += files.failing(filter(None, map(target.find_module, _STANDARD_MODULES)))
    for result in results:
        name = short_path(result.path)
        findings = (
            replace(f, message=f"`{name}`: {f.message}", evidence=(_UNSEEN, *f.evidence))
            for f in result.findings
            if f.severity == "error"
        )
        yield replace(result, findings=tuple(findings))


def _unrecorded_folders(target: Target, history: History) -> Iterator[str]:
    """Yield the packages with no RECORD, such as checkouts, that load a file which is not known."""
    sources = {gap.package: gap.site.path for gap in history.gaps if gap.package and gap.site}
    for package, source in sources.items():
        if not target.installed.owners_of_sources([source]):
            top = target.module_finder(()).place_of(package, [target.package_of(source)[0]])
            yield from top.folders if top else ()


def _version_checks(target: Target, history: History) -> Iterator[Finding]:
    """Yield an error if a package raises an exception while a requirement's version is wrong."""
    for context in history.raises[:1]:
        from symcheck.causes.dependency_version import explain_version_check

        site = context.chain[-1]
        text = target.tree.read_text(site.path).lower().replace("_", "-")
        for user in target.installed.owners_of_sources([site.path]):
            for unmet in unmet_requirements(target, user):
                if unmet.installed and unmet.installed.name in text:
                    place = site_text(target, site)
                    yield from findings_from([explain_version_check], target, unmet, place)
