"""Checks a wheel as it would be once installed, and against its tags and metadata."""

import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from symcheck.causes import abi3_violation, undeclared_dependency
from symcheck.checks.core.batch import Batch
from symcheck.checks.core.file import assumed_of, of_system, verified
from symcheck.checks.core.roots import SharedObject, shared_objects
from symcheck.checks.core.unused import unused_in_wheel
from symcheck.checks.options import Options
from symcheck.checks.wheels.absent_dependencies import result_without_dependencies
from symcheck.checks.wheels.installing import fresh_case
from symcheck.checks.wheels.member_paths import WheelPaths
from symcheck.checks.wheels.promises import without_broken_promises
from symcheck.context.session import Session
from symcheck.context.wheel_case import WheelCase
from symcheck.diagnosis.engine import ask, finding_of, findings_from, ranked
from symcheck.diagnosis.rules.wheels import EVERY_WHEEL
from symcheck.errors import DamagedError, InputError
from symcheck.evidence.wheels.framework_releases import releases_fitting
from symcheck.evidence.wheels.modules import for_other_systems
from symcheck.evidence.wheels.policy import needed_from_outside
from symcheck.formats.kinds import Format
from symcheck.formats.names import is_library_name
from symcheck.formats.reader import Reader
from symcheck.host.scratch import scratch_folder
from symcheck.host.workers import cores
from symcheck.judging.merging import merged, with_findings, worst_of_processors
from symcheck.judging.verdicts import judge, not_examined, with_coverage
from symcheck.packages.wheel import Wheel
from symcheck.packages.wheel_tree import WheelTree
from symcheck.packages.wheelhouse import Wheelhouse, open_wheelhouse
from symcheck.report.examined import Coverage, Examined, LoadError
from symcheck.report.types import Result, Subject, has_error, has_failed
from symcheck.simulation.attempt import Attempt
from symcheck.targets.target import Target
from symcheck.targets.wheels import suits, with_wheels


@contextmanager
def supplied_with(session: Session, options: Options) -> Iterator[Session]:
    """Yield the session with the `--with` wheels taken as installed: of several, one that fits."""
    with open_wheelhouse(options.wheels) as house, ExitStack() as stack:
        ordered = sorted(house.named, key=lambda one: suits(session.target, one.tags))
        chosen = {one.name: one for one in ordered}.values()
        # One that was named on its own is meant, and its check will show why it does not fit.
        meant = (
            one for one in chosen if one.path in options.wheels or suits(session.target, one.tags)
        )
        target = with_wheels(session.target, [house.open(one.path) for one in meant])
        if options.verify:
            stack.enter_context(_laid_out(target))
        yield Session(target)


def check_wheel(
    session: Session, path: str, house: Wheelhouse, options: Options, errors: list[str]
) -> list[Result]:
    """Return the results of a wheel's members, and then its own."""
    # A reader of its own, so that nothing of one wheel stays in memory during the next.
    reader = Reader(always_lief=options.reader == "lief")
    with opened(path, house.content_of(path)) as wheel, closing(reader):
        case = open_case(replace(session.target, reader=reader), wheel, house, options)
        return check_case(case, options, errors)


def open_case(given: Target, wheel: Wheel, house: Wheelhouse, options: Options) -> WheelCase:
    wheel.archive.inflate_all(wheel.binaries.values(), options.jobs or cores())
    return fresh_case(given, wheel, house, options)


def check_case(case: WheelCase, options: Options, errors: list[str]) -> list[Result]:
    """Check an opened wheel on each processor that it is for, and keep the worst results."""
    fat = case.tags.machines if case.tags.format is Format.MACH_O else []
    others = {t.architecture: t for t in fat[::-1] if t.architecture != case.architecture}
    by_path: dict[str | None, list[Result]] = {}
    for tag in (None, *others.values()):
        one = fresh_case(case.given, case.wheel, case.house, options, tag) if tag else case
        for result in _check_on_one_processor(one, options, errors):
            by_path.setdefault(result.path, []).append(result)
    results = map(worst_of_processors, by_path.values())
    return sorted(results, key=lambda result: result.subject.kind == "wheel")


def _check_on_one_processor(case: WheelCase, options: Options, errors: list[str]) -> list[Result]:
    wheel, paths, lost = case.wheel, WheelPaths(case), list[str]()
    members = _check_members(case, options, lost)
    errors += map(paths.in_prose, lost)
    try:
        results = [*members, _check_promises(case, members)]
    except DamagedError as error:
        errors.append(f"{wheel.path}: its promises cannot be checked, because of a member: {error}")
        results = list(members)
    return [replace(paths.shown(found), distribution=str(wheel)) for found in results]


@contextmanager
def opened(path: str, content: str = "") -> Iterator[Wheel]:
    with scratch_folder() as folder:
        yield Wheel(path, folder, content)


@contextmanager
def _laid_out(target: Target) -> Iterator[None]:
    """Unpack the wheels into a scratch folder for the length of the block, for `--verify`."""
    tree, site = target.tree, target.import_path.site_packages[0]
    assert isinstance(tree, WheelTree)
    with scratch_folder() as folder:
        try:
            tree.copy_out(posixpath.commonpath([site, tree.real_path(target.prefix)]), folder)
        except OSError as error:
            raise InputError(f"cannot unpack a wheel for --verify: {error.strerror}") from None
        yield


def _check_members(case: WheelCase, options: Options, errors: list[str]) -> list[Result]:
    target = case.target
    foreign = for_other_systems(case) if case.is_for_known_system else {}
    members = {
        p: name for name, p in case.paths.items() if is_library_name(name) and name not in foreign
    }
    files = shared_objects(target, dict.fromkeys(members), errors)
    if case.can_be_loaded:
        results = _load_members(case, files, options, errors)
    else:
        results = [not_examined(Subject(file.path), "not loaded") for file in files]
    if not case.has_verdict:
        coverage = Coverage(False, "no fault in what could be checked")
        results = [with_coverage(result, coverage) for result in results]
    return merged(
        target.tree, (_with_member_audit(case, members[r.path or ""], r) for r in results)
    )


def _load_members(
    case: WheelCase, files: list[SharedObject], options: Options, errors: list[str]
) -> list[Result]:
    if options.after and case.dependencies.absent:  # what is not here makes the verdict unknown
        options = options._replace(
            after=tuple(filter(case.session.simulator.can_import, options.after))
        )
    verifies = options.verify and not case.target.system.lacks_python
    batch = Batch(
        case.session, options, errors, partial(_result_of_member, case, verifies=verifies)
    )

    def is_opened(file: SharedObject) -> bool:
        """Whether a file that would be passed over has to load all the same."""
        return bool(file.header.missing_bytes) or case.package_imports.fails_to_open(file.path)

    with _laid_out(case.target) if verifies else nullcontext():
        outcomes = batch.run(files, unused_in_wheel(case), is_opened)
    return [outcome.result for outcome in outcomes.values()]


def _result_of_member(case: WheelCase, path: str, attempt: Attempt, *, verifies: bool) -> Result:
    result = without_broken_promises(case, result_without_dependencies(case, path, attempt))
    if verifies:
        result = verified(case.session, attempt, result)
    return with_findings(result, findings_from([undeclared_dependency.audit], case, path, attempt))


def _with_member_audit(case: WheelCase, member: str, result: Result) -> Result:
    result = with_findings(result, findings_from([abi3_violation.audit], case, member))
    return replace(result, built_for=result.built_for or releases_fitting(case, [member]))


def _check_promises(case: WheelCase, members: list[Result]) -> Result:
    """Return the wheel's own result, from its members' results and from its tags and metadata."""
    is_failed = any(map(has_failed, members))
    unchecked = [result for result in members if result.verdict == "unknown"]
    gaps = case.package_imports.unknown_loads if unchecked and case.can_be_loaded else []
    is_complete = case.has_verdict and not (gaps or any(r.findings for r in unchecked))
    explained = list(ask(EVERY_WHEEL, case, members, is_complete and not is_failed))
    doubts = [found.doubt for _, found in explained if found.doubt]
    doubts += ["its import may open a file that is not checked"] if gaps else []
    refusals = [found.import_error for _, found in explained if found.import_error]
    message = next(filter(None, (*(result.loader_error for result in members), *refusals)), None)
    error = LoadError(message, is_certain=is_failed or bool(refusals))
    result = judge(
        Examined(
            Subject(case.wheel.path, "wheel", case.wheel.path, processor=case.architecture),
            ranked(finding_of(cause, found) for cause, found in explained),
            error if error.is_certain or (message and not is_complete) else None,
            Coverage(is_complete and not doubts),
            built_for=releases_fitting(case, list(case.libraries)),
        )
    )
    stand_in = assumed_of(case.target)
    of_related = case.package_imports.assumes if case.can_be_loaded else ()
    remarks = [*(f"on {one}" for one in stand_in), *(f"if {one}" for one in of_related)]
    remarks += doubts[:1] if result.verdict == "unknown" else []
    if result.verdict == "loads" and any(has_error(one.findings) for one in (*members, result)):
        remarks.append("but it breaks a promise")
    outside = of_system(filter(case.is_assumed, needed_from_outside(case)))
    return replace(result, assumes=(*stand_in, *of_related, *outside), remark=", ".join(remarks))
