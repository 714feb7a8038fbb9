"""Applies the changes of some findings to a compiler command. `fix` and `build` share it."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from symcheck.evidence.builds.link_inputs import link_inputs
from symcheck.remedies.compiler.command import CompilerCommand, parse_command
from symcheck.remedies.compiler.rewrite import Rewritten, rewrite
from symcheck.remedies.recompiling import with_sources
from symcheck.remedies.remedy import changes_of, flags_for
from symcheck.report.types import Finding
from symcheck.simulation.changes import Recompile
from symcheck.targets.target import Target


class Corrected(NamedTuple):
    compiles: list[CompilerCommand]  # of the sources that it left out; they come first
    rewritten: Rewritten


def has_flags(finding: Finding) -> bool:
    fix = finding.fix
    return fix is not None and bool(fix.compile_flags or fix.link_flags or fix.remove_flags)


def sources_of(findings: Iterable[Finding]) -> list[str]:
    changes = (change for finding in findings for change in changes_of(finding.fix))
    return [source for c in changes if isinstance(c, Recompile) for source in c.sources]


def apply_findings(
    target: Target,
    command: CompilerCommand,
    findings: Sequence[Finding],
    model: CompilerCommand | None = None,
) -> Corrected:
    """Correct a command for the findings. `model` is a compile to copy for left-out sources."""
    changes = [change for finding in findings for change in changes_of(finding.fix)]
    compiling, linking, removed = flags_for(target.platform.spelling, changes)
    compiles: list[CompilerCommand] = []
    if command.links and (sources := _left_out(target, command, sources_of(findings))):
        model = model or command
        model = parse_command(rewrite(model, compiling, (), removed).argv, model.directory)
        compiles, added = with_sources(target, command, sources, model)
        linking = (*added, *linking)
    return Corrected(compiles, rewrite(command, compiling, linking, removed))


def _left_out(target: Target, command: CompilerCommand, sources: list[str]) -> list[str]:
    """Return the sources that the link does not include, as a source or as an object."""
    inputs = link_inputs(target, command.objects, ()) if sources else []
    linked = [*command.sources, *(one.object.source or "" for one in inputs)]
    names = {posixpath.basename(path) for path in linked}
    # nvcc names an object's source after a temporary file.
    kernels = {
        posixpath.basename(one.path).partition(".")[0] for one in inputs if one.object.is_cuda
    }
    named = {source: posixpath.basename(source) for source in sources}
    return [s for s, n in named.items() if n not in names and n.partition(".")[0] not in kernels]
