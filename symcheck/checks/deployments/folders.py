"""Recognises a folder or a zip that is deployed as a whole, and sets up the target for it."""

import posixpath
from dataclasses import replace

from symcheck.checks.deployments.bundles import check_bundle, target_with
from symcheck.checks.options import Options
from symcheck.checks.sessions import refuse_to_verify
from symcheck.context.session import Session
from symcheck.errors import InputError
from symcheck.host.scratch import scratch_folder
from symcheck.packages.archive import Archive
from symcheck.packages.wheel_tree import WheelTree
from symcheck.remedies.elsewhere import for_bundle
from symcheck.report.types import Result
from symcheck.targets.target import Target

# Where a function and a layer of AWS Lambda, and `pip install --prefix`, keep packages.
_SITES = (".", "python", "python/lib/python*/site-packages", "lib/python*/site-packages")


def sites_in(target: Target, folder: str) -> list[str]:
    """Return the folders of installed packages in a bundle. The target's own do not count."""
    tree = target.tree
    if tree.exists(f"{folder}/pyvenv.cfg") or tree.exists(f"{folder}/conda-meta"):
        return []
    own = set(map(tree.real_path, target.import_path.site_packages))
    places = (tree.absolute(place) for pattern in _SITES for place in tree.glob(folder, pattern))
    return [p for p in places if tree.glob(p, "*.dist-info") and tree.real_path(p) not in own]


def check_folder(
    session: Session, folder: str, sites: list[str], options: Options, errors: list[str]
) -> list[Result]:
    """Check a bundle on the disk. For another machine, nothing that is installed here counts."""
    target = target_with(session.target, folder, sites, alone=bool(session.target.stands_in_for))
    results = check_bundle(Session(target), folder, options, errors)
    return for_bundle(results, f"what is installed into {folder}")


def check_zip(session: Session, path: str, options: Options, errors: list[str]) -> list[Result]:
    """Check a zip as the folder that it unpacks into, at the zip's own path."""
    refuse_to_verify(options, "what lies in a zip")
    below, top = session.target.tree, session.target.tree.real_path(path)
    with scratch_folder() as scratch:
        archive = Archive(path, scratch, below.locate(path))
        if any(member.filename.endswith(".whl") for member in archive.members):
            raise InputError(f"{path}: it holds wheels; unzip it, and name the folder")
        (tree := WheelTree(below, {top})).add_archive(archive, top)
        target = replace(session.target, tree=tree)
        sites = sites_in(target, path) or [next(filter(tree.is_dir, [f"{top}/python"]), top)]
        target = target_with(target, path, sites, alone=not target.interpreter.is_foreign)
        results = check_bundle(Session(target), path, options, errors)
    if not results:
        raise InputError(f"{path}: no packages or shared objects in it")
    return for_bundle(results, f"what is installed into {posixpath.basename(path)}", top)
