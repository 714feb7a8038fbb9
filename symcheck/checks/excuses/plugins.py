"""Tells an installed package's optional plugins, which need not load, from its faults."""

import os
import re
from collections.abc import Collection
from dataclasses import replace

from symcheck.checks.assumptions import enclosing_package
from symcheck.checks.batch import Outcome
from symcheck.checks.roots import SharedObject, is_for_another_machine
from symcheck.errors import DamagedError
from symcheck.evidence.case import Session
from symcheck.evidence.requirements import requirements_on
from symcheck.frameworks import FRAMEWORKS, nvidia
from symcheck.report import Result
from symcheck.simulation.simulator import Scenario

_RENAMED_BY_AUDITWHEEL = re.compile(r"-[0-9a-f]{8}[-.]")
_NOTE = "the rest of its distribution loads, so it is taken for an optional plugin"


def with_plugins_excused(session: Session, outcomes: dict[SharedObject, Outcome]) -> list[Result]:
    groups: dict[str | None, dict[SharedObject, Outcome]] = {}
    for file, outcome in outcomes.items():
        groups.setdefault(file.distribution or os.path.dirname(file.path), {})[file] = outcome
    results = []
    for group in groups.values():
        plugins = [file for file, found in group.items() if _may_be_plugin(session, file, found)]
        rest = {file: found for file, found in group.items() if file not in plugins}
        excused = {file for file in plugins if _does_without(file, rest)}
        results += [_as_note(o.result) if f in excused else o.result for f, o in group.items()]
    return results


def _may_be_plugin(session: Session, file: SharedObject, outcome: Outcome) -> bool:
    if not outcome.is_root or outcome.result.verdict == "loads":
        return False
    is_foreign = is_for_another_machine(session.target, file.header) and not file.is_module
    lacks_outsiders = outcome.lacks and all(_is_outside(session, file, n) for n in outcome.lacks)
    is_optional = is_foreign or lacks_outsiders or _is_for_absent_framework(session, file)
    return bool(is_optional) and not _is_always_imported(session, file)


def _required_by(session: Session, file: SharedObject) -> Collection[str]:
    from symcheck.packages.dependencies import Dependencies

    installed, interpreter = session.target.installed, session.target.interpreter
    owner = installed.owner(file.path)
    markers = {"python_version": interpreter.series, "python_full_version": interpreter.release}
    return Dependencies(owner, installed.get, markers).required if owner else ()


def _is_for_absent_framework(session: Session, file: SharedObject) -> bool:
    """A bridge to a framework that its distribution can do without."""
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
    """Whether it is not for the environment to supply that library."""
    if nvidia.is_driver(name):
        return True
    target = session.target
    if _RENAMED_BY_AUDITWHEEL.search(name) or any(kind.has_library(name) for kind in FRAMEWORKS):
        return False
    owner, family = target.installed.owner(file.path), nvidia.family(name)
    for holder, path in target.installed.libraries_named(name):
        # The program that opens a plain library may have loaded its siblings first.
        is_own = holder is owner and (file.is_module or not target.tree.exists(path))
        if is_own or holder.name in _required_by(session, file):
            return False
    stem = re.escape(name.removeprefix("lib").partition(".so")[0].lower().replace("_", "-"))
    supplier = rf"nvidia-{nvidia.WHEELS[family]}(-cu\d+)?" if family else f"(lib)?{stem}"
    wanted = requirements_on(target, owner, supplier) if owner else []
    # One that is installed and lacks the library is of another version than this file is for.
    return all(target.installed.get(requirement.name) for requirement in wanted)


def _is_always_imported(session: Session, file: SharedObject) -> bool:
    top = enclosing_package(session.target, file.path)[1].partition(".")[0]
    loads = session.simulator.prepare(Scenario((top,))).loads if top else ()
    return any(
        load.root and load.root.image.header.identity == file.header.identity for _, load in loads
    )


def _does_without(plugin: SharedObject, rest: dict[SharedObject, Outcome]) -> bool:
    """A distribution's only module is its purpose, and not a plugin, whatever else loads."""
    verdicts = [found.result.verdict for found in rest.values() if found.is_root]
    if verdicts.count("loads") * 2 <= len(verdicts) > 0:
        return False
    working = [
        f for f, found in rest.items() if found.result.verdict == "loads" and not f.is_vendored
    ]
    return any(file.is_module or not plugin.is_module for file in working)


def _as_note(result: Result) -> Result:
    findings = tuple(
        replace(finding, severity="note", evidence=(_NOTE, *finding.evidence))
        if finding.severity == "error"
        else finding
        for finding in result.findings
    )
    return replace(result, findings=findings, _conclusion="")
