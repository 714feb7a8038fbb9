"""When the wrong copy of a library wins: why it did, and the least drastic way to the right one."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from symcheck.errors import InputError
from symcheck.evidence.case import Case
from symcheck.loading.failures import Failure, MissingVersion, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.platforms.linux.binding import satisfied_by
from symcheck.remedies.rebuilding import runpath_fix
from symcheck.report import Fix
from symcheck.simulation.edits import with_search_folder
from symcheck.simulation.simulator import Scenario

_MAX_COPIES = 4


class Remedy(NamedTuple):
    scenario: Scenario
    fix: Fix
    winner: str  # the copy that is loaded with it
    cured: list[Failure]


def why_it_won(case: Case, library: Loaded) -> str:
    process = case.attempt.load.before
    if library.parent is process.executable and library.name not in library.parent.image.needed:
        return "LD_PRELOAD puts it in the process first"
    if module := case.attempt.importer_of(library):
        return f"`import {module}` has loaded it already, and a name is only ever loaded once"
    if library in case.session.simulator.prepare(Scenario()).process.objects:
        return f"the interpreter has loaded it already, through its {library.route}"
    if library.route.way == "LD_LIBRARY_PATH":
        return "it is on LD_LIBRARY_PATH, which comes before RUNPATH and the system's folders"
    return f"the loader comes to it first, through the {library.route}"


def variable_remedy(case: Case, library: Loaded, failures: Sequence[Failure]) -> Remedy | None:
    """One that only takes something out of LD_PRELOAD or LD_LIBRARY_PATH."""
    return _first_cure(case, library, failures, _without_variables(case, library))


def copy_remedy(case: Case, library: Loaded, failures: Sequence[Failure]) -> Remedy | None:
    """One that leads to some other copy on this machine, which has what is missing."""
    finder = case.session.libraries
    copies = finder.usable(finder.named(library.image.soname or library.name, case.path))
    references = [failure.reference for failure in failures if isinstance(failure, Unresolved)]
    versions = {failure.version for failure in failures if isinstance(failure, MissingVersion)}
    better = [
        path
        for path, image in copies.items()
        if image.header.identity != library.image.header.identity
        and (satisfied_by(image, references) or versions & image.defined_versions.keys())
    ]
    options = _toward(case, library, better[:_MAX_COPIES]) if better else iter(())
    return _first_cure(case, library, failures, options)


def export_command(variable: str, value: str) -> str:
    return f"export {variable}={shlex.quote(value)}" if value else f"unset {variable}"


def library_path_fix(folders: Sequence[str]) -> Fix:
    command = export_command("LD_LIBRARY_PATH", ":".join(folders))
    command += '"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"'
    return Fix("put it first on the search path before Python starts", commands=(command,))


def with_library_path(case: Case, folders: Sequence[str]) -> tuple[Scenario, Fix]:
    entries = [*folders, *filter(None, [case.attempt.load.before.library_path])]
    return replace(case.scenario, library_path=":".join(entries)), library_path_fix(folders)


def _first_cure(
    case: Case,
    library: Loaded,
    failures: Sequence[Failure],
    options: Iterator[tuple[Scenario, Fix]],
) -> Remedy | None:
    for scenario, fix in options:
        try:
            attempt = case.retry(scenario)
        except InputError:  # the interpreter itself needs what was taken away
            continue
        cured = case.cured_in(attempt, failures)
        winner = attempt.loads[-1].after.names.get(library.image.soname or library.name)
        if cured and winner and attempt.failures.keys() <= case.attempt.failures.keys():
            return Remedy(scenario, fix, winner.path, cured)
    return None


def _without_variables(case: Case, library: Loaded) -> Iterator[tuple[Scenario, Fix]]:
    real = case.target.tree.real_path
    preloads = _preloads(case)
    if library.name in preloads:
        value = ":".join(entry for entry in preloads if entry != library.name)
        fix = Fix("stop preloading it", commands=(export_command("LD_PRELOAD", value),))
        yield replace(case.scenario, preload=value), fix
    if library.route.way == "LD_LIBRARY_PATH":
        entries = re.split("[:;]", case.attempt.load.before.library_path)
        others = [
            e for e in entries if real(e or ".") != real(os.path.dirname(library.path) or ".")
        ]
        clean = [e for e in others if not case.target.tree.exists(os.path.join(e, library.name))]
        for value in dict.fromkeys((":".join(others), ":".join(clean))):
            command = export_command("LD_LIBRARY_PATH", value)
            fix = Fix("take its folder off LD_LIBRARY_PATH", commands=(command,))
            yield replace(case.scenario, library_path=value), fix


def _toward(case: Case, library: Loaded, copies: list[str]) -> Iterator[tuple[Scenario, Fix]]:
    scenario = case.scenario
    yield from _without_variables(case, library)
    if module := case.attempt.importer_of(library):
        yield from _reordered(case, module)
    for copy in copies:
        folder = os.path.dirname(copy)
        by_variable = with_library_path(case, [folder])
        if library.parent and library.parent is case.root:
            edited = scenario.editing(with_search_folder(library.parent.image, folder))
            also = [by_variable[1]] if library.route.way != "RPATH" else []
            yield edited, runpath_fix(case, library.parent, [folder], also, library)
        yield by_variable
        value = ":".join((copy, *_preloads(case)))
        fix = Fix("preload the right copy", commands=(export_command("LD_PRELOAD", value),))
        yield replace(scenario, preload=value), fix


def _reordered(case: Case, module: str) -> Iterator[tuple[Scenario, Fix]]:
    scenario = case.scenario
    others = tuple(name for name in scenario.imports if name != module)
    if others and scenario.imports[-1] != module:
        order = (*others, module)
        fix = Fix(f"import in this order: `{'; '.join(f'import {name}' for name in order)}`")
        yield replace(scenario, imports=order), fix
    later = (module, *scenario.later_imports)
    fix = Fix(f"import `{os.path.basename(case.path).partition('.')[0]}` before `{module}`")
    yield replace(scenario, imports=others, later_imports=later), fix


def _preloads(case: Case) -> list[str]:
    value = case.scenario.preload
    value = case.target.variables.get("LD_PRELOAD", "") if value is None else value
    return [entry for entry in re.split(r"[\s:]", value) if entry]
