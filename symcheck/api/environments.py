"""Checks what is installed: everything, some distributions, or a package by its import name."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from symcheck.api.batch import Batch
from symcheck.api.merging import merged
from symcheck.api.options import Options
from symcheck.api.plugins import with_plugins_excused
from symcheck.api.roots import libraries_under, shared_objects
from symcheck.causes.case import Context
from symcheck.environment import Distribution, Environment
from symcheck.environment.distributions import CondaPackage, is_library_name
from symcheck.report import Finding, InputError, Result
from symcheck.report.wording import did_you_mean


def check_installed(
    context: Context, names: Sequence[str], options: Options, errors: list[str]
) -> list[Result]:
    """Each name is a distribution's or a package's. With none, everything is checked."""
    environment = context.environment
    paths = [] if names else list(_everything(environment))
    for name in names:
        try:
            paths += _named(environment, name)
        except InputError as error:
            errors.append(str(error))
    return _check(context, paths, options, errors)


def check_package(context: Context, name: str, options: Options, errors: list[str]) -> list[Result]:
    results = _check(context, _of_package(context.environment, name), options, errors)
    return results or [Result(name, "loads", _context="it has no compiled files")]


def _check(
    context: Context, paths: Iterable[str], options: Options, errors: list[str]
) -> list[Result]:
    environment = context.environment
    owners = {path: environment.installed.owners(path) for path in dict.fromkeys(paths)}
    labels = {path: str(found[0]) if found else None for path, found in owners.items()}
    files = shared_objects(environment, labels, errors)
    # What a distribution puts elsewhere under the prefix is for its dependents to open.
    scripts = tuple(f"{environment.prefix}/{name}/" for name in ("lib", "lib64", "bin", "share"))
    importable = tuple(f"{folder}/" for folder in environment.import_path.folders)
    outcomes = Batch(context, options, errors).run(
        files, lambda file: file.path.startswith(scripts) and not file.path.startswith(importable)
    )
    results = with_plugins_excused(context, outcomes)
    results.sort(key=lambda found: (not found.distribution, found.distribution or "", found.path))
    return _with_conflicts(environment, merged(environment.tree, results), owners)


def _everything(environment: Environment) -> Iterator[str]:
    for distribution in environment.installed.all:
        if not isinstance(distribution, CondaPackage):  # its modules are in site-packages
            yield from distribution.libraries
    paths, interpreter = environment.import_path, environment.interpreter
    for folder in (*paths.site_packages, *paths.editable.values()):
        yield from libraries_under(environment, folder)
    # Editable installs and PYTHONPATH. Such a folder may hold anything besides its packages.
    standard = (interpreter.standard_library, f"{interpreter.standard_library}/lib-dynload")
    for folder in paths.folders:
        if folder not in (*paths.site_packages, *standard):
            yield from _importable_from(environment, folder)


def _importable_from(environment: Environment, folder: str) -> Iterator[str]:
    for name in environment.tree.names(folder):
        if environment.tree.is_file(f"{folder}/{name}/__init__.py"):
            yield from libraries_under(environment, f"{folder}/{name}")
        elif name.endswith(environment.interpreter.suffixes):
            yield f"{folder}/{name}"


def _named(environment: Environment, name: str) -> list[str]:
    distribution = environment.installed.get(name)
    if distribution and distribution.libraries:
        return list(distribution.libraries)
    # An editable install lists none of its files.
    module = name.replace("-", "_")
    if environment.find_module(module):
        return _of_package(environment, module)
    if distribution:
        return []
    hint = did_you_mean(name, (found.name for found in environment.installed.all))
    raise InputError(f"`{name}` is not installed for {environment.interpreter.path}{hint}")


def _of_package(environment: Environment, name: str) -> list[str]:
    path = environment.find_module(name) or ""
    if not environment.tree.is_dir(path):
        return [path] if is_library_name(os.path.basename(path)) else []
    # A namespace package may have a part in each folder.
    folders = (
        (path,)
        if environment.tree.glob(path, "__init__.*")
        else (
            environment.module_finder([folder]).find(name)
            for folder in environment.import_path.folders
        )
    )
    tops = filter(
        None, (path, *folders, *environment.tree.glob(os.path.dirname(path), f"{name}.libs"))
    )
    return [found for top in dict.fromkeys(tops) for found in libraries_under(environment, top)]


def _with_conflicts(
    environment: Environment, results: list[Result], owners: dict[str, Sequence[Distribution]]
) -> list[Result]:
    """One warning for each set of owners, unless a failure has been laid at their door already."""
    blamed = (f for result in results for f in result.findings if f.cause == "package-conflict")
    seen = {tuple(environment.installed.owners(finding._subject or "")) for finding in blamed}

    def conflicts(path: str) -> tuple[Finding, ...]:
        rivals = tuple(owners[path])
        if len({owner.name for owner in rivals}) < 2 or rivals in seen:
            return ()
        from symcheck.causes.package_conflict import conflict

        seen.add(rivals)
        return (conflict(environment, path, rivals, "warning"),)

    return [
        replace(result, findings=(*result.findings, *conflicts(result.path or "")))
        for result in results
    ]
