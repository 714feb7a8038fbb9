"""Checks one shared object."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace

from symcheck.checks.core.assumptions import first_attempt
from symcheck.checks.options import Options
from symcheck.context.file_case import Case
from symcheck.context.session import Session
from symcheck.diagnosis.files import diagnose
from symcheck.errors import InputError
from symcheck.frameworks import nvidia
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.host import disk
from symcheck.judging.verdicts import judge
from symcheck.loading.failures import NotFound
from symcheck.loading.objects import ASSUMED
from symcheck.report.types import BuiltFor, Result
from symcheck.search.project import build_systems
from symcheck.simulation.attempt import Attempt
from symcheck.targets.target import Target


def require_readable(session: Session, path: str) -> None:
    target = session.target
    try:
        target.reader.header(target.tree.locate(path))
    except FileNotFoundError:
        is_link = disk.islink(posixpath.join(target.tree.start, path))
        state = "a link to a file that does not exist" if is_link else "no such file"
        raise InputError(f"{path}: {state}") from None
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from None
    except ValueError:
        raise InputError(f"{path!r}: no such file") from None


def check_file(session: Session, path: str, options: Options) -> Result:
    require_readable(session, path)
    return check_attempt(session, path, first_attempt(session, path, options.after), options)


def check_attempt(session: Session, path: str, attempt: Attempt, options: Options) -> Result:
    result = result_of(session, path, attempt)
    return verified(session, attempt, result) if options.verify else result


def verified(session: Session, attempt: Attempt, result: Result) -> Result:
    from symcheck.checks.core.verify import verified_file

    return verified_file(session, attempt, result)


def result_of(session: Session, path: str, attempt: Attempt) -> Result:
    """Diagnose one attempt to load a file, and return its result."""
    return described(session, attempt, judge(diagnose(session, path, attempt)))


def described(session: Session, attempt: Attempt, result: Result) -> Result:
    """Add a file's assumptions, fitting releases, build systems and search trail to its result."""
    path, imports, program = str(result.path), attempt.scenario.imports, attempt.scenario.program
    remark = setting_of(session, imports)
    return replace(
        result,
        assumes=(
            *assumed_of(session.target),
            *(f"import {module}" for module in imports),
            *of_system(one.path for one in attempt.load.scope if one.route == ASSUMED),
        ),
        built_for=_built_for(Case(session, path, attempt)),
        imports=imports,
        remark=f"{remark}, in `import {program.module}`" if program and program.module else remark,
        built_with=_build_systems(session, path) if result.findings else (),
        trail=tuple(_trail(attempt)),
    )


def assumed_of(target: Target) -> tuple[str, ...]:
    return (f"a stand-in for {target.stands_in_for}",) if target.stands_in_for else ()


def of_system(libraries: Iterable[str]) -> tuple[str, ...]:
    names = sorted(set(map(posixpath.basename, libraries)))
    return (f"the system has what is imported from {', '.join(names)}",) if names else ()


def setting_of(session: Session, imports: Iterable[str]) -> str:
    target = session.target
    python = "no Python" if target.system.lacks_python else f"Python {target.interpreter.release}"
    after = " and ".join(_import_text(session, module) for module in imports)
    system = str(target.system) if target.interpreter.is_foreign else ""
    return ", ".join(
        filter(None, (*(assumed_of(target) or (python, system)), after and f"after {after}"))
    )


def _import_text(session: Session, module: str) -> str:
    framework = session.simulator.frameworks.get(module)
    return f"`import {module}` {framework.version if framework else ''}".strip()


def _build_systems(session: Session, path: str) -> tuple[str, ...]:
    return build_systems(session.target, posixpath.dirname(session.target.tree.absolute(path)))


def _trail(attempt: Attempt) -> Iterator[str]:
    """Yield how each library was found, or each place where it was looked for in vain."""
    load = attempt.load
    edges = {edge.name: edge for owner in load.new[::-1] for edge in load.after.edges[owner][::-1]}
    for name, edge in reversed(edges.items()):
        if edge.provider:
            yield f"{name} => {edge.provider.path} ({edge.route})"
    for failure in attempt.own_failures.values():
        if isinstance(failure, NotFound):
            yield f"{failure.name} => not found"
            for route, place, remark, *_ in failure.trail:
                yield f"  {route}: {place}" + (f" ({remark})" if remark else "")


def _built_for(case: Case) -> tuple[BuiltFor, ...]:
    """Return the framework releases that have all that the file imports."""
    root = case.root
    if root is None or not case.is_readable:
        return ()
    image = root.image
    uses_one = any(kind.claims(image) for kind in FRAMEWORKS) or any(
        map(nvidia.family, image.needed)
    )
    if not uses_one or case.is_part_of_framework(root):
        return ()
    fits = case.releases_for(root)
    return tuple(BuiltFor(package, releases) for package, releases in sorted(fits.items()))
