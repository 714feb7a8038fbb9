"""Checks a wheel as it would be once installed, and holds it to its tags and metadata."""

import posixpath
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from symcheck.causes.cause import Stage
from symcheck.checks.batch import Batch
from symcheck.checks.excuses.promises import without_broken_promises
from symcheck.checks.excuses.spares import spare_in_wheel
from symcheck.checks.excuses.wheels import result_without_dependencies
from symcheck.checks.file import assumed_of, of_system, verified
from symcheck.checks.merging import merged
from symcheck.checks.options import Options
from symcheck.checks.roots import SharedObject, shared_objects
from symcheck.checks.wheel_paths import WheelPaths
from symcheck.diagnosis.engine import finding_of, findings_at, offer, ranked
from symcheck.errors import DamagedError, InputError
from symcheck.evidence.session import Session
from symcheck.evidence.wheel_case import WheelCase
from symcheck.evidence.wheel_modules import for_other_systems
from symcheck.evidence.wheel_policy import needed_from_outside
from symcheck.evidence.wheel_releases import releases_fitting
from symcheck.formats.kinds import Format
from symcheck.formats.names import is_library_name
from symcheck.formats.reader import Reader
from symcheck.host.scratch import scratch_folder
from symcheck.host.workers import cores
from symcheck.packages.tags import PlatformTag
from symcheck.packages.wheel import Wheel
from symcheck.packages.wheel_tree import WheelTree
from symcheck.report import Verdict
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.simulation.attempt import Attempt
from symcheck.targets.stand_in import stand_in_for_wheel
from symcheck.targets.target import Target
from symcheck.targets.wheels import with_wheels


@contextmanager
def supplied_with(session: Session, options: Options) -> Iterator[Session]:
    """The session with the `--with` wheels installed."""
    with ExitStack() as stack:
        wheels = [stack.enter_context(opened(path)) for path in dict.fromkeys(options.wheels)]
        target = with_wheels(session.target, wheels)
        if options.verify:
            stack.enter_context(_laid_out(target))
        yield Session(target)


def check_wheel(
    session: Session, path: str, options: Options, errors: list[str], content: str = ""
) -> list[DetailedResult]:
    """`content` is the file that holds its bytes, if it is not at `path` yet."""
    # A reader of its own, so that nothing of one wheel stays in memory during the next.
    reader = Reader(always_lief=options.reader == "lief")
    with opened(path, content) as wheel, closing(reader):
        case = open_case(replace(session.target, reader=reader), wheel, options)
        return check_case(case, options, errors)


def open_case(given: Target, wheel: Wheel, options: Options) -> WheelCase:
    wheel.archive.inflate_all(wheel.binaries.values(), options.jobs or cores())
    return _case_for(given, wheel, options)


def check_case(case: WheelCase, options: Options, errors: list[str]) -> list[DetailedResult]:
    """A wheel of fat files is checked on each of its processors, and the worst counts."""
    fat = case.tags.machines if case.tags.format is Format.MACH_O else []
    others = {t.architecture: t for t in fat[::-1] if t.architecture != case.architecture}
    by_path: dict[str | None, dict[str, DetailedResult]] = {}
    for tag in (None, *others.values()):
        one = _case_for(case.given, case.wheel, options, tag) if tag else case
        for result in _check_on_one(one, options, errors):
            by_path.setdefault(result.path, {})[one.architecture] = result
    return sorted(map(_worst, by_path.values()), key=lambda result: result.path == case.wheel.path)


def _worst(by_processor: dict[str, DetailedResult]) -> DetailedResult:
    """A finding that not every processor has names its own. No processor's errors are lost."""
    worst = max(by_processor.values(), key=_gravity)
    if len(by_processor) == 1:
        return worst
    places: dict[Hashable, list[tuple[str, DetailedFinding]]] = {}
    for processor, result in by_processor.items():
        for finding in result.findings:
            key = finding.cause, finding.message, finding.symbols
            places.setdefault(key, []).append((processor, finding))
    findings = []
    for (processor, finding), *alike in places.values():
        if any(other != processor for other, _ in alike):
            findings.append(finding)
        elif finding.severity == "error" or by_processor[processor] is worst:
            findings.append(replace(finding, message=f"{finding.message} (on {processor})"))
    return replace(worst, findings=ranked(findings))


def _gravity(result: DetailedResult) -> tuple[int, ...]:
    severities = [finding.severity for finding in result.findings]
    has_failed = result.verdict in ("fails", "crashes")
    return has_failed, severities.count("error"), severities.count("warning")


def _check_on_one(case: WheelCase, options: Options, errors: list[str]) -> list[DetailedResult]:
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
    """Only `--verify` needs the members on disk under their own names."""
    tree, site = target.tree, target.import_path.site_packages[0]
    assert isinstance(tree, WheelTree)
    with scratch_folder() as folder:
        try:
            tree.copy_out(posixpath.commonpath([site, tree.real_path(target.prefix)]), folder)
        except OSError as error:
            raise InputError(f"cannot unpack a wheel for --verify: {error.strerror}") from None
        yield


def _case_for(
    given: Target, wheel: Wheel, options: Options, tag: PlatformTag | None = None
) -> WheelCase:
    target = with_wheels(stand_in_for_wheel(given, wheel, tag) or given, [wheel])
    return WheelCase(Session(target), wheel, options.exclude, given)


def _check_members(case: WheelCase, options: Options, errors: list[str]) -> list[DetailedResult]:
    target = case.target
    foreign = for_other_systems(case) if case.is_for_known_system else {}
    members = {
        p: name for name, p in case.paths.items() if is_library_name(name) and name not in foreign
    }
    files = shared_objects(target, dict.fromkeys(members), errors)
    if case.can_be_loaded:
        results = _load(case, files, options, errors)
    else:
        results = [DetailedResult(file.path, "unknown", remark="not loaded") for file in files]
    if not case.is_judged:
        results = [_as_far_as_known(result) for result in results]
    return merged(target.tree, (_audited(case, members[r.path or ""], r) for r in results))


def _load(
    case: WheelCase, files: list[SharedObject], options: Options, errors: list[str]
) -> list[DetailedResult]:
    if options.after and case.dependencies.absent:  # what is not here makes the verdict unknown
        options = options._replace(
            after=tuple(filter(case.session.simulator.can_import, options.after))
        )
    verifies = options.verify and not case.target.system.lacks_python
    batch = Batch(case.session, options, errors, partial(_review, case, verifies=verifies))
    with _laid_out(case.target) if verifies else nullcontext():
        return [outcome.result for outcome in batch.run(files, spare_in_wheel(case)).values()]


def _review(case: WheelCase, path: str, attempt: Attempt, *, verifies: bool) -> DetailedResult:
    result = without_broken_promises(case, result_without_dependencies(case, path, attempt))
    if verifies:
        result = verified(case.session, attempt, result)
    return _with(result, findings_at(Stage.MEMBER_LOAD, case, path, attempt))


def _as_far_as_known(result: DetailedResult) -> DetailedResult:
    if result.verdict != "loads":
        return result
    return replace(result, verdict="unknown", remark="no fault in what could be checked")


def _audited(case: WheelCase, member: str, result: DetailedResult) -> DetailedResult:
    result = _with(result, findings_at(Stage.MEMBER, case, member))
    return replace(result, built_for=result.built_for or releases_fitting(case, [member]))


def _with(result: DetailedResult, findings: list[DetailedFinding]) -> DetailedResult:
    return replace(result, findings=ranked([*result.findings, *findings]))


def _check_promises(case: WheelCase, members: list[DetailedResult]) -> DetailedResult:
    verdict: Verdict = "loads"
    if any(result.verdict in ("fails", "crashes") for result in members):
        verdict = "fails"
    elif not case.is_judged or any(r.verdict == "unknown" and r.findings for r in members):
        verdict = "unknown"
    explained = list(offer(Stage.WHEEL, case, members, verdict))
    refusals = [found.import_error for _, found in explained if found.import_error]
    verdict = "fails" if refusals else verdict
    findings = ranked(finding_of(code, found) for code, found in explained)
    of_members = (finding for result in members for finding in result.findings)
    is_faulty = any(finding.severity == "error" for finding in (*of_members, *findings))
    stand_in = assumed_of(case.target)
    of_kin = case.package_imports.assumes if case.can_be_loaded else ()
    broken = ["but it breaks a promise"] if verdict == "loads" and is_faulty else []
    return DetailedResult(
        case.wheel.path,
        verdict,
        next(filter(None, (*(result.loader_error for result in members), *refusals)), None),
        (*stand_in, *of_kin, *of_system(filter(case.is_assumed, needed_from_outside(case)))),
        findings,
        releases_fitting(case, list(case.libraries)),
        remark=", ".join(
            (*(f"on {one}" for one in stand_in), *(f"if {one}" for one in of_kin), *broken)
        ),
    )
