"""Checks a wheel as it would be once installed, and holds it to its tags and metadata."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from symcheck.causes import abi3_violation, loose_requirement, wheel_tag
from symcheck.checks.batch import Batch
from symcheck.checks.excuses.wheels import review
from symcheck.checks.merging import merged
from symcheck.checks.options import Options
from symcheck.checks.roots import SharedObject, is_for_another_machine, shared_objects
from symcheck.checks.wheel_paths import WheelPaths
from symcheck.diagnosis.files import ranked
from symcheck.errors import DamagedError, InputError
from symcheck.evidence.case import Session
from symcheck.evidence.wheel_case import WheelCase
from symcheck.formats.reader import Reader
from symcheck.host.scratch import scratch_folder
from symcheck.host.workers import cores
from symcheck.packages.distributions import is_library_name
from symcheck.packages.tags import Build, Tags
from symcheck.packages.wheel import Wheel
from symcheck.packages.wheel_tree import WheelTree, with_wheels
from symcheck.report import Finding, Result, Verdict
from symcheck.simulation.simulator import Simulator
from symcheck.targets.interpreter import Interpreter
from symcheck.targets.target import Target


@contextmanager
def supplied_with(session: Session, options: Options) -> Iterator[Session]:
    """The context with the `--with` wheels installed."""
    with ExitStack() as stack:
        wheels = [stack.enter_context(_opened(path)) for path in dict.fromkeys(options.wheels)]
        target = with_wheels(session.target, wheels)
        if options.verify:
            stack.enter_context(_laid_out(target))
        yield Session(target, session.gpus)


def check_wheel(session: Session, path: str, options: Options, errors: list[str]) -> list[Result]:
    # A reader of its own, so that nothing of one wheel stays in memory during the next.
    reader = Reader(always_lief=options.reader == "lief")
    with _opened(path) as wheel, closing(reader):
        wheel.archive.inflate_all(wheel.binaries.values(), options.jobs or cores())
        base = replace(session.target, reader=reader)
        case = _case_for(Session(base, session.gpus), wheel, options)
        paths, lost = WheelPaths(case), list[str]()
        skipped = _skipped(base, wheel.tags) if case.paths or not _is_linux(wheel.tags) else None
        members = _check_members(case, options, lost)
        errors += map(paths.in_prose, lost)
        try:
            results = [*members, _check_promises(case, members, skipped)]
        except DamagedError as error:
            errors.append(f"{path}: its promises cannot be checked, because of a member: {error}")
            results = list(members)
        return [replace(paths.shown(found), distribution=str(wheel)) for found in results]


@contextmanager
def _opened(path: str) -> Iterator[Wheel]:
    with scratch_folder() as folder, Wheel(path, folder) as wheel:
        yield wheel


@contextmanager
def _laid_out(target: Target) -> Iterator[None]:
    """Only `--verify` needs the members on disk under their own names."""
    tree, site = target.tree, target.import_path.site_packages[0]
    assert isinstance(tree, WheelTree)
    with scratch_folder() as folder:
        try:
            tree.copy_out(os.path.commonpath([site, tree.real_path(target.prefix)]), folder)
        except OSError as error:
            raise InputError(f"cannot unpack a wheel for --verify: {error.strerror}") from None
        yield


def _is_linux(tags: Tags) -> bool:
    return bool(tags.linux) or tags.is_for_any_machine


def _other_build(base: Target, tags: Tags) -> Build | None:
    """The CPython to imagine, if the wheel is for one that the target is not."""
    if tags.suit_python(base.interpreter):
        return None
    stable = [Build(tags.stable_from, "t" * ("abi3" not in tags.abis))] if tags.stable_from else []
    return next(iter(stable or tags.builds), None)


def _case_for(base: Session, wheel: Wheel, options: Options) -> WheelCase:
    """The target's packages are left out for a wheel that it could not install."""
    target, tags = base.target, wheel.tags
    if build := _other_build(target, tags):
        interpreter = _interpreter_for(target.interpreter, build, wheel)
        system = replace(target.system, lacks_python=True)
        target = replace(target, interpreter=interpreter, system=system)
    is_foreign = bool(tags.linux) and not tags.suit_machine(target.system)
    target = with_wheels(target, [wheel], alone=bool(build) or is_foreign)
    case = WheelCase(Session(target, base.gpus), wheel, options.exclude, base.target)
    return _on_its_machine(case, options) if is_foreign and case.images else case


def _interpreter_for(ours: Interpreter, build: Build, wheel: Wheel) -> Interpreter:
    """Its suffixes are those in the wheel that such a Python would import."""
    named = {".so", *("." + os.path.basename(name).partition(".")[2] for name in wheel.binaries)}
    suffixes = sorted(filter(build.imports, named), key=lambda suffix: (-len(suffix), suffix))
    return ours._replace(version=build.version, abi_flags=build.flags, suffixes=tuple(suffixes))


def _on_its_machine(case: WheelCase, options: Options) -> WheelCase:
    from symcheck.platforms.linux.stand_in import stand_in_process, system_for

    target, sample = case.target, next(iter(case.images.values())).header
    build = Build(target.interpreter.version[:2], target.interpreter.abi_flags)
    target = replace(
        target,
        system=system_for(target.system, case.tags.linux[0], sample),
        interpreter=_interpreter_for(target.interpreter, build, case.wheel),
        variables={},
    )
    case = WheelCase(Session(target, ()), case.wheel, options.exclude, case.base)
    case.session.simulator = Simulator(target, stand_in_process(case))
    return case


def _can_be_loaded(case: WheelCase) -> bool:
    base, tags = case.base, case.tags
    has_python = tags.suit_python(base.interpreter) or _other_build(base, tags)
    has_machine = tags.suit_machine(base.system) or (tags.linux and case.images)
    return bool(has_python and has_machine)


def _skipped(base: Target, tags: Tags) -> Finding | None:
    if not _is_linux(tags):
        return wheel_tag.skipped(f"`{tags.platforms[0]}`", "anything but Linux binaries", "")
    loading = "whether its libraries are found and its symbols resolve"
    if not tags.suit_machine(base.system):
        advice = "check it on such a machine, or give that machine's files with `--sysroot DIR`"
        checks = "what it takes from that machine's libraries, its Python and its packages"
        return wheel_tag.skipped(f"`{tags.linux[0].tag}`", checks, advice)
    if tags.suit_python(base.interpreter):
        return None
    python = f"`{'.'.join(tags.pythons)}-{'.'.join(tags.abis)}`"
    if _other_build(base, tags) is None:
        return wheel_tag.skipped(python, loading, "")
    checks = "the load with that interpreter, and with the packages that it would have"
    return wheel_tag.skipped(python, checks, "name such a Python with `--python PATH`")


def _check_members(case: WheelCase, options: Options, errors: list[str]) -> list[Result]:
    target = case.target
    members = {path: name for name, path in case.paths.items() if is_library_name(name)}
    files = shared_objects(target, dict.fromkeys(members), errors)
    if _can_be_loaded(case):
        results = _load(case, files, options, errors)
    else:
        results = [Result(file.path, "unknown", _context="not loaded") for file in files]
    if target.system is not case.base.system:
        results = [_as_far_as_known(result) for result in results]
    return merged(target.tree, (_audited(case, members[r.path or ""], r) for r in results))


def _load(
    case: WheelCase, files: list[SharedObject], options: Options, errors: list[str]
) -> list[Result]:
    programs = (image for name, image in case.images.items() if name not in case.libraries)
    of_programs = {name for program in programs for name in program.needed}

    def is_spare(file: SharedObject) -> bool:
        """Python is not what opens it: it is for a program, a dependent or another machine."""
        is_foreign = case.images and is_for_another_machine(case.target, file.header)
        is_apart = not file.path.startswith(f"{case.site}/")
        return bool(is_foreign or is_apart or file.names & of_programs) and not file.is_module

    if options.after and case.dependencies.absent:  # what is not here makes the verdict unknown
        options = options._replace(
            after=tuple(filter(case.session.simulator.can_import, options.after))
        )
    verifies = options.verify and not case.target.system.lacks_python
    batch = Batch(case.session, options, errors, partial(review, case, verifies=verifies))
    with _laid_out(case.target) if verifies else nullcontext():
        return [outcome.result for outcome in batch.run(files, is_spare).values()]


def _as_far_as_known(result: Result) -> Result:
    if result.verdict != "loads":
        return result
    return replace(result, verdict="unknown", _context="no fault in what could be checked")


def _audited(case: WheelCase, member: str, result: Result) -> Result:
    findings = ranked([*result.findings, *abi3_violation.audit(case, member)])
    built_for = result.built_for or loose_requirement.built_for(case, [member])
    return replace(result, findings=findings, built_for=built_for)


def _check_promises(case: WheelCase, members: list[Result], skipped: Finding | None) -> Result:
    found = [finding for result in members for finding in result.findings]
    explained = {
        name
        for finding in found
        if finding.cause == "undeclared-dependency"
        for name in finding._libraries
    }
    verdict: Verdict = "loads"
    if any(result.verdict in ("fails", "crashes") for result in members):
        verdict = "fails"
    elif skipped or any(result.verdict == "unknown" and result.findings for result in members):
        verdict = "unknown"
    findings = [
        *wheel_tag.audit(case, explained),
        *loose_requirement.audit(case, loads_here=verdict == "loads"),
        *filter(None, [skipped]),
    ]
    is_faulty = any(finding.severity == "error" for finding in (*found, *findings))
    error = next(filter(None, (result.loader_error for result in members)), None)
    return Result(
        case.wheel.path,
        verdict,
        error,
        findings=ranked(findings),
        built_for=loose_requirement.built_for(case, list(case.libraries)),
        _context="but it breaks a promise" * (verdict == "loads" and is_faulty),
    )
