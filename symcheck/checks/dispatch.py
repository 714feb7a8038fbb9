"""Any mix of files, folders, wheels, scripts and packages becomes one report."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from symcheck.checks.options import Options
from symcheck.checks.subjects import IMAGE_ADVICE, is_launcher, is_list_of_pins, require_library
from symcheck.errors import InputError
from symcheck.formats.names import MODULE_ENDINGS
from symcheck.host import disk
from symcheck.host.paths import ours
from symcheck.judging.ignoring import without_causes
from symcheck.judging.severities import capped
from symcheck.judging.verdicts import inconclusive
from symcheck.report.report import Report
from symcheck.report.types import Result
from symcheck.wording import count

if TYPE_CHECKING:
    from symcheck.context.session import Session
    from symcheck.host.cache import PartialCache
    from symcheck.report.inventory import Inventory

Work = Callable[["Session", Options, list[str]], Report]  # it adds to the list of input errors
_SKIPPED = "sdists, attestations or conda packages"


def check_subjects(subjects: Sequence[str], options: Options) -> Report:
    """Check each subject. One that cannot be checked is listed under the report's input errors."""
    if not subjects:
        raise InputError("nothing to check: no target was given")
    subjects = list(map(ours, subjects))

    def check_each(session: Session, options: Options, errors: list[str]) -> Report:
        from symcheck.checks.sessions import as_target_sees

        named = [
            as_target_sees(session.target, subject, options) for subject in dict.fromkeys(subjects)
        ]
        # A shared object or a script is spared the imports that finding wheels takes.
        if options.since is None and all(_is_plain_file(session, subject) for subject in named):
            return _report_of(session, _check_each(session, named, options, errors))
        return _check_with_wheels(session, named, options, errors)

    return _report(check_each, options, "check", subjects)


def check_packages(names: Sequence[str], options: Options) -> Report:
    """Check the named installed packages, or all of them if there are no names."""
    from symcheck.checks.installed.environment import check_installed

    def check_all(session: Session, options: Options, errors: list[str]) -> Report:
        return _report_of(session, check_installed(session, names, options, errors))

    return _report(check_all, options, "env", names)


def check_gpus(names: Sequence[str], options: Options) -> Report:
    """Check whether the named frameworks, or all that are installed, will use the GPU."""
    from symcheck.checks.gpu.frameworks import check_frameworks

    def check_all(session: Session, options: Options, errors: list[str]) -> Report:
        return _report_of(session, check_frameworks(session, names, options.after or (), errors))

    return _report(check_all, options, "gpu", names)


def _report(work: Work, options: Options, command: str, names: Sequence[str]) -> Report:
    """Return the work's report, from the cache if it is there."""

    def make(cache: PartialCache | None) -> Report:
        from symcheck.checks.sessions import open_session

        with open_session(options, names if command == "check" else (), cache) as session:
            return _filtered_and_planned_report(work, session, options)

    if not options.uses_cache or options.fetch:
        return make(None)
    from symcheck.checks.caching import cached_report

    return cached_report(make, command, names, options)


def _filtered_and_planned_report(work: Work, session: Session, options: Options) -> Report:
    errors: list[str] = []
    with ExitStack() as stack:
        if options.wheels:
            from symcheck.checks.wheels.wheel import supplied_with

            session = stack.enter_context(supplied_with(session, options))
        report = without_causes(work(session, options, errors), options.ignore)
        report = replace(report, input_errors=tuple(dict.fromkeys(errors)))
        if doubt := session.target.doubt:
            results = (inconclusive(capped(one, "warning"), doubt) for one in report.results)
            report = replace(report, results=tuple(results))
        if not any(finding.fix for finding in report.findings):
            return report
        from symcheck.checks.proving.plan import with_proven_plan

        def check_again(other: Session) -> Sequence[Result]:
            # Nothing that was fetched is ever run.
            again = work(other, options._replace(verify=False, progress=None), [])
            return without_causes(again, options.ignore).results

        return with_proven_plan(session.target, report, check_again, options.fetch)


def _report_of(session: Session, results: Iterable[Result]) -> Report:
    return Report(session.target.summary(), tuple(results))


def _check_with_wheels(
    session: Session, subjects: Sequence[str], options: Options, errors: list[str]
) -> Report:
    """Check subjects among which there may be wheels, which are compared as one release."""
    from symcheck.checks.wheels.uploads import uploads_in

    tree = session.target.tree
    uploads = {subject: uploads_in(tree, subject) for subject in subjects}
    wheels = list(dict.fromkeys(path for found in uploads.values() for path in found.wheels))
    skipped = {path for found in uploads.values() for path in found.companions}
    if options.since is not None and not wheels:
        raise InputError("--since compares wheels, and there is none among the targets")
    of_wheels: dict[str, list[Result]] = {}
    inventories: tuple[Inventory, ...] = ()
    if wheels:
        from symcheck.checks.wheels.sets import check_wheels

        of_wheels, inventories = check_wheels(session, wheels, options, errors)
    results: list[Result] = []
    for subject, found in uploads.items():
        if tree.is_dir(subject) or not any(found):
            earlier = len(results), len(errors)
            results += _check_each(session, [subject], options, errors)
            if tree.is_dir(subject) and not any(found) and earlier == (len(results), len(errors)):
                errors.append(f"{subject}: no shared objects or wheels in it")
        results += (result for path in found.wheels for result in of_wheels.pop(path, ()))
    if skipped and not results and not errors:
        advice = f"; {IMAGE_ADVICE}" if any(".tar." in subject for subject in subjects) else ""
        errors.append(
            f"{', '.join(subjects)}: no shared objects or wheels, only {_SKIPPED}{advice}"
        )
    # In a folder without wheels, such a file is only somebody's data.
    is_reported = skipped and (wheels or not skipped.isdisjoint(subjects))
    caveats = (f"skipped {count(len(skipped), 'file')}: {_SKIPPED}",) if is_reported else ()
    return replace(_report_of(session, results), inventories=inventories, caveats=caveats)


def _check_each(
    session: Session, subjects: Sequence[str], options: Options, errors: list[str]
) -> list[Result]:
    results = []
    for subject in subjects:
        try:
            results += _check_subject(session, subject, options, errors)
        except InputError as error:
            errors.append(str(error))
    if session.target.stands_in_for:
        from symcheck.checks.wheels.promises import as_far_as_known

        return [as_far_as_known(session.target, result) for result in results]
    return results


def _check_subject(
    session: Session, subject: str, options: Options, errors: list[str]
) -> list[Result]:
    """Run the check for the subject's kind. Each is imported late: a cached report needs none."""
    tree = session.target.tree
    if tree.is_dir(subject):
        from symcheck.checks.installed.folder import check_directory

        return check_directory(session, subject, options, errors)
    exists = disk.lexists(posixpath.join(tree.start, subject))
    is_name = not exists and not subject.endswith(MODULE_ENDINGS)
    if (
        subject.lower().endswith((".py", ".ipynb"))
        and not (is_name and _is_importable(session, subject))
    ) or _has_python_shebang(session, subject):
        from symcheck.checks.programs.script import check_script

        return [check_script(session, subject, options)]
    if is_name and _is_importable(session, subject):
        from symcheck.checks.installed.environment import check_package

        return check_package(session, subject, options, errors)
    return _check_other_file(session, subject, options, errors)


def _check_other_file(
    session: Session, path: str, options: Options, errors: list[str]
) -> list[Result]:
    from symcheck.checks.core.file import check_file, require_readable

    require_readable(session, path)
    if path.endswith(".zip"):
        from symcheck.checks.deployments.folders import check_zip

        return check_zip(session, path, options, errors)
    if is_list_of_pins(session.target.tree, path):
        if not options.fetch:
            raise InputError(f"{path}: a list of packages is checked only with `--fetch`")
        from symcheck.checks.deployments.pins import check_pins

        return check_pins(session, path, options, errors)
    if is_launcher(session.target.tree, path):
        return _check_subject(session, posixpath.dirname(path) or ".", options, errors)
    require_library(session.target, path)
    return [check_file(session, path, options)]


def _is_plain_file(session: Session, path: str) -> bool:
    return path.endswith((*MODULE_ENDINGS, ".py")) and not session.target.tree.is_dir(path)


def _is_importable(session: Session, name: str) -> bool:
    target = session.target
    if target.module_finder((target.tree.cwd, *target.import_path.folders)).find(name):
        return True
    *packages, module = name.split(".")  # or it was, and its file is gone
    folders = (posixpath.join(folder, *packages) for folder in target.import_path.site_packages)
    return bool(target.lost_module(module, folders))


def _has_python_shebang(session: Session, path: str) -> bool:
    first = session.target.tree.read_bytes(path, 200).partition(b"\n")[0]
    return first.startswith(b"#!") and b"python" in first
