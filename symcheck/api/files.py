"""Checks one shared object."""

import os
from dataclasses import replace

from symcheck.api.assumptions import first_attempt
from symcheck.api.options import Options
from symcheck.causes.case import Case, Context
from symcheck.causes.diagnosis import diagnose
from symcheck.fixes.simulation import Attempt
from symcheck.frameworks import FRAMEWORKS, nvidia
from symcheck.report import BuiltFor, InputError, Result


def require_readable(context: Context, path: str) -> None:
    environment = context.environment
    try:
        environment.reader.header(environment.tree.locate(path))
    except FileNotFoundError:
        state = "a link to a file that does not exist" if os.path.islink(path) else "no such file"
        raise InputError(f"{path}: {state}") from None
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from None
    except ValueError:
        raise InputError(f"{path!r}: no such file") from None


def check_file(context: Context, path: str, options: Options) -> Result:
    require_readable(context, path)
    attempt = first_attempt(context, path, options.after)
    result = result_of(context, path, attempt)
    if options.verify:
        from symcheck.api.verify import verify

        result = replace(result, verified=verify(context, path, attempt, result))
    return result


def result_of(context: Context, path: str, attempt: Attempt) -> Result:
    diagnosis = diagnose(context, path, attempt)
    imports = attempt.scenario.imports
    after = " and ".join(_import_text(context, module) for module in imports)
    return Result(
        path,
        diagnosis.verdict,
        diagnosis.error,
        tuple(f"import {module}" for module in imports),
        diagnosis.findings,
        _built_for(Case(context, path, attempt)),
        _context=f"Python {context.environment.interpreter.release}"
        + f", after {after}" * bool(after),
        _conclusion=diagnosis.conclusion,
        _trail=_trail(attempt),
    )


def _import_text(context: Context, module: str) -> str:
    framework = context.simulator.frameworks.get(module)
    return f"`import {module}` {framework.version if framework else ''}".strip()


def _trail(attempt: Attempt) -> tuple[str, ...]:
    edges = attempt.load.after.edges
    first = {
        edge.name: edge for owner in reversed(attempt.load.new) for edge in reversed(edges[owner])
    }
    return tuple(
        f"{name} => {edge.target.path} ({edge.route})" if edge.target else f"{name} => not loaded"
        for name, edge in reversed(first.items())
    )


def _built_for(case: Case) -> tuple[BuiltFor, ...]:
    """The releases that have all that the file imports. The catalogue is opened only if need be."""
    root = case.root
    if root is None or not case.is_readable:
        return ()
    binary = root.binary
    uses_one = any(kind.claims(binary) for kind in FRAMEWORKS) or any(
        map(nvidia.family, binary.needed)
    )
    if not uses_one or case.is_part_of_framework(root):
        return ()
    fits = case.releases_for(root)
    return tuple(BuiltFor(package, releases) for package, releases in sorted(fits.items()))
