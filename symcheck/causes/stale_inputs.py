"""The `stale-object` findings that only a build command can give: which of its inputs are stale."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress

from symcheck.causes.stale_object import CAUSE, outdated_headline, recompile_fix
from symcheck.errors import InputError
from symcheck.evidence.case import Session
from symcheck.formats.elf.objects import ObjectFile, read_objects
from symcheck.frameworks.base import ABI_MACRO, abi_flag
from symcheck.remedies.compiler.command import CompilerCommand
from symcheck.remedies.compiler.compile_commands import Unit, disagreeing_units, read_units
from symcheck.remedies.compiler.rewrite import rewrite
from symcheck.remedies.install import shell_path
from symcheck.report import Finding, Fix, Severity
from symcheck.wording import listing


def inspect(
    session: Session, subject: str, command: CompilerCommand, wanted: int | None, severity: Severity
) -> list[Finding]:
    """`wanted` is the ABI that all of them should have; None stands for that of the majority."""
    objects: list[tuple[str, ObjectFile]] = []
    for path in command.objects:
        with suppress(OSError):  # the compiler will say so
            objects += [(path, found) for found in read_objects(session.target.reader, path)]
    if wanted is None:
        abis = [found.string_abi for _, found in objects]
        wanted = int(abis.count(1) >= abis.count(0))
    files = [*session.libraries.files_near(subject), *session.libraries.project_files(os.getcwd())]
    units = _units(files)
    build = _Build(command, files, units, wanted)
    stale = [(path, found) for path, found in objects if found.string_abi == 1 - wanted]
    findings = [build.other_abi(stale, severity)] if stale else []
    findings += build.outdated([pair for pair in objects if pair not in stale])
    if disagreeing := disagreeing_units(units, wanted):
        sources = [os.path.relpath(unit.source) for unit in disagreeing]
        message = (
            f"compile_commands.json builds {listing(sources, 8)} with `{ABI_MACRO}={1 - wanted}`"
        )
        # It may describe other targets too, so it only ever warns.
        findings.append(
            CAUSE.finding(message, "likely", severity="warning", fix=recompile_fix(wanted))
        )
    return findings


class _Build:
    def __init__(
        self, command: CompilerCommand, files: list[str], units: list[Unit], abi: int
    ) -> None:
        self._command, self._files, self._units, self._abi = command, files, units, abi

    def other_abi(self, stale: list[tuple[str, ObjectFile]], severity: Severity) -> Finding:
        labels = [found.label for _, found in stale]
        verb = "was" if len(labels) == 1 else "were"
        commands = [line for pair in stale for line in self._recompile(*pair)]
        return CAUSE.finding(
            f"{listing(labels, 8)} {verb} built with `{ABI_MACRO}={1 - self._abi}`",
            "proven" if severity == "error" else "possible",
            severity=severity,
            notes=["a flag on this command does not reach an object that is already compiled"],
            fix=Fix(
                f"compile again with `{abi_flag(self._abi)}`, before the link",
                commands=tuple(commands),
            ),
        )

    def outdated(self, objects: list[tuple[str, ObjectFile]]) -> Iterator[Finding]:
        for path, found in objects:
            source = self._source_of(path, found)
            if source and os.path.getmtime(source) > os.path.getmtime(path):
                fix = Fix(
                    "compile it again, before the link",
                    commands=tuple(self._recompile(path, found)),
                )
                message = outdated_headline(found.label, source)
                yield CAUSE.finding(message, "likely", severity="warning", fix=fix)

    def _recompile(self, path: str, found: ObjectFile) -> Iterator[str]:
        in_archive = found.label != path
        output = os.path.basename(found.label[len(path) + 1 : -1]) if in_archive else path
        unit = next((u for u in self._units if u.output == os.path.abspath(output)), None)
        source = self._source_of(path, found)
        if unit:
            line = rewrite(unit.command, [abi_flag(self._abi)]).shell
            yield f"(cd {shell_path(unit.command.directory)} && {line})"
        elif source:
            yield self._compile_line(
                source, output, is_cuda=found.is_cuda or source.endswith(".cu")
            )
        if in_archive and (unit or source):
            yield f"ar r {shell_path(path)} {shell_path(output)}"

    def _compile_line(self, source: str, output: str, *, is_cuda: bool) -> str:
        """With the link command's own headers, macros and standard."""
        shared = [
            f"{flag.name}{'=' * (flag.name == '-std')}{flag.value}"
            for flag in self._command.flags
            if flag.name in ("-I", "-D", "-std") and not (flag.value or "").startswith(ABI_MACRO)
        ]
        start = "nvcc -c -x cu -Xcompiler -fPIC" if is_cuda else "g++ -c -fPIC"
        flags = shlex.join([*shared, abi_flag(self._abi)])
        return f"{start} {flags} {shell_path(source)} -o {shell_path(output)}"

    def _source_of(self, path: str, found: ObjectFile) -> str | None:
        name = os.path.basename(found.source or "")
        beside = os.path.join(os.path.dirname(path), name)
        if name and os.path.isfile(beside):
            return beside
        named = {file for file in self._files if name and file.endswith(f"/{name}")}
        return os.path.relpath(named.pop()) if len(named) == 1 else None


def _units(files: list[str]) -> list[Unit]:
    for path in files:
        if path.endswith("/compile_commands.json"):
            with suppress(InputError):  # it was not asked for, so it cannot be bad input
                return read_units(path)
    return []
