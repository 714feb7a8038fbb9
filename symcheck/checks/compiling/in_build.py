"""Checks files that a build has just linked, as they will be once they are installed."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from symcheck.causes import libc_mismatch
from symcheck.checks.compiling.not_installed import Unknowns, absent_requirements, not_yet_installed
from symcheck.checks.core.assumptions import first_attempt
from symcheck.checks.core.file import require_readable, result_of
from symcheck.checks.core.roots import loaded_by_others
from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from symcheck.context.session import Session
from symcheck.errors import InputError
from symcheck.host import disk
from symcheck.judging.ignoring import Ignore, without_ignored
from symcheck.judging.suppression import suppressed
from symcheck.judging.verdicts import not_examined
from symcheck.loading.failures import NotFound
from symcheck.loading.objects import Loaded
from symcheck.programs.scanning import uses_name
from symcheck.report.report import Report
from symcheck.report.types import Result, Subject
from symcheck.simulation.attempt import Attempt
from symcheck.simulation.changes import EditSearchPath
from symcheck.targets.building import is_isolated, with_built_folders
from symcheck.targets.target import Target

# The runtime of these is preloaded by whoever runs the tests.
_SANITIZERS = [Ignore(symbol=f"__{n}_*") for n in ("asan", "hwasan", "msan", "tsan", "sanitizer")]


class BuildLayout(NamedTuple):
    # The folder that stands for site-packages; None while the files are still in a build tree.
    root: str | None = None
    in_place: bool = False  # the root will be imported from where it is
    # Folders that will be merged with the root, such as sources whose data is not copied yet.
    merged: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    link_folders: tuple[str, ...] = ()  # where the linker found its libraries


def check_build(paths: Sequence[str], options: Options, build: BuildLayout) -> Report:
    """Check newly linked files. A fault that the install may still resolve is only a note."""
    if not paths:
        raise InputError("nothing to check: no target was given")
    with open_session(options, paths) as plain:
        for path in paths:
            require_readable(plain, path)
        # The builder's GPU says nothing about the user's.
        target = with_built_folders(plain.target, filter(None, (build.root, *build.merged)))
        session = Session(replace(target, named_gpus=options.gpus or ()))
        absent = [name for name in options.after or () if not session.simulator.can_import(name)]
        after = options.after and tuple(name for name in options.after if name not in absent)
        unknowns = Unknowns(
            _why_libraries_may_come(session.target, build),
            (*absent, *_packages_making_symbols_global(session.target, build)),
            absent_requirements(session.target, build.requirements),
        )
        attempts = {
            path: _attempt_as_installed(session, path, after, build)
            for path in paths
            if not _is_foreign(session.target, path)
        }
        dependencies = loaded_by_others({path: one.load for path, one in attempts.items()})
        results = [
            _result_in_build(session, path, attempts[path], unknowns, build)
            if path in attempts
            else _cross_compiled(path)
            for path in dict.fromkeys(paths)
            if path not in dependencies
        ]
        report = Report(session.target.summary(), tuple(results))
    return without_ignored(report, [*_SANITIZERS, *map(Ignore, options.ignore)])


def _why_libraries_may_come(target: Target, build: BuildLayout) -> str:
    if is_isolated(target):
        return "the build is isolated from the project's run-time dependencies"
    if target.variables.get("CIBUILDWHEEL"):
        return "the wheel has yet to be repaired"
    return "" if build.root else "the file is not yet where it will be installed"


def _packages_making_symbols_global(target: Target, build: BuildLayout) -> Iterator[str]:
    """Yield the project's packages whose `__init__.py` uses RTLD_GLOBAL."""
    for folder in build.merged:
        for path in target.tree.glob(folder, "*/__init__.py"):
            if uses_name(target.tree.read_text(path), ["RTLD_GLOBAL"]):
                yield posixpath.basename(posixpath.dirname(path))


def _is_foreign(target: Target, path: str) -> bool:
    return not target.reader.header(target.tree.locate(path)).is_for(target.system.processor)


def _cross_compiled(path: str) -> Result:
    return not_examined(Subject(path), "skipped: it is cross-compiled for another platform")


def _attempt_as_installed(
    session: Session, path: str, after: tuple[str, ...] | None, build: BuildLayout
) -> Attempt:
    """Simulate the load, with relative search paths leading into site-packages as they will."""
    attempt, tried = first_attempt(session, path, after), set()
    while found := next((f for f in _neighbours(session, attempt, build) if f not in tried), None):
        tried.add(found)
        change = EditSearchPath(found[0].path, (found[1],))
        fixed = session.simulator.attempt(path, attempt.scenario.changed(change))
        if fixed.failures.keys() != attempt.failures.keys():
            attempt = fixed
    return attempt


def _neighbours(
    session: Session, attempt: Attempt, build: BuildLayout
) -> Iterator[tuple[Loaded, str]]:
    """Yield each file whose search path will reach a missing library, with that folder."""
    if build.root is None or build.in_place:
        return
    target, root = session.target, session.target.tree.absolute(build.root)
    for failure in attempt.load.failures:
        if not isinstance(failure, NotFound) or failure.consumer is None:
            continue
        owners = {loaded.path: loaded for loaded in failure.consumer.lineage()}
        lists = session.simulator.loader.search_lists(attempt.load.after, failure.consumer)
        for route, folders in lists:
            owner = owners.get(route.owner or "")
            steps = [disk.relpath(f, root) for f in folders if owner and f.startswith(root)]
            for site in target.import_path.folders:
                for folder in (posixpath.normpath(f"{site}/{step}") for step in steps):
                    if owner and target.library(f"{folder}/{failure.name}"):
                        yield owner, folder


def _result_in_build(
    session: Session, path: str, attempt: Attempt, unknowns: Unknowns, build: BuildLayout
) -> Result:
    result = result_of(session, path, attempt)
    if any(libc_mismatch.CAUSE.made(f) and f.file == path for f in result.findings):
        return _cross_compiled(path)
    shipped = _shipped(session, path, build) if result.findings else set()
    result = suppressed(result, not_yet_installed(result, unknowns, shipped))
    if result.verdict != "unknown" or not build.link_folders or attempt.load.root is None:
        return result
    # A library that is absent might have any symbol, but the linker's copy shows which it has.
    as_linked = attempt.scenario.changed(EditSearchPath(path, build.link_folders))
    behind = result_of(session, path, session.simulator.attempt(path, as_linked))
    behind = suppressed(behind, not_yet_installed(behind, unknowns, shipped))
    errors = [f for f in behind.findings if f.severity == "error" and not f.libraries]
    if not errors:
        return result
    return replace(behind, findings=(*errors, *result.findings), conclusion="")


def _shipped(session: Session, path: str, build: BuildLayout) -> set[str]:
    """Return the file names in the file's own package, which no later install can supply."""
    if build.root is None:
        return set()
    package, inside, _ = disk.relpath(path, build.root).partition("/")
    tree = session.target.tree
    if not inside or package == "..":
        return set(tree.names(posixpath.dirname(path) or "."))
    return {name for _, _, names in tree.walk(f"{build.root}/{package}") for name in names}
