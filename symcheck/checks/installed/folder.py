"""Checks the shared objects under a folder, or the deployment that it is."""

from symcheck.checks.core.batch import Batch
from symcheck.checks.core.roots import libraries_under, shared_objects
from symcheck.checks.deployments.folders import check_folder, sites_in
from symcheck.checks.deployments.frozen import check_frozen, frozen_files
from symcheck.checks.options import Options
from symcheck.checks.programs.package import PackageImport
from symcheck.context.session import Session
from symcheck.judging.merging import merged
from symcheck.report.types import Result


def check_directory(
    session: Session, folder: str, options: Options, errors: list[str]
) -> list[Result]:
    target = session.target
    if frozen := frozen_files(target, folder):
        return check_frozen(session, folder, frozen, options, errors)
    if sites := sites_in(target, folder):
        return check_folder(session, folder, sites, options, errors)
    libraries = libraries_under(target, folder, errors)
    owners = {path: target.installed.owner(path) for path in libraries}
    paths = {path: str(owner) if owner else None for path, owner in owners.items()}
    files, batch = shared_objects(target, paths, errors), Batch(session, options, errors)
    # By its bare name, a package in the working directory is imported as well.
    is_package = folder.isidentifier() and target.tree.is_file(f"{folder}/__init__.py")
    package = PackageImport(session, folder, options) if is_package else None
    outcomes = package.run(batch, files) if package else batch.run(files)
    results = merged(target.tree, (outcome.result for outcome in outcomes.values()))
    return package.results(results) if package else results
