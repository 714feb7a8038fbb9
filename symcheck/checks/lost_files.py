"""Compiled files that a distribution lists, and that are not there."""

import posixpath
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from symcheck.causes.cause import Stage
from symcheck.diagnosis.engine import findings_at
from symcheck.diagnosis.modules import diagnose_missing
from symcheck.evidence.session import Session
from symcheck.formats.names import is_library_name
from symcheck.packages.distributions import CondaPackage, Distribution
from symcheck.packages.suffixes import python_tag_of, suffix_of
from symcheck.programs.steps import FindModule
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.targets.target import Target


def lost_files(
    session: Session, paths: Iterable[str], checked: Sequence[DetailedResult]
) -> Iterator[DetailedResult]:
    """One finding for each distribution, unless a checked file has it with the same fix."""
    target = session.target
    told = {_gist(finding) for result in checked for finding in result.findings}
    lost: dict[Distribution, list[str]] = {}
    for path in filter(target.tree.is_gone, dict.fromkeys(paths)):
        if owner := _owner_to_blame(target, path):
            lost.setdefault(owner, []).append(path)
    for owner, own in lost.items():
        first, *others = sorted(own, key=lambda path: not _stops_an_import(target, path))
        findings = [finding.shared_with(others) for finding in _findings(session, owner, first)]
        if told.issuperset(map(_gist, findings)):
            continue
        result = DetailedResult(first, "fails", findings=tuple(findings), distribution=str(owner))
        yield result
        yield from (replace(result, path=path, findings=(), is_echo=True) for path in others)


def _gist(finding: DetailedFinding) -> Hashable:
    return finding.cause, finding.fix and (finding.fix.summary, finding.fix.commands)


def listed_under(target: Target, folders: Iterable[str]) -> list[str]:
    tops = tuple(f"{folder}/" for folder in folders)
    return [path for one in target.installed.all for path in one.libraries if path.startswith(tops)]


def _owner_to_blame(target: Target, path: str) -> Distribution | None:
    """Only where the list is a true one, and the file is of use to this Python."""
    is_for_another = python_tag_of(path) not in ("", *target.interpreter.suffixes)
    is_data = re.search(r"\.so\.[^/]*[^\d./][^/]*$", path)  # such as libx.so.txt
    if is_for_another or is_data or not is_library_name(path, target.platform.format):
        return None
    installed = target.installed
    if any(isinstance(one, CondaPackage) and path in one.libraries for one in installed.all):
        return None if _is_link_within(target, path) else installed.owner(path)
    for owner in installed.owners(path):
        site = posixpath.dirname(owner.record)
        peers = [one for one in installed.all if one.name == owner.name]
        # Packagers move files after pip has listed them, and a broken upgrade leaves an old list.
        top = target.prefix if site in target.import_path.site_packages else site
        is_pips = owner.origin.kind not in ("conda", "system") and path.startswith(f"{top}/")
        is_alone = sum(posixpath.dirname(one.record) == site for one in peers) == 1
        if is_pips and is_alone and owner is peers[0]:
            return owner
    return None


def _is_link_within(target: Target, path: str) -> bool:
    """Some conda packages come with a dangling link. One that conda has made leads to its cache."""
    real, (folder, name) = target.tree.real_path, posixpath.split(path)
    return name in target.tree.names(folder) and real(path).startswith(f"{real(target.prefix)}/")


def _stops_an_import(target: Target, path: str) -> bool:
    name, module = posixpath.basename(path), target.module_at(path)
    is_named_so = python_tag_of(name) or not name.startswith("lib")
    is_module = suffix_of(name) in target.interpreter.suffixes and is_named_so
    is_importable = all(part.isidentifier() for part in module.split(".")[:-1])
    is_on_path = path.startswith(tuple(f"{folder}/" for folder in target.import_path.folders))
    return bool(is_module) and is_importable and is_on_path and not target.find_module(module)


def _findings(session: Session, owner: Distribution, path: str) -> Sequence[DetailedFinding]:
    target = session.target
    if not _stops_an_import(target, path):
        return findings_at(Stage.LOST_FILE, target, owner, path)
    step = FindModule(target.module_at(path), (posixpath.dirname(path),), ())
    return diagnose_missing(session, step)
