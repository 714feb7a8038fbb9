"""Applies a fix's flags to the compiler command in a log, and notes that command's faults."""

import re
from contextlib import suppress
from dataclasses import replace

from symcheck.context.log_case import LogCase, file_name
from symcheck.errors import InputError
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.logs.kinds import ErrorKind
from symcheck.remedies.compiler.command import CompilerCommand, parse_line
from symcheck.remedies.compiler.rewrite import rewrite_text
from symcheck.report.types import Finding, Fix
from symcheck.wording import listing


def with_corrected_command(case: LogCase, finding: Finding) -> Finding:
    fix = finding.fix
    if fix is None or not (fix.compile_flags or fix.link_flags):
        return finding
    commands = _parsed(case)
    chosen = _command_for_file(case, commands, needs_link=bool(fix.link_flags))
    if chosen is None:
        return finding
    command = commands[chosen]
    notes = [_other_output(case, command), _reused_objects(command, fix)]
    # Objects are compiled by commands of their own, which need the compile flags as well.
    objects = set(map(file_name, _objects(command)))
    lines = [line for line, one in commands.items() if file_name(one.output or "") in objects]
    corrected = list(filter(None, (_corrected(line, fix) for line in (*lines, chosen))))
    if corrected:
        corrected[-1] += _framework_folder(command, fix)
        by_command = Fix("run the log's command, corrected", commands=tuple(corrected))
        fix = replace(fix, alternatives=(by_command, *fix.alternatives))
    elif _corrected(chosen, fix) == "":
        flags = " ".join((*fix.compile_flags, *fix.link_flags))
        notes.insert(0, f"the log's command has `{flags}` already, and that is right")
    return replace(finding, evidence=(*filter(None, notes), *finding.evidence), fix=fix)


def _parsed(case: LogCase) -> dict[str, CompilerCommand]:
    commands = {}
    for line in case.clues.compiler_commands:
        with suppress(InputError):  # it was not asked for, so it cannot be bad input
            commands[line] = parse_line(line)
    return commands


def _command_for_file(
    case: LogCase, commands: dict[str, CompilerCommand], *, needs_link: bool
) -> str | None:
    """Return the last command that writes the failing file, else the last that could."""

    def closeness(line: str) -> tuple[bool, bool]:
        return file_name(commands[line].output or "") == case.file, commands[line].links

    usable = [line for line, command in commands.items() if command.links or not needs_link]
    if case.error.kind.is_compile_error:  # a build stops at the compile that fails
        by_nvcc = case.error.kind is ErrorKind.UNSUPPORTED_GPU
        usable = [line for line in usable if commands[line].compiles]
        return next((s for s in usable[::-1] if commands[s].driver == "nvcc" or not by_nvcc), None)
    return max(reversed(usable), key=closeness, default=None)


def _corrected(line: str, fix: Fix) -> str | None:
    """Return the corrected line; "" if it needs no change, None if it is unsafe to print."""
    try:
        rewritten = rewrite_text(line, fix.compile_flags, fix.link_flags, fix.remove_flags)
        untouched = rewrite_text(line)
    except InputError:
        return None
    is_reordered = bool(fix.link_flags) and rewritten.is_reordered
    if rewritten.argv != untouched.argv or is_reordered:
        return rewritten.shell
    return None if rewritten.unapplied else ""


def _framework_folder(command: CompilerCommand, fix: Fix) -> str:
    """The `-L` for a framework's library, which only the other machine knows."""
    for facts in (kind.in_logs for kind in FRAMEWORKS):
        is_named = any(re.search(facts.link_folder, one) for one in command.library_folders)
        if not is_named and any(re.match(facts.link_flag, flag) for flag in fix.link_flags):
            return f" -L\"$(python -c '{facts.print_folder}')\""
    return ""


def _other_output(case: LogCase, command: CompilerCommand) -> str | None:
    output = file_name(command.output or "")
    is_comparable = command.links and output and case.file and "$" not in output
    if not is_comparable or output == case.file or case.is_at_link_time:
        return None
    return f"the log's command rebuilds `{output}`, but the file that fails is `{case.file}`"


def _reused_objects(command: CompilerCommand, fix: Fix) -> str | None:
    objects = _objects(command)
    if not (objects and fix.compile_flags):
        return None
    verb = "needs" if len(objects) == 1 else "need"
    return f"the command reuses {listing(objects)}, which {verb} compiling with the flag too"


def _objects(command: CompilerCommand) -> list[str]:
    """Return a command's object files. `command.objects` would search this machine."""
    return [flag.path for flag in command.flags if flag.is_object]
