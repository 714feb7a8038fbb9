"""`fix`: the user's compiler command, corrected."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from symcheck.causes import stale_inputs
from symcheck.causes.stale_object import recompile_fix
from symcheck.checks.file import check_file
from symcheck.checks.options import Options
from symcheck.checks.sessions import as_target_sees, open_session
from symcheck.diagnosis.files import ranked
from symcheck.errors import InputError
from symcheck.evidence.case import Session
from symcheck.evidence.definitions import abi_overrides
from symcheck.frameworks.base import ABI_MACRO, abi_flag
from symcheck.remedies.compiler.command import CompilerCommand, parse_command
from symcheck.remedies.compiler.rewrite import Rewritten, rewrite
from symcheck.report import Finding, Fix, Report, Result


class Correction(NamedTuple):
    command: Rewritten
    report: Report
    warnings: tuple[str, ...]
    is_enough: bool  # running the corrected command mends every error


def correct(subject: str | None, argv: Sequence[str], options: Options) -> Correction:
    command = parse_command(argv)
    path = subject or (command.output if command.links else None)
    if path is None:
        raise InputError("this command links no `-o` file, so name the one that fails before `--`")
    with open_session(options, [path]) as session:
        session.libraries.link_folders += map(os.path.abspath, command.library_folders)
        result = check_file(session, as_target_sees(path, options), options)
        wanted = _wanted_abi(session, result, command)
        findings = [_for_abi(f, wanted) for f in result.findings if f.cause not in options.ignore]
        by_flag = (f for f in findings if f.fix and f.fix.compile_flags)
        fails = any(finding.cause in ("cxx11-abi", "stale-object") for finding in by_flag)
        stale = stale_inputs.inspect(
            session, path, command, wanted, "error" if fails else "warning"
        )
        forcing = (
            abi_overrides(session.target, command.sources, wanted)
            if fails and wanted is not None
            else []
        )
        summary = session.target.summary()

    applied = [finding for finding in findings if _is_flags(finding, path)]
    fixes = [finding.fix for finding in applied if finding.fix]
    rewritten = rewrite(
        command,
        [flag for fix in fixes for flag in fix.compile_flags],
        [flag for fix in fixes for flag in fix.link_flags],
        [flag for fix in fixes for flag in fix.remove_flags],
    )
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
    # Where both name one object, the command tells how to compile it again.
    by_message = {one.message: one for one in stale}
    findings = [replace(f, fix=by_message.pop(f.message, f).fix) for f in findings]
    stale = list(by_message.values())
    left = [f for f in (*findings, *stale) if f.severity == "error" and not _is_mended(f, applied)]
    result = replace(result, findings=ranked([*findings, *stale]), _conclusion="")
    return Correction(
        rewritten, Report(summary, (result,)), tuple(warnings), not left and not warnings
    )


def _is_mended(finding: Finding, applied: list[Finding]) -> bool:
    """These get link flags too, but it is their source that has to change."""
    fix = finding.fix or Fix("")
    in_source = finding.cause in ("extern-c", "signature-mismatch")
    return finding in applied and not (in_source and not (fix.compile_flags or fix.remove_flags))


def _is_flags(finding: Finding, path: str) -> bool:
    """Whether it is mended by flags, and for this file rather than for one of its libraries."""
    fix = finding.fix or Fix("")
    has_flags = bool(fix.compile_flags or fix.link_flags or fix.remove_flags)
    # These two blame a library, and give a search path for the file that needs it.
    by_search_path = finding.cause in ("library-shadowed", "libstdcxx-version")
    # The file can link what one of its libraries forgot to, given the same $ORIGIN.
    is_beside = _is_same(os.path.dirname(finding._subject or path), os.path.dirname(path))
    for_library = finding.cause == "missing-link" and (
        is_beside or "$ORIGIN" not in "".join(fix.link_flags)
    )
    return has_flags and (by_search_path or for_library or _is_same(finding._subject or path, path))


def _wanted_abi(session: Session, result: Result, command: CompilerCommand) -> int | None:
    """The libraries' ABI if that is known; else the command's, if it compiles anything."""
    for finding in result.findings:
        if finding.cause == "cxx11-abi" and finding.fix:
            return int(abi_flag(1) in finding.fix.compile_flags)
    for module, framework in session.simulator.frameworks.items():
        if f"import {module}" in result.assumes and framework.string_abi is not None:
            return framework.string_abi
    if command.compiles or ABI_MACRO in command.defines:
        return int(command.defines.get(ABI_MACRO) != "0")
    return None


def _for_abi(finding: Finding, wanted: int | None) -> Finding:
    """Objects that only disagree with each other follow the command's own choice."""
    if (
        finding.cause != "stale-object"
        or not (finding.fix and finding.fix.compile_flags)
        or wanted is None
    ):
        return finding
    return replace(finding, fix=recompile_fix(wanted, finding.fix.commands))


def _is_same(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)
