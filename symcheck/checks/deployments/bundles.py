"""Checks a folder of installed packages, such as `pip install --target` makes for AWS Lambda."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from symcheck.checks.core.batch import Batch
from symcheck.checks.core.roots import libraries_under, shared_objects
from symcheck.checks.options import Options
from symcheck.checks.packages.lost_files import listed_under, lost_files
from symcheck.checks.packages.plugins import with_plugins_optional
from symcheck.checks.packages.requirements import requirement_results
from symcheck.checks.programs.following import ProgramLoad, follow
from symcheck.checks.programs.script import program_result
from symcheck.context.session import Session
from symcheck.judging.merging import merged
from symcheck.judging.severities import capped
from symcheck.judging.verdicts import inconclusive
from symcheck.packages import standard_library
from symcheck.packages.distributions import Distribution, project_in
from symcheck.packages.module_names import is_named_for
from symcheck.programs.history import Event, Fate
from symcheck.programs.steps import FindModule, Program
from symcheck.remedies.plan import planned
from symcheck.report.types import Result, has_failed
from symcheck.targets.target import Target

# AWS Lambda's Python runtime has these (its documentation, "Runtime-included SDK versions").
_OF_RUNTIME = ("boto3", "botocore", "awslambdaric")
_NOT_RUN = r"_|(setup|conftest|noxfile|tests?|test_\w*|docs?|examples?|bin|scripts)$"
_MAX_IMPORTS = 500


def target_with(target: Target, folder: str, sites: Sequence[str], *, alone: bool) -> Target:
    """Return the target with a bundle first on its path. With `alone`, it has no other packages."""
    paths, variables = target.import_path, target.variables
    kept = [f for f in paths.folders if not alone or f in target.interpreter.standard_folders]
    paths = paths._replace(folders=(*sites, *kept), bundles=tuple(sites))
    if alone:
        paths = paths._replace(editable={}, redirects={}, hooks=())
    if target.tree.is_dir(libraries := target.tree.absolute(f"{folder}/lib")):  # as Lambda does
        spelling = target.platform.spelling
        listed = filter(None, (variables.get(spelling.LIBRARY_VARIABLE), libraries))
        variables = {**variables, spelling.LIBRARY_VARIABLE: spelling.SEPARATOR.join(listed)}
    return replace(target, import_path=paths, variables=variables)


def check_bundle(
    session: Session,
    folder: str,
    options: Options,
    errors: list[str],
    unfetched: Collection[str] = (),
    *,
    is_whole: bool = False,
) -> list[Result]:
    """Check a bundle's files, RECORDs, requirements and imports.

    `unfetched` count as installed. Unless it `is_whole`, another layer may supply a package.
    """
    target, sites = session.target, session.target.import_path.bundles
    libraries = libraries_under(target, folder, errors)
    owners = {path: target.installed.owner(path) for path in libraries}
    files = shared_objects(target, {p: str(o) if o else None for p, o in owners.items()}, errors)
    outcomes = Batch(session, options, errors).run(files)
    results = merged(target.tree, with_plugins_optional(session, outcomes))
    own = [one for one in target.installed.all if posixpath.dirname(one.record) in sites]
    assumed = (*_OF_RUNTIME, *unfetched)
    failed = {target.tree.absolute(one.path or "") for one in results if has_failed(one)}
    results += _check_imports(session, folder, own, assumed, failed, options, is_whole=is_whole)
    results += lost_files(session, listed_under(target, sites), results)
    results += requirement_results(target, own, results, assumed)
    return list(planned(target, results))


def _check_imports(
    session: Session,
    folder: str,
    distributions: Sequence[Distribution],
    assumed: Collection[str],
    failed: Collection[str],
    options: Options,
    *,
    is_whole: bool,
) -> Iterator[Result]:
    """Yield the result of importing the bundle's own modules and each distribution's main one.

    The `failed` files have findings of their own.
    """
    target, sites = session.target, session.target.import_path.bundles
    finder = target.module_finder(sites)
    names = {name.partition(".")[0] for site in sites for name in target.tree.names(site)}
    places = {name: finder.place_of(name, sites) for name in sorted(names) if name.isidentifier()}
    tops = tuple(name for name, place in places.items() if place)
    listed = {module for one in distributions for module in one.public_modules}
    unlisted = [n for n in tops if (place := places[n]) and place.file and n not in listed]
    unlisted = [name for name in unlisted if not re.match(_NOT_RUN, name)]
    mains = {main: one for one in distributions for main in _main_modules(one)}
    if not (modules := [*mains, *unlisted]):
        return
    for name in unlisted:
        _require_valid(session, (place := places[name]) and place.file)

    def lacks(dotted: str, path: str) -> bool:
        python = target.interpreter
        if standard_library.is_standard(dotted):
            is_windows = python.is_for_windows
            return standard_library.is_lacking(dotted, python.version, on_windows=is_windows)
        return not (path or "." in dotted or any(is_named_for(name, dotted) for name in assumed))

    def counted(load: ProgramLoad) -> Iterator[ProgramLoad]:
        event = load.event
        name = event.step.name if isinstance(event.step, FindModule) else "."
        owner = mains.get(event.context.importer)
        if "." in name or event.has_traces or standard_library.is_standard(name):
            yield load
        elif owner and _is_needed(target, owner, event, name):
            yield load if is_whole else _in_doubt(load)
        elif event.context.package in unlisted:
            yield _in_doubt(load)

    code = "".join(f"import {module}\n" for module in modules[:_MAX_IMPORTS])
    followed = follow(session, Program(code=code, within=tops, lacks=lacks), options.after)
    followed = followed._replace(loads=[one for load in followed.loads for one in counted(load)])
    files = (
        (one, {one.result.path, *(f.file for f in one.result.findings)}) for one in followed.loads
    )
    new = [one for one, about in files if about.isdisjoint(failed)]
    yield program_result(session, folder, followed, new, options)


def _in_doubt(load: ProgramLoad) -> ProgramLoad:
    result = capped(load.result, "warning")
    if load.event.fate is Fate.FATAL:
        result = inconclusive(result, "another layer may have the package")
    return load._replace(result=result)


def _is_needed(target: Target, owner: Distribution, event: Event, module: str) -> bool:
    """Whether the package that it is named for cannot do without a module."""
    is_main = is_named_for(owner.name, event.context.importer.partition(".")[0])
    # An absent requirement is an extra, or has a finding of its own.
    absent = (one for one in map(project_in, owner.requirements) if not target.installed.get(one))
    is_declared = any(is_named_for(one, module) for one in absent)
    return is_main and event.fate is Fate.FATAL and not is_declared


def _require_valid(session: Session, path: str | None) -> None:
    """Raise InputError for a source with a syntax error, as for a script."""
    if path and path.endswith(".py"):
        session.simulator.runner.sources.script(path)


def _main_modules(distribution: Distribution) -> list[str]:
    """Return its outermost package that is named for it, or else its first."""
    modules = distribution.public_modules
    outermost = [name for name in modules if name.count(".") == modules[0].count(".")]
    named = [one for one in outermost if is_named_for(distribution.name, one.partition(".")[0])]
    return sorted(named, key=len)[-1:] or outermost[:1]
