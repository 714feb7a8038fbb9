"""Spells a plan's commands for the user's project manager and shell."""

from collections.abc import Sequence
from dataclasses import replace

from symcheck.host.shell import for_this_shell
from symcheck.remedies.projects import pinned_beyond_add, project_command
from symcheck.remedies.remedy import installs_of, with_hints, without_hints
from symcheck.report.types import Fix, Result, any_of, choices_of
from symcheck.targets.projects import Project, project_of
from symcheck.targets.target import Target
from symcheck.wording import listing


def pastable(target: Target, results: Sequence[Result]) -> tuple[Result, ...]:
    """Return the results with their final commands, and without the changes behind those."""
    project = project_of(target, (result.path for result in results))

    def spelled(result: Result, fix: Fix) -> Fix:
        # What a wheel under check requires is no business of the environment's project.
        manager = None if result.subject.wheel else project
        return any_of(*(_spelled(target, manager, one) for one in choices_of(fix)))

    return tuple(
        replace(r, findings=tuple(replace(f, fix=f.fix and spelled(r, f.fix)) for f in r.findings))
        for r in results
    )


def _spelled(target: Target, project: Project | None, fix: Fix) -> Fix:
    summary, commands = fix.summary, fix.commands
    for install in installs_of(fix):
        if not install.start:
            wanted = listing(install.requirements)
            summary += (
                f"; this Python is externally managed, so put {wanted} in a virtual environment"
            )
        elif project and (command := project_command(target, project, install)):
            commands = tuple(line.replace(install.command, command) for line in commands)
            summary = with_hints(without_hints(summary), commands)
        elif project and (names := pinned_beyond_add(target, project, install)):
            summary += f"; to make it last, change the pin of {listing(names)} in pyproject.toml"
    return replace(fix, summary=summary, commands=tuple(map(for_this_shell, commands)), changes=())
