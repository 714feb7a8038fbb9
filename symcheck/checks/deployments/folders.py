"""Recognises a folder or a zip that is deployed as a whole, and sets up the target for it."""

import posixpath
import re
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
    sites = [p for p in places if tree.glob(p, "*.dist-info") and tree.real_path(p) not in own]
    series = "python{}.{}".format(*target.interpreter.version)
    unread = [p for p in sites if re.search(rf"/python/lib/(?!{series}t?/)[^/]+/site-packages$", p)]
    if unread and unread == sites:
        place = posixpath.relpath(unread[0], tree.absolute(folder))
        raise InputError(
            f"{folder}: its packages are in {place}, where {series} does not look; "
            "install them into `python/`, or name their Python with `--python-version`"
        )
    return [site for site in sites if site not in unread]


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
        sites = sites_in(target, path) or [_site_without_records(target, path, top)]
        target = target_with(target, path, sites, alone=not target.interpreter.is_foreign)
        results = check_bundle(Session(target), path, options, errors)
    if not results:
        raise InputError(f"{path}: no packages or shared objects in it")
    return for_bundle(results, f"what is installed into {posixpath.basename(path)}", top)


def _site_without_records(target: Target, path: str, top: str) -> str:
    """Return where a zip's modules are. Raises InputError if it has a bundle one folder down."""
    names = [name for name in target.tree.names(top) if name != "__MACOSX"]
    if len(names) == 1 and names != ["python"] and sites_in(target, f"{path}/{names[0]}"):
        advice = "zip that folder's contents, and not the folder"
        raise InputError(
            f"{path}: all is inside `{names[0]}/`, where Python does not look; {advice}"
        )
    return f"{top}/python" if "python" in names else top
