"""`fix`: the user's compiler command, corrected."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from symcheck.causes.cause import Stage
from symcheck.checks.file import check_file
from symcheck.checks.options import Options
from symcheck.checks.sessions import as_target_sees, open_session
from symcheck.diagnosis.engine import findings_at, ranked
from symcheck.errors import InputError
from symcheck.evidence.definitions import abi_overrides
from symcheck.evidence.session import Session
from symcheck.frameworks.base import ABI_MACRO
from symcheck.platforms.platform import Platform
from symcheck.remedies.compiler.command import CompilerCommand, parse_command
from symcheck.remedies.compiler.rewrite import Rewritten, rewrite
from symcheck.remedies.rebuilding import switch_abi_fix
from symcheck.remedies.remedy import changes_of, flags_for
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.report.report import DetailedReport
from symcheck.simulation.changes import EditSearchPath, FileChange, Recompile, SwitchAbi


class Correction(NamedTuple):
    command: Rewritten
    report: DetailedReport
    warnings: tuple[str, ...]
    is_enough: bool  # running the corrected command mends every error


def correct(output: str | None, argv: Sequence[str], options: Options) -> Correction:
    command = parse_command(argv)
    path = output or (command.output if command.links else None)
    if path is None:
        raise InputError("this command links no `-o` file, so name the one that fails before `--`")
    with open_session(options, [path]) as session:
        target = session.target
        session.libraries.link_folders += map(os.path.abspath, command.library_folders)
        result = check_file(session, as_target_sees(path, options), options)
        abi = _wanted_abi(session, result, command)
        kept = (f for f in result.findings if f.cause not in options.ignore)
        findings = [_for_abi(target.platform, finding, abi) for finding in kept]
        is_wrong_abi = any(map(_abi_change, findings))
        stale = findings_at(Stage.LINK_COMMAND, session, path, command, abi, is_wrong_abi)
        forcing = (
            abi_overrides(target, command.sources, abi) if is_wrong_abi and abi is not None else []
        )
    applied = [finding for finding in findings if _is_for_command(finding, path)]
    changes = [change for finding in applied for change in changes_of(finding.fix)]
    rewritten = rewrite(command, *flags_for(target.platform.spelling, changes))
    warnings = [f"remove the `#define {ABI_MACRO}` from {source}" for source in forcing]
    if applied and not rewritten.changes and not stale and not rewritten.unapplied:
        warnings.append(f"this command has the right flags, so {path} was not built by it")
    if command.links and command.output and not _is_same(command.output, path):
        warnings.append(
            f"this command writes {command.output}, but the file that fails is {path}: "
            "correct the command that builds that one, or copy the new file over it"
        )
    if rewritten.unapplied:
        warnings.append(f"another step of the build needs: {' '.join(rewritten.unapplied)}")
    findings = _with_recompile_commands(findings, stale)
    errors = (finding for finding in findings if finding.severity == "error")
    is_enough = not warnings and all(f in applied and not _needs_new_source(f) for f in errors)
    result = replace(result, findings=ranked(findings), conclusion="")
    return Correction(
        rewritten, DetailedReport(target.summary(), (result,)), tuple(warnings), is_enough
    )


def _is_for_command(finding: DetailedFinding, path: str) -> bool:
    """Whether flags mend it, and flags for this file rather than for one of its libraries."""
    fix, changes = finding.fix, [c for c in changes_of(finding.fix) if isinstance(c, FileChange)]
    if not (fix and changes and (fix.compile_flags or fix.link_flags or fix.remove_flags)):
        return False
    # The file can link what one of its libraries forgot to, if the search path means the same.
    is_beside = _is_same(os.path.dirname(changes[0].file), os.path.dirname(path))
    is_relative = any(
        not os.path.isabs(entry)
        for c in changes
        if isinstance(c, EditSearchPath)
        for entry in c.add
    )
    can_link_it = finding.cause == "missing-link" and (is_beside or not is_relative)
    return can_link_it or _is_same(changes[0].file, path)


def _needs_new_source(finding: DetailedFinding) -> bool:
    """Such a finding may get link flags too, but they are not enough."""
    changes = (change for change in changes_of(finding.fix) if isinstance(change, Recompile))
    return any(not (c.compile_flags or c.link_flags or c.remove_flags) for c in changes)


def _abi_change(finding: DetailedFinding) -> SwitchAbi | None:
    return next((c for c in changes_of(finding.fix) if isinstance(c, SwitchAbi)), None)


def _wanted_abi(session: Session, result: DetailedResult, command: CompilerCommand) -> int | None:
    """The libraries' ABI if that is known; else the command's, if it compiles anything."""
    for finding in result.findings:
        if finding.cause == "cxx11-abi" and (change := _abi_change(finding)):
            return change.string_abi
    for module, framework in session.simulator.frameworks.items():
        if module in result.imports and framework.string_abi is not None:
            return framework.string_abi
    if command.compiles or ABI_MACRO in command.defines:
        return int(command.defines.get(ABI_MACRO) != "0")
    return None


def _for_abi(platform: Platform, finding: DetailedFinding, abi: int | None) -> DetailedFinding:
    """Objects that only disagree with each other follow the command's own choice."""
    change = _abi_change(finding) if finding.cause == "stale-object" else None
    if change is None or abi is None or finding.fix is None:
        return finding
    fix = switch_abi_fix(platform, change._replace(string_abi=abi), finding.fix.commands)
    return replace(finding, fix=fix)


def _with_recompile_commands(
    findings: list[DetailedFinding], stale: list[DetailedFinding]
) -> list[DetailedFinding]:
    """Where both blame one object, the command's finding tells how to compile it again."""
    merged, rest = [], list(stale)
    for finding in findings:
        same = (o for o in rest if o.cause == finding.cause and o.subject and finding.subject)
        twin = next((o for o in same if _is_same(str(o.subject), str(finding.subject))), None)
        merged.append(replace(finding, fix=twin.fix) if twin else finding)
        rest = [other for other in rest if other is not twin]
    return [*merged, *rest]


def _is_same(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)
