"""Recognises an installed package's optional plugins, which need not load."""

import posixpath
import re
from collections.abc import Collection, Sequence

from symcheck.checks.core.batch import Outcome
from symcheck.checks.core.roots import SharedObject
from symcheck.context.session import Session
from symcheck.errors import DamagedError
from symcheck.evidence.packages.requirements import requirements_on
from symcheck.formats.names import has_vendor_hash, stem_of
from symcheck.frameworks import nvidia
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.judging.suppression import Suppression, suppressed
from symcheck.packages.dependencies import Dependencies
from symcheck.programs.history import kept_loads
from symcheck.report.types import Result
from symcheck.simulation.scenario import Scenario

_NOTE = "the rest of its distribution loads, so it is taken for an optional plugin"


def with_plugins_optional(session: Session, outcomes: dict[SharedObject, Outcome]) -> list[Result]:
    groups: dict[str | None, dict[SharedObject, Outcome]] = {}
    for file, outcome in outcomes.items():
        groups.setdefault(file.distribution or posixpath.dirname(file.path), {})[file] = outcome
    results = []
    for group in groups.values():
        plugins = [file for file, found in group.items() if _may_be_plugin(session, file, found)]
        rest = {file: found for file, found in group.items() if file not in plugins}
        optional = {file for file in plugins if _does_without(file, rest)}
        for file, found in group.items():
            results.append(
                suppressed(found.result, _as_notes(found.result) if file in optional else None)
            )
    return results


def _may_be_plugin(session: Session, file: SharedObject, outcome: Outcome) -> bool:
    if not outcome.is_root or outcome.result.verdict == "loads":
        return False
    return looks_optional(session, file, outcome.lacks) and not _is_always_imported(session, file)


def looks_optional(session: Session, file: SharedObject, lacks: Sequence[str]) -> bool:
    """Whether a file is for another processor, an absent framework or an outside library."""
    is_foreign = file.header.is_foreign_to(session.target.system.processor) and not file.is_module
    lacks_outsiders = lacks and all(_is_outside(session, file, name) for name in lacks)
    return bool(is_foreign or lacks_outsiders or _is_for_absent_framework(session, file))


def _required_by(session: Session, file: SharedObject) -> Collection[str]:
    installed = session.target.installed
    owner = installed.owner(file.path)

    return Dependencies(owner, installed.get, session.target.markers).required if owner else ()


def _is_for_absent_framework(session: Session, file: SharedObject) -> bool:
    """Whether the file bridges to a framework that is neither installed nor required."""
    absent = (kind for kind in FRAMEWORKS if kind.module not in session.simulator.frameworks)
    try:
        claimed = [kind for kind in absent if file.image and kind.claims(file.image)]
    except DamagedError:
        return False
    required = _required_by(session, file) if claimed else ()
    return bool(claimed) and not any(
        re.fullmatch(kind.distribution_names, name) for kind in claimed for name in required
    )


def _is_outside(session: Session, file: SharedObject, name: str) -> bool:
    """Whether the library is to come from the system, not from this environment."""
    if nvidia.is_driver(name):
        return True
    target = session.target
    if has_vendor_hash(name) or any(kind.has_library(name) for kind in FRAMEWORKS):
        return False
    owner, family = target.installed.owner(file.path), nvidia.family(name)
    for holder, path in target.installed.libraries_named(name):
        # The program that opens a plain library may have loaded its siblings first.
        # A module that another is linked against is imported before it.
        is_own = holder is owner and file.is_module and not name.lower().endswith(".pyd")
        if is_own or not target.tree.exists(path) or holder.name in _required_by(session, file):
            return False
    stem = re.escape(stem_of(name).removeprefix("lib").lower().replace("_", "-"))
    supplier = rf"nvidia-{nvidia.WHEELS[family]}(-cu\d+)?" if family else f"(lib)?{stem}"
    wanted = requirements_on(target, owner, supplier) if owner else []
    # One that is installed and lacks the library is of another version than this file is for.
    return all(target.installed.get(requirement.name) for requirement in wanted)


def _is_always_imported(session: Session, file: SharedObject) -> bool:
    top = session.target.package_of(file.path)[1].partition(".")[0]
    history = session.simulator.prepare(Scenario((top,) if top else ()))
    loads = kept_loads(history.events)
    return any(load.root and load.root.identity == file.header.identity for _, load in loads)


def _does_without(plugin: SharedObject, rest: dict[SharedObject, Outcome]) -> bool:
    """Whether the rest of the distribution works without the plugin. A sole module is no plugin."""
    verdicts = [found.result.verdict for found in rest.values() if found.is_root]
    if verdicts.count("loads") * 2 <= len(verdicts) > 0:
        return False
    working = [
        f for f, found in rest.items() if found.result.verdict == "loads" and not f.is_vendored
    ]
    return any(file.is_module or not plugin.is_module for file in working)


def _as_notes(result: Result) -> Suppression:
    errors = (finding for finding in result.findings if finding.severity == "error")
    return Suppression(optional=dict.fromkeys(errors, _NOTE))
