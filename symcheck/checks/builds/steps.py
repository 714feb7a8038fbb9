"""One compiler call of a build, as it was given and as it has been corrected."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from symcheck.remedies.compiler.command import CompilerCommand, parse_command
from symcheck.remedies.correcting import apply_findings
from symcheck.report.types import Finding, Result
from symcheck.targets.target import Target


@dataclass(eq=False)
class Step:
    original: CompilerCommand
    command: CompilerCommand
    argv: Sequence[str]  # of `command`, with the response files that it still has
    compiles: list[CompilerCommand] = field(default_factory=list)  # of sources that it left out
    corrections: list[Finding] = field(default_factory=list)  # what has changed it
    result: Result | None = None  # of its failure, or of the file that it linked
    has_failed: bool = False
    is_last: bool = False  # the build has made no call since this one ended
    inputs: list["Step"] = field(default_factory=list)  # the compiles of its objects

    @property
    def product(self) -> str:
        return os.path.normpath(self.original.products[0])

    def apply(self, target: Target, findings: Sequence[Finding]) -> bool:
        """Correct the call for the findings, and return whether that changed it."""
        if not findings:
            return False
        neighbours = [self.command] if self.command.compiles else [s.command for s in self.inputs]
        # One in C++ has the standard and the string ABI too.
        model = min(neighbours, key=lambda one: one.sources[0].endswith(".c"), default=None)
        compiles, rewritten = apply_findings(target, self.command, findings, model)
        if rewritten.argv == tuple(self.argv):
            return False
        self.argv = rewritten.argv
        self.command = parse_command(rewritten.argv, self.command.directory)
        earlier = (apply_findings(target, one, findings).rewritten.argv for one in self.compiles)
        self.compiles = [
            *(parse_command(argv, self.command.directory) for argv in earlier),
            *compiles,
        ]
        self.corrections += findings
        return True
