"""`check`: any mix of targets becomes one report."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

from symcheck.checks.file import check_file
from symcheck.checks.ignoring import Ignore, without_ignored
from symcheck.checks.options import Options, Path, imports_from, optional_path, strings
from symcheck.checks.sessions import as_target_sees, open_session
from symcheck.errors import InputError
from symcheck.evidence.case import Session
from symcheck.report import Report, Result


def check(
    targets: Path | Iterable[Path],
    python: Path | None = None,
    after: str | Iterable[str] | None = None,
    *,
    sysroot: Path | None = None,
    gpu: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    verify: bool = False,
    with_wheels: Path | Iterable[Path] | None = None,
    exclude: str | Iterable[str] | None = None,
    jobs: int | None = None,
) -> Report:
    """Check shared objects, directories, wheels or installed packages, without running them.

    `python` is an interpreter or an environment's folder; by default, the running one. `after`
    names what is imported first: by default the file's evident framework, and `[]` for nothing.
    `with_wheels` count as installed, and `exclude` names libraries that a wheel may leave out.
    Raises InputError if a target cannot be checked.
    """
    options = Options(
        python=optional_path(python),
        after=imports_from(after),
        sysroot=optional_path(sysroot),
        gpus=None if gpu is None else strings(gpu),
        verify=verify,
        ignore=strings(ignore),
        wheels=strings(with_wheels),
        exclude=strings(exclude),
        jobs=jobs,
    )
    return _complete(check_targets(strings(targets), options))


def check_environment(
    python: Path | None = None,
    packages: str | Iterable[str] | None = None,
    *,
    sysroot: Path | None = None,
    gpu: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    verify: bool = False,
    with_wheels: Path | Iterable[Path] | None = None,
    jobs: int | None = None,
) -> Report:
    """Check all that is installed for an interpreter, or only some `packages`, as `check` would."""
    options = Options(
        python=optional_path(python),
        sysroot=optional_path(sysroot),
        gpus=None if gpu is None else strings(gpu),
        verify=verify,
        ignore=strings(ignore),
        wheels=strings(with_wheels),
        jobs=jobs,
    )
    return _complete(check_packages(strings(packages), options))


def check_targets(targets: Sequence[str], options: Options) -> Report:
    """A target that cannot be checked is listed in the report, and the others still are."""
    if not targets:
        raise InputError("nothing to check: no target was given")

    def check_each(session: Session, errors: list[str]) -> Iterator[Result]:
        for subject in dict.fromkeys(targets):
            try:
                yield from _check_target(session, as_target_sees(subject, options), options, errors)
            except InputError as error:
                errors.append(str(error))

    return _report(check_each, options, targets)


def check_packages(names: Sequence[str], options: Options) -> Report:
    """With no names, everything that is installed."""
    from symcheck.checks.environment import check_installed

    return _report(
        lambda session, errors: check_installed(session, names, options, errors), options
    )


def _report(
    work: Callable[[Session, list[str]], Iterable[Result]],
    options: Options,
    targets: Sequence[str] = (),
) -> Report:
    errors: list[str] = []
    with ExitStack() as stack:
        session = stack.enter_context(open_session(options, targets))
        if options.wheels:
            from symcheck.checks.wheel import supplied_with

            session = stack.enter_context(supplied_with(session, options))
        results = tuple(work(session, errors))
    report = Report(session.target.summary(), results, tuple(dict.fromkeys(errors)))
    return without_ignored(report, [*map(Ignore, options.ignore)])


def _complete(report: Report) -> Report:
    if report.input_errors:
        raise InputError("\n".join(report.input_errors))
    return report


def _check_target(
    session: Session, subject: str, options: Options, errors: list[str]
) -> list[Result]:
    """Each kind's code is imported only for that kind: one small file has to be quick."""
    tree = session.target.tree
    if tree.is_dir(subject):
        from symcheck.checks.folder import check_directory

        return check_directory(session, subject, options, errors)
    if subject.endswith(".whl"):
        from symcheck.checks.wheel import check_wheel

        return check_wheel(session, subject, options, errors)
    is_name = not os.path.lexists(subject) and not subject.endswith(".so")
    if is_name and session.target.find_module(subject):
        from symcheck.checks.environment import check_package

        return check_package(session, subject, options, errors)
    return [check_file(session, subject, options)]
