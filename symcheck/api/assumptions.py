"""What is taken to be imported before a file, when the user has not said."""

import os
from collections.abc import Iterable

from symcheck.binary import Binary, DamagedError
from symcheck.causes.case import Context, names_of
from symcheck.environment import Environment
from symcheck.fixes.simulation import Attempt, Scenario
from symcheck.frameworks import FRAMEWORKS
from symcheck.report import InputError


def first_attempt(context: Context, path: str, after: tuple[str, ...] | None) -> Attempt:
    simulator = context.simulator
    if after is not None:
        for module in after:
            if not simulator.can_import(module):
                python = context.environment.interpreter.path
                raise InputError(
                    f"`{module}` is not installed for {python}, so it cannot come first"
                )
        return simulator.attempt(path, Scenario(after))
    imports = _frameworks_of(context, [context.environment.library(path)])
    attempt = simulator.attempt(path, Scenario(imports))
    if not attempt.failures:
        return attempt
    # The framework may be a dependency's, and the file's own package may prepare the ground.
    wider = _frameworks_of(context, [loaded.binary for loaded in attempt.load.new])
    if not set(wider) <= set(imports):
        imports = tuple(dict.fromkeys((*imports, *wider)))
        attempt = simulator.attempt(path, Scenario(imports))
    folder, package = enclosing_package(context.environment, path)
    if (
        attempt.failures
        and package
        and package not in imports
        and not _is_hopeless(context, attempt)
    ):
        simulator.add_import_folder(folder)
        within = simulator.attempt(path, Scenario((*imports, package)))
        if within.failures.keys() < attempt.failures.keys():
            return within
    return attempt


def enclosing_package(environment: Environment, path: str) -> tuple[str, str]:
    """The folder that the file's package is imported from, and the package's dotted name."""
    folder = os.path.dirname(os.path.abspath(path))
    roots = [
        root for root in environment.import_path.folders if f"{folder}/".startswith(f"{root}/")
    ]
    root = max(roots, key=len, default=folder)
    while not roots and root != "/" and environment.tree.is_file(f"{root}/__init__.py"):
        root = os.path.dirname(root)
    return root, folder[len(root) :].strip("/").replace("/", ".")


def _is_hopeless(context: Context, attempt: Attempt) -> bool:
    """Whether it lacks what only the framework could supply, so that no other import would help."""
    names = names_of(attempt.failures.values())
    return any(
        framework.has_symbol(name)
        and not any(b.symbols.defines(name) for b in framework.binaries.values())
        for module, framework in context.simulator.frameworks.items()
        if module in attempt.scenario.imports and not framework.shares_namespace
        for name in names[:20]
    )


def _frameworks_of(context: Context, binaries: Iterable[Binary | None]) -> tuple[str, ...]:
    claimed = set()
    for binary in filter(None, binaries):
        try:
            claimed |= {kind.module for kind in FRAMEWORKS if kind.claims(binary)}
        except DamagedError:  # the load will say so
            continue
    return (
        tuple(name for name in context.simulator.frameworks if name in claimed) if claimed else ()
    )
