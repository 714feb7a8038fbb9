"""Any mix of files, folders, wheels, scripts and packages becomes one report."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from symcheck.checks.excuses.ignored import Ignore, without_ignored
from symcheck.checks.file import check_file
from symcheck.checks.options import Options
from symcheck.checks.sessions import as_target_sees, open_session
from symcheck.diagnosis.engine import with_plan
from symcheck.errors import InputError
from symcheck.evidence.session import Session
from symcheck.report.details import DetailedResult
from symcheck.report.report import DetailedReport


def check_subjects(subjects: Sequence[str], options: Options) -> DetailedReport:
    """A subject that cannot be checked is listed in the report, and the others still are."""
    if not subjects:
        raise InputError("nothing to check: no target was given")

    def check_each(session: Session, errors: list[str]) -> Iterator[DetailedResult]:
        for subject in dict.fromkeys(subjects):
            try:
                yield from _check_subject(
                    session, as_target_sees(subject, options), options, errors
                )
            except InputError as error:
                errors.append(str(error))

    return _report(check_each, options, subjects)


def check_packages(names: Sequence[str], options: Options) -> DetailedReport:
    """With no names, everything that is installed."""
    from symcheck.checks.environment import check_installed

    return _report(
        lambda session, errors: check_installed(session, names, options, errors), options
    )


def _report(
    work: Callable[[Session, list[str]], Iterable[DetailedResult]],
    options: Options,
    subjects: Sequence[str] = (),
) -> DetailedReport:
    errors: list[str] = []
    with ExitStack() as stack:
        session = stack.enter_context(open_session(options, subjects))
        if options.wheels:
            from symcheck.checks.wheel import supplied_with

            session = stack.enter_context(supplied_with(session, options))
        results = tuple(work(session, errors))
        report = DetailedReport(session.target.summary(), results, tuple(dict.fromkeys(errors)))
        report = without_ignored(report, [*map(Ignore, options.ignore)])
        return replace(report, results=with_plan(session.target, report.results))


def _check_subject(
    session: Session, subject: str, options: Options, errors: list[str]
) -> list[DetailedResult]:
    """Each kind's code is imported only for that kind: one small file has to be quick."""
    tree = session.target.tree
    if tree.is_dir(subject):
        from symcheck.checks.folder import check_directory

        return check_directory(session, subject, options, errors)
    if subject.endswith(".whl"):
        from symcheck.checks.wheel import check_wheel

        return check_wheel(session, subject, options, errors)
    exists = os.path.lexists(os.path.join(tree.start, subject))
    is_name = not exists and not subject.endswith(".so")
    if (
        subject.endswith((".py", ".ipynb")) and not (is_name and _is_importable(session, subject))
    ) or _has_python_shebang(session, subject):
        from symcheck.checks.script import check_script

        return [check_script(session, subject, options)]
    if is_name and _is_importable(session, subject):
        from symcheck.checks.environment import check_package

        return check_package(session, subject, options, errors)
    return [check_file(session, subject, options)]


def _is_importable(session: Session, name: str) -> bool:
    target = session.target
    if target.module_finder((target.tree.cwd, *target.import_path.folders)).find(name):
        return True
    *packages, module = name.split(".")  # or it was, and its file is gone
    folders = (os.path.join(folder, *packages) for folder in target.import_path.site_packages)
    return bool(target.lost_module(module, folders))


def _has_python_shebang(session: Session, path: str) -> bool:
    first = session.target.tree.read_bytes(path, 200).partition(b"\n")[0]
    return first.startswith(b"#!") and b"python" in first
