"""Checks one shared object."""

import os
from collections.abc import Iterator
from dataclasses import replace

from symcheck.api.assumptions import first_attempt
from symcheck.api.options import Options
from symcheck.causes.case import Case, Context
from symcheck.causes.diagnosis import diagnose
from symcheck.fixes.simulation import Attempt
from symcheck.frameworks import FRAMEWORKS, nvidia
from symcheck.loader import NotFound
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
    return check_attempt(context, path, first_attempt(context, path, options.after), options)


def check_attempt(context: Context, path: str, attempt: Attempt, options: Options) -> Result:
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
        _context=_platform(context) + f", after {after}" * bool(after),
        _conclusion=diagnosis.conclusion,
        _built_with=_build_systems(context, path) if diagnosis.findings else (),
        _trail=tuple(_trail(attempt)),
    )


def _platform(context: Context) -> str:
    environment = context.environment
    python = (
        "no Python"
        if environment.system.lacks_python
        else f"Python {environment.interpreter.release}"
    )
    return f"{python}, {environment.system}" if environment.interpreter.is_foreign else python


def _import_text(context: Context, module: str) -> str:
    framework = context.simulator.frameworks.get(module)
    return f"`import {module}` {framework.version if framework else ''}".strip()


def _build_systems(context: Context, path: str) -> tuple[str, ...]:
    from symcheck.causes.evidence.project import build_systems

    return build_systems(context.environment, os.path.dirname(os.path.abspath(path)))


def _trail(attempt: Attempt) -> Iterator[str]:
    """How each library was found, or every place where it was not."""
    load = attempt.load
    edges = {edge.name: edge for owner in load.new[::-1] for edge in load.after.edges[owner][::-1]}
    for name, edge in reversed(edges.items()):
        if edge.target:
            yield f"{name} => {edge.target.path} ({edge.route})"
    for failure in attempt.failures.values():
        if isinstance(failure, NotFound):
            yield f"{failure.name} => not found"
            for route, place, remark in failure.trail:
                yield f"  {route}: {place}" + f" ({remark})" * bool(remark)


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
