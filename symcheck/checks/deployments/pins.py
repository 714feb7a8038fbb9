"""Checks whether the packages of a requirements file or a lock file will work together."""

import posixpath
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from symcheck.causes import dependency_version
from symcheck.checks.deployments.bundles import check_bundle
from symcheck.checks.options import Options
from symcheck.checks.sessions import refuse_to_verify
from symcheck.checks.wheels.fetched import index_for
from symcheck.checks.wheels.wheel import opened
from symcheck.context.session import Session
from symcheck.diagnosis.engine import findings_from
from symcheck.errors import InputError
from symcheck.fetching.destination import Destination
from symcheck.fetching.fresh import FreshIndex
from symcheck.fetching.lock_files import Selection, select
from symcheck.fetching.requirement_files import read_requirements, text_of
from symcheck.host.paths import native
from symcheck.judging.merging import with_findings
from symcheck.judging.severities import with_warnings_as_errors
from symcheck.judging.verdicts import judge, with_coverage, with_error
from symcheck.packages.dependencies import Dependencies
from symcheck.packages.distributions import project_in
from symcheck.packages.wheel import Wheel
from symcheck.packages.wheel_tree import WheelTree
from symcheck.remedies.elsewhere import for_bundle
from symcheck.report.examined import Coverage, Examined, LoadError
from symcheck.report.types import Result, Subject, has_error
from symcheck.targets.target import Target
from symcheck.targets.wheels import with_wheels
from symcheck.wording import listing


def check_pins(session: Session, path: str, options: Options, errors: list[str]) -> list[Result]:
    """Fetch the file's wheels, and check them as a bundle that lies at the file's own path."""
    refuse_to_verify(options, "what was fetched")
    given, top = session.target, session.target.tree.real_path(path)
    destination = Destination.of(given)
    with index_for(given, options) as index, ExitStack() as stack:
        found, is_solved, lines = _selection(given, path, index, destination)
        fetched = index.fetch(found.urls, destination, lines).items()
        wheels = [stack.enter_context(opened(name, content)) for name, content in fetched]
        target = _installed_alone(given, wheels, top)
        unfetched = [*map(_name_of, found.sources), *([] if is_solved else _absent(target))]
        results = check_bundle(Session(target), path, options, errors, unfetched, is_whole=True)
    whole = next((r for r in results if r.path == path), judge(Examined(Subject(path, "program"))))
    # An installer refuses pins that conflict, which in an environment are only a warning.
    rest = [
        with_warnings_as_errors(r) if r.subject.kind == "distribution" and not is_solved else r
        for r in results
        if r is not whole
    ]
    whole = with_findings(whole, findings_from([dependency_version.audit_pins], found, destination))
    if found.refusals or any(
        has_error(r.findings) for r in rest if r.subject.kind == "distribution"
    ):
        whole = with_error(whole, LoadError())
    reason = f"no wheel is fetched for {listing(unfetched)}" if unfetched else "it has no solution"
    whole = with_coverage(whole, Coverage(is_solved and not unfetched, reason))
    return for_bundle([*rest, whole], posixpath.basename(path), top)


def _selection(
    target: Target, path: str, index: FreshIndex, destination: Destination
) -> tuple[Selection, bool, list[str]]:
    """Return what to fetch, whether that is a whole solution, and the file's own options."""
    if path.endswith((".toml", ".lock")):
        folder = Path(native(posixpath.dirname(target.tree.absolute(path))))
        return select(path, text_of(target.tree, path), folder, destination), True, []
    wanted = read_requirements(target.tree, path, target.variables)
    if not wanted.requirements:
        raise InputError(f"{path}: it names no package that can be fetched")
    found, is_solved = index.select(wanted.requirements, destination, wanted.options)
    return found._replace(sources=[*found.sources, *wanted.sources]), is_solved, wanted.options


def _installed_alone(given: Target, wheels: list[Wheel], top: str) -> Target:
    """Return the target with only these wheels, installed in a folder that takes `top`'s place."""
    standard = tuple(
        f for f in given.import_path.folders if f in given.interpreter.standard_folders
    )
    paths = given.import_path._replace(prefix=top, site_packages=(top,), folders=standard)
    paths = paths._replace(editable={}, redirects={}, hooks=(), bundles=(top,))
    # With an installer's name, each counts as a release from an index, and so may be replaced.
    bare = replace(given, tree=WheelTree(given.tree, {top}), import_path=paths)
    return with_wheels(bare, wheels, installer="pip")


def _absent(target: Target) -> list[str]:
    needs = (
        Dependencies(one, target.installed.get, target.markers) for one in target.installed.all
    )
    return sorted({project_in(one.name) for own in needs for one in own.absent})


def _name_of(source: str) -> str:
    """Return the project that a requirement names, or else its path or URL."""
    named = re.search(r"^[\w.-]*\w(?=\s*(?:[\[=<>~!@;]|$))|(?<=#egg=)[\w.-]+", source)
    return project_in(named[0]) if named else source
