"""Says that a wheel's dependency is not here to check with, and how to supply it."""

from collections.abc import Iterator, Sequence

from symcheck.causes.cause import Basis, Explanation
from symcheck.causes.library_not_found import CAUSE
from symcheck.context.wheel_case import WheelCase, evidently_supplies, framework_required
from symcheck.diagnosis.engine import finding_of
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.remedies.install import Installer
from symcheck.remedies.remedy import remedy, with_hints
from symcheck.report.types import Finding, Fix, Severity
from symcheck.symbols import readable
from symcheck.targets.wheels import suits_machine
from symcheck.wording import listing, shell_path


def unchecked(
    case: WheelCase, libraries: Sequence[str], symbols: Sequence[str] = ()
) -> list[Finding]:
    """Return findings that name the absent dependencies behind these libraries or symbols."""
    # What is for another machine cannot simply be installed here, so nobody is at fault.
    severity: Severity = "warning" if suits_machine(case.given, case.tags) else "note"
    warnings = _warnings(case, libraries, symbols)
    return [finding_of(CAUSE, one._replace(severity=severity)) for one in warnings]


def _warnings(
    case: WheelCase, libraries: Sequence[str], symbols: Sequence[str]
) -> Iterator[Explanation]:
    expected = [name for name in libraries if case.is_expected(name)]
    is_python = case.platform.libraries.is_python
    others = [name for name in libraries if name not in expected and not is_python(name)]
    if others and not _requirements_for(case, others):  # its tag promises nothing
        expected, others = [*expected, *others], []
    if expected:
        fix = Fix("check it on a machine that has what its users are expected to have")
        yield _warning(
            f"not checked, because this machine lacks {listing(expected)}", expected, [], fix
        )
    if others or not libraries:
        wanted = _requirements_for(case, others)
        folder = "dependencies"
        python = ["--only-binary=:all:", f"--python-version={case.target.interpreter.series}"]
        python += [f"--platform={tag.tag}" for tag in case.tags.machines if tag.libc]
        python = python if case.target.system.lacks_python else []
        pip = Installer(installed=case.target.installed)
        download = pip.install(*wanted, options=[*python, "-d", folder], verb="download").command
        options = f"$(printf ' --with=%s' {folder}/*.whl)"
        supply = Fix(
            with_hints("pass each wheel with `--with`", [download]),
            commands=(download, f"symcheck {shell_path(case.wheel.path)} {options}"),
        )
        summary, installer = "install what it requires, and check again", Installer.of(case.target)
        install = remedy(case.platform, summary, installer.install(*wanted), alternatives=[supply])
        note = f"it needs {listing(others)}"
        if not others:
            note = f"an import may supply {listing(map(readable, symbols)) or 'its symbols'}"
        verb = "is" if len(wanted) == 1 else "are"
        message = f"not checked, because {listing(wanted)} {verb} not installed"
        is_usable = not case.target.system.lacks_python
        yield _warning(message, others, [note], install if is_usable else supply)


def _requirements_for(case: WheelCase, libraries: Sequence[str]) -> list[str]:
    """The requirements that evidently bring those libraries, or else all that are absent."""
    absent = case.dependencies.absent
    evident = [
        requirement
        for requirement in (*absent, *case.dependencies.absent_optional)
        if any(evidently_supplies(requirement, name) for name in libraries)
        or (not libraries and framework_required(requirement))
    ]
    unstated = [
        kind.module
        for kind in FRAMEWORKS
        if kind.module not in case.session.simulator.frameworks and not case.requirements_on(kind)
        if case.framework_users[kind]
    ]
    named = [f"{found.name}{found.specifier}" for found in evident or absent]
    return list(dict.fromkeys(named if evident else unstated or named))


def _warning(message: str, libraries: Sequence[str], notes: list[str], fix: Fix) -> Explanation:
    about = libraries or [message]  # what tells it apart from another member's warning
    return Explanation(message, Basis.SEEN, "warning", notes=notes, fix=fix, libraries=about)
