"""`fix`: the user's compiler command, corrected."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from symcheck.causes import compile_flags, cxx11_abi, framework_version, missing_link, stale_object
from symcheck.checks.core.file import check_file
from symcheck.checks.options import Options
from symcheck.checks.sessions import as_target_sees, open_session
from symcheck.context.session import Session
from symcheck.diagnosis.engine import findings_from, ranked
from symcheck.errors import InputError
from symcheck.frameworks.base import ABI_MACRO
from symcheck.host import disk
from symcheck.judging.verdicts import not_examined, with_error
from symcheck.platforms.platform import Platform
from symcheck.remedies.compile_fixes import frameworks_of
from symcheck.remedies.compiler.command import CompilerCommand, parse_command
from symcheck.remedies.correcting import Corrected, apply_findings, has_flags, sources_of
from symcheck.remedies.rebuilding import switch_abi_fix
from symcheck.remedies.remedy import changes_of
from symcheck.report.examined import LoadError
from symcheck.report.report import Report
from symcheck.report.types import Finding, Result, Subject
from symcheck.search.definitions import abi_overrides
from symcheck.simulation.changes import EditSearchPath, FileChange, Recompile, SwitchAbi
from symcheck.wording import printable

_NAME_IT = "this command links no `-o` file, so name the one that fails before `--`"
_UNBUILT = "judged from the command, before it has run"


class Correction(NamedTuple):
    shell: str  # the command, after the compiles of any sources that it left out
    changes: tuple[str, ...]
    report: Report
    warnings: tuple[str, ...]
    is_enough: bool  # running the corrected command fixes every error


class Examination(NamedTuple):
    """The faults of a file, found together with the command that builds it."""

    result: Result
    applied: list[Finding]  # those that flags or further sources for this file can fix
    forcing: list[str]  # the sources that set the ABI themselves, and wrongly
    has_stale_inputs: bool


def correct(output: str | None, argv: Sequence[str], options: Options) -> Correction:
    command = parse_command(argv)
    path = (
        output or command.output or (None if command.links else next(iter(command.products), None))
    )
    if path is None:
        raise InputError(_NAME_IT)
    with open_session(options, [path]) as session:
        target = session.target
        session.libraries.link_folders += map(disk.abspath, command.library_folders)
        is_own = any(_is_same_path(path, product) for product in command.products)
        is_built = not is_own or (command.links and bool(options.sysroot or disk.lexists(path)))
        if is_built:
            result = check_file(session, as_target_sees(session.target, path, options), options)
        else:
            result = _result_before_build(session, command, path)
        # A sysroot is where the file will load, and says nothing of where it is compiled.
        rules = [] if options.sysroot else [compile_flags.inspect_command]
        faults = findings_from(rules, session, path, command, is_built)
        if not (is_built or options.sysroot or command.has_variables):
            faults += findings_from([compile_flags.inspect_sources], session, path, command)
        if not (is_built or faults):
            _require_sources(command)
        result = _with_faults(result, faults, is_built=is_built)
        result, applied, forcing, is_stale = examine(
            session, command, path, result, options, is_built=is_built
        )
        corrected = apply_findings(target, command, applied)
    rewritten = corrected.rewritten
    warnings = [f"remove the `#define {ABI_MACRO}` from {source}" for source in forcing]
    if any(map(has_flags, applied)) and not (rewritten.changes or is_stale or rewritten.unapplied):
        warnings.append(f"this command has the right flags, so {path} was not built by it")
    if command.links and command.output and not is_own:
        warnings.append(
            f"this command writes {command.output}, but the file that fails is {path}: "
            "correct the command that builds that one, or copy the new file over it"
        )
    if rewritten.unapplied:
        warnings.append(f"another step of the build needs: {' '.join(rewritten.unapplied)}")
    absent = [] if is_built else [one for one in command.objects if not disk.exists(one)]
    warnings += [f"another step of the build has to make {one} first" for one in absent]
    errors = (finding for finding in result.findings if finding.severity == "error")
    is_enough = not warnings and all(
        f in applied and not _needs_new_source(f, corrected) for f in errors
    )
    added = [printable(f"compiled `{one.sources[0]}` first") for one in corrected.compiles]
    return Correction(
        " && ".join([*(one.shell for one in corrected.compiles), rewritten.shell]),
        (*added, *rewritten.changes),
        Report(target.summary(), (result,)),
        tuple(warnings),
        is_enough,
    )


def examine(
    session: Session,
    command: CompilerCommand,
    path: str,
    result: Result,
    options: Options,
    *,
    is_built: bool = True,
) -> Examination:
    target = session.target
    abi = _wanted_abi(session, result, command)
    kept = (f for f in result.findings if f.cause not in options.ignore)
    findings = [_for_abi(target.platform, finding, abi) for finding in kept]
    is_wrong_abi = any(map(_abi_change, findings))
    # An object of the other ABI would fail with the framework, though no file shows that yet.
    fails = is_wrong_abi or (not is_built and bool(result.imports))
    stale = findings_from([stale_object.inspect_inputs], session, path, command, abi, fails)
    forcing = abi_overrides(target, command.sources, abi) if fails and abi is not None else []
    applied = [finding for finding in findings if _is_for_command(finding, path)]
    findings = _with_recompile_commands(findings, stale)
    result = replace(result, findings=ranked(findings), conclusion="")
    return Examination(result, applied, forcing, bool(stale))


def _result_before_build(session: Session, command: CompilerCommand, path: str) -> Result:
    modules = tuple(framework.module for framework in frameworks_of(session, command))
    return replace(not_examined(Subject(path), _UNBUILT), imports=modules)


def _require_sources(command: CompilerCommand) -> None:
    """Raise InputError for a missing source, or the command would pass with nothing examined."""
    for source in command.sources:
        if not command.has_variables and not disk.exists(source):
            raise InputError(f"{source}: no such file" + ("" if command.links else f"; {_NAME_IT}"))


def _with_faults(result: Result, faults: list[Finding], *, is_built: bool) -> Result:
    """Put the command's faults first. An old output is for another release until it is rebuilt."""
    if not faults:
        return result
    kept = (finding for finding in result.findings if not framework_version.CAUSE.made(finding))
    result = replace(result, findings=(*faults, *kept))
    return result if is_built else with_error(result, LoadError())


def _is_for_command(finding: Finding, path: str) -> bool:
    """Whether flags or further sources for this file, not for a library of it, would fix it."""
    changes = [c for c in changes_of(finding.fix) if isinstance(c, FileChange)]
    if not (changes and (has_flags(finding) or sources_of([finding]))):
        return False
    # The file can link what one of its libraries forgot to, if the search path means the same.
    is_beside = _is_same_path(posixpath.dirname(changes[0].file), posixpath.dirname(path))
    entries = (entry for c in changes if isinstance(c, EditSearchPath) for entry in c.add)
    is_relative = not all(map(posixpath.isabs, entries))
    can_link_it = missing_link.CAUSE.made(finding) and (is_beside or not is_relative)
    return can_link_it or _is_same_path(changes[0].file, path)


def _needs_new_source(finding: Finding, corrected: Corrected) -> bool:
    """Whether the fix needs a change to the source, so that flags alone are not enough."""
    changes = (change for change in changes_of(finding.fix) if isinstance(change, Recompile))
    return any(
        not (
            c.compile_flags or c.link_flags or c.remove_flags or (c.sources and corrected.compiles)
        )
        for c in changes
    )


def _abi_change(finding: Finding) -> SwitchAbi | None:
    return next((c for c in changes_of(finding.fix) if isinstance(c, SwitchAbi)), None)


def _wanted_abi(session: Session, result: Result, command: CompilerCommand) -> int | None:
    """Return the string ABI to build with: the libraries' if known, else the command's."""
    for finding in result.findings:
        if cxx11_abi.CAUSE.made(finding) and (change := _abi_change(finding)):
            return change.string_abi
    for module, framework in session.simulator.frameworks.items():
        if module in result.imports and framework.string_abi is not None:
            return framework.string_abi
    if command.compiles or ABI_MACRO in command.defines:
        return int(command.defines.get(ABI_MACRO) != "0")
    return None


def _for_abi(platform: Platform, finding: Finding, abi: int | None) -> Finding:
    """Point a `stale-object` fix at the wanted ABI. Other findings are returned unchanged."""
    change = _abi_change(finding) if stale_object.CAUSE.made(finding) else None
    if change is None or abi is None or finding.fix is None:
        return finding
    fix = switch_abi_fix(platform, change._replace(string_abi=abi), finding.fix.commands)
    return replace(finding, fix=fix)


def _with_recompile_commands(findings: list[Finding], stale: list[Finding]) -> list[Finding]:
    """Merge in the findings on stale objects, whose fixes have the commands to recompile them."""
    merged, rest = [], list(stale)
    for finding in findings:
        same = (o for o in rest if o.cause == finding.cause and o.file and finding.file)
        twin = next((o for o in same if _is_same_path(str(o.file), str(finding.file))), None)
        merged.append(replace(finding, fix=twin.fix) if twin else finding)
        rest = [other for other in rest if other is not twin]
    return [*merged, *rest]


def _is_same_path(first: str, second: str) -> bool:
    return disk.realpath(first) == disk.realpath(second)
