"""Says that a wheel's dependency is not here to check with, and how to supply it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from symcheck.causes.library_not_found import CAUSE
from symcheck.evidence.wheel_case import LIBPYTHON, WheelCase, evidently_supplies, framework_of
from symcheck.frameworks import FRAMEWORKS
from symcheck.remedies.install import Installer, shell_path
from symcheck.report import Finding, Fix
from symcheck.symbols import readable
from symcheck.wording import listing


def unchecked(
    case: WheelCase, libraries: Sequence[str], symbols: Sequence[str] = ()
) -> Iterator[Finding]:
    """`libraries` are those that were not found; none if only symbols are missing."""
    expected = [name for name in libraries if case.is_expected(name)]
    others = [name for name in libraries if name not in expected and not LIBPYTHON.match(name)]
    if expected:
        fix = Fix("check it on a machine that has what its users are expected to have")
        yield _warning(f"not checked, for want of {listing(expected)}", expected, [], fix)
    if others or not libraries:
        wanted = _suppliers(case, others)
        folder = "dependencies"
        python = ["--only-binary=:all:", f"--python-version={case.target.interpreter.series}"]
        python *= case.target.system.lacks_python
        download = shlex.join(["python", "-m", "pip", "download", *python, "-d", folder, *wanted])
        options = f"$(printf ' --with=%s' {folder}/*.whl)"
        supply = Fix(
            "pass each wheel with `--with`",
            commands=(download, f"symcheck {shell_path(case.wheel.path)} {options}"),
        )
        install = Fix(
            "install what it requires, and check again",
            commands=(Installer.of(case.target).install(*wanted),),
            alternatives=(supply,),
        )
        note = f"it needs {listing(others)}"
        if not others:
            note = f"an import may supply {listing(map(readable, symbols)) or 'its symbols'}"
        message = f"not checked, for want of {listing(wanted)}"
        is_usable = not case.target.system.lacks_python
        yield _warning(message, others, [note], install if is_usable else supply)


def _suppliers(case: WheelCase, libraries: Sequence[str]) -> list[str]:
    """The requirements that evidently bring those libraries, or else all that are absent."""
    absent = case.dependencies.absent
    evident = [
        requirement
        for requirement in (*absent, *case.dependencies.absent_optional)
        if any(evidently_supplies(requirement, name) for name in libraries)
        or (not libraries and framework_of(requirement))
    ]
    unstated = [
        kind.module
        for kind in FRAMEWORKS
        if kind.module not in case.session.simulator.frameworks and not case.requirements_on(kind)
        if case.framework_users[kind]
    ]
    named = [f"{found.name}{found.specifier}" for found in evident or absent]
    return list(dict.fromkeys(named if evident else unstated or named))


def _warning(message: str, libraries: Sequence[str], notes: list[str], fix: Fix) -> Finding:
    finding = CAUSE.finding(message, "proven", severity="warning", notes=notes, fix=fix)
    return replace(finding, _libraries=tuple(libraries) or (message,))
