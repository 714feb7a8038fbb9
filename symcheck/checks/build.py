"""Checks files that a build has just linked, as they will be once they are installed."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from symcheck.checks.assumptions import first_attempt
from symcheck.checks.excuses.builds import Doubts, absent_requirements, with_doubts
from symcheck.checks.file import require_readable, result_of
from symcheck.checks.ignoring import Ignore, without_ignored
from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from symcheck.errors import InputError
from symcheck.evidence.case import Session
from symcheck.loading.failures import NotFound
from symcheck.loading.objects import Loaded
from symcheck.platforms.linux.search_paths import search_lists
from symcheck.report import Report, Result
from symcheck.simulation.edits import with_search_folder
from symcheck.simulation.simulator import Attempt
from symcheck.targets.target import Target

# The folders that pip, build and uv make for an isolated build.
_ISOLATION = re.compile(r"/(pip-build-env-|build-env-|builds-v\d+/)")
# The runtime of these is preloaded by whoever runs the tests.
_SANITIZERS = [Ignore(symbol=f"__{n}_*") for n in ("asan", "hwasan", "msan", "tsan", "sanitizer")]


class Build(NamedTuple):
    # The folder that stands for site-packages; None while the files are still in a build tree.
    root: str | None = None
    in_place: bool = False  # the root will be imported from where it is
    # Folders that will be merged with the root, such as sources whose data is not copied yet.
    merged: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    link_folders: tuple[str, ...] = ()  # where the linker found its libraries


def check_build(paths: Sequence[str], options: Options, build: Build) -> Report:
    """What the build cannot know is `unknown`, with a note, and never an error."""
    if not paths:
        raise InputError("nothing to check: no target was given")
    with open_session(options, paths) as plain:
        for path in paths:
            require_readable(plain, path)
        # The builder's GPU says nothing about the user's.
        session = Session(_as_installed(plain.target, build), options.gpus or ())
        absent = [name for name in options.after or () if not session.simulator.can_import(name)]
        after = options.after and tuple(name for name in options.after if name not in absent)
        doubts = Doubts(
            _why_libraries_may_come(session.target, build),
            (*absent, *_preparing_packages(session.target, build)),
            absent_requirements(session.target, build.requirements),
        )
        attempts = {
            path: _attempt(session, path, after, build)
            for path in paths
            if not _is_foreign(session.target, path)
        }
        results = [
            _result(session, path, attempts[path], doubts, build)
            if path in attempts
            else _cross_compiled(path)
            for path in dict.fromkeys(paths)
            if not _is_checked_through_another(path, attempts)
        ]
        report = Report(session.target.summary(), tuple(results))
    return without_ignored(report, [*_SANITIZERS, *map(Ignore, options.ignore)])


def _as_installed(target: Target, build: Build) -> Target:
    """The new files come first, ahead of any older install of the same project."""
    path, folders = target.import_path, target.import_path.folders
    if _is_own_python(target) and any(map(_ISOLATION.search, sys.path)):
        # pip hides the outer environment with start-up code, so only this process can tell.
        folders = tuple(filter(os.path.isabs, sys.path))
    own = [os.path.abspath(folder) for folder in (build.root, *build.merged) if folder]
    return replace(target, import_path=path._replace(folders=(*own, *folders)))


def _is_own_python(target: Target) -> bool:
    pair = (target.interpreter.path, sys.executable)
    return len({(os.path.dirname(path), os.path.realpath(path)) for path in pair}) == 1


def _why_libraries_may_come(target: Target, build: Build) -> str:
    if any(map(_ISOLATION.search, target.import_path.folders)):
        return "the build is isolated from the project's run-time dependencies"
    if target.variables.get("CIBUILDWHEEL"):
        return "the wheel has yet to be repaired"
    return "" if build.root else "the file is not yet where it will be installed"


def _preparing_packages(target: Target, build: Build) -> Iterator[str]:
    """The project's packages that make symbols global, from files that are not beside them yet."""
    for folder in build.merged:
        for path in target.tree.glob(folder, "*/__init__.py"):
            if "RTLD_GLOBAL" in target.tree.read_text(path):
                yield os.path.basename(os.path.dirname(path))


def _is_foreign(target: Target, path: str) -> bool:
    header = target.reader.header(target.tree.locate(path))
    ours = target.system.executable
    return not header.is_elf or (header.machine, header.bits) != (ours.machine, ours.bits)


def _cross_compiled(path: str) -> Result:
    return Result(path, "unknown", _context="skipped: it is cross-compiled for another platform")


def _is_checked_through_another(path: str, attempts: dict[str, Attempt]) -> bool:
    """A library may rely on the symbols and the search path of the extension that needs it."""

    def needs(user: str, library: str) -> bool:
        root, scope = attempts[library].load.root, attempts[user].load.scope
        return root is not None and root.image.header.identity in _identities(scope)

    return path in attempts and any(needs(o, path) and not needs(path, o) for o in attempts)


def _identities(scope: Sequence[Loaded]) -> Iterator[tuple[int, int]]:
    return (loaded.image.header.identity for loaded in scope)


def _attempt(session: Session, path: str, after: tuple[str, ...] | None, build: Build) -> Attempt:
    """Once installed, `$ORIGIN/../torch/lib` leads to a neighbour in site-packages."""
    attempt, tried = first_attempt(session, path, after), set()
    while found := next((f for f in _neighbours(session, attempt, build) if f not in tried), None):
        tried.add(found)
        edited = with_search_folder(found[0].image, found[1])
        mended = session.simulator.attempt(path, attempt.scenario.editing(edited))
        if mended.failures.keys() != attempt.failures.keys():
            attempt = mended
    return attempt


def _neighbours(session: Session, attempt: Attempt, build: Build) -> Iterator[tuple[Loaded, str]]:
    """For a library that was not found: a file whose search path will reach it, and the folder."""
    if build.root is None or build.in_place:
        return
    target, root = session.target, os.path.abspath(build.root)
    for failure in attempt.load.failures:
        if not isinstance(failure, NotFound) or failure.consumer is None:
            continue
        owners = {loaded.path: loaded for loaded in failure.consumer.lineage()}
        lists = search_lists(failure.consumer, attempt.load.after, target.system)
        for route, folders in lists:
            owner = owners.get(route.owner or "")
            steps = [os.path.relpath(f, root) for f in folders if owner and f.startswith(root)]
            for site in target.import_path.folders:
                for folder in (os.path.normpath(f"{site}/{step}") for step in steps):
                    if owner and target.library(f"{folder}/{failure.name}"):
                        yield owner, folder


def _result(session: Session, path: str, attempt: Attempt, doubts: Doubts, build: Build) -> Result:
    result = result_of(session, path, attempt)
    if any(f.cause == "libc-mismatch" and f._subject == path for f in result.findings):
        return _cross_compiled(path)
    shipped = _shipped(session, path, build) if result.findings else set()
    result = with_doubts(result, doubts, shipped)
    if result.verdict != "unknown" or not build.link_folders or attempt.load.root is None:
        return result
    # A library that is absent might have any symbol, but the linker's copy shows which it has.
    edited = with_search_folder(attempt.load.root.image, ":".join(build.link_folders))
    as_linked = session.simulator.attempt(path, attempt.scenario.editing(edited))
    behind = with_doubts(result_of(session, path, as_linked), doubts, shipped)
    errors = [f for f in behind.findings if f.severity == "error" and not f._libraries]
    if not errors:
        return result
    return replace(behind, findings=(*errors, *result.findings), _conclusion="")


def _shipped(session: Session, path: str, build: Build) -> set[str]:
    """The names of the files in its own package. Nothing that comes later excuses losing those."""
    if build.root is None:
        return set()
    package, inside, _ = os.path.relpath(path, build.root).partition("/")
    tree = session.target.tree
    if not inside or package == "..":
        return set(tree.names(os.path.dirname(path) or "."))
    return {name for _, _, names in tree.walk(f"{build.root}/{package}") for name in names}
