"""Decides which failed compiler calls the build's outputs need.

Any other failed call may be a feature test, and to correct it would change the test's answer.
"""

import os
import re
from collections.abc import Hashable, Sequence

from symcheck.checks.builds.steps import Step
from symcheck.host.files import FileTree
from symcheck.remedies.build_files import is_untested
from symcheck.remedies.compiler.command import CompilerCommand

# Where CMake, Meson and setuptools put a target's objects, and setuptools its modules.
_OF_A_TARGET = re.compile(
    r"/CMakeFiles/[^/]+\.dir/|\.p/[^/]+$|/build/(temp|lib)\.[^/]+/|\.build-(temp|lib)/"
)


class FailedCalls:
    """The calls of a build that fail, and whether the build has survived them."""

    def __init__(self, build: Sequence[str]) -> None:
        self._build = build
        self._needed: set[Hashable] = set()
        self._survived: set[Hashable] = set()
        self._needed_shapes: set[Hashable] = set()

    def is_needed(self, step: Step) -> bool:
        """Whether the call is known to be no feature test."""
        command = step.original
        if _identity(command) in self._needed or [*self._build] == [w.value for w in command.words]:
            return True
        if any(map(_OF_A_TARGET.search, (step.product, *command.objects))):
            return True
        if is_untested(FileTree(), self._build, command):
            return True
        # Or a build that stops at each of a hundred sources would take a hundred runs.
        return (
            _identity(command) not in self._survived
            and _option_names(command) in self._needed_shapes
        )

    def learn(self, steps: Sequence[Step], status: int) -> None:
        """Classify the failed calls of a finished run."""
        unsure = [step for step in steps if step.has_failed and not self.is_needed(step)]
        needed = [step.original for step in unsure if _does_run_show_needed(step, steps, status)]
        self._survived.update(_identity(step.original) for step in unsure)
        self._needed.update(map(_identity, needed))
        self._needed_shapes.update(map(_option_names, needed))


def _does_run_show_needed(step: Step, steps: Sequence[Step], status: int) -> bool:
    if status and step.is_last:
        return True
    if step.original.is_shared:
        links = [other for other in steps if other.original.is_shared]
        return not status and step is links[-1] and all(other.has_failed for other in links)
    # A test program that is linked from the object does not make it an output.
    users = [one for one in steps if one.original.is_shared or (status and one.is_last)]
    inputs = {os.path.normpath(path) for one in users for path in one.original.objects}
    lacks_archive = any(path.endswith(".a") and not os.path.exists(path) for path in inputs)
    return step.product in inputs or (lacks_archive and not step.original.links)


def _identity(command: CompilerCommand) -> Hashable:
    """Return what stays the same of a call when pip builds in a new temporary folder."""
    return tuple(map(os.path.basename, (*command.sources, *command.products)))


def _option_names(command: CompilerCommand) -> Hashable:
    return command.driver, frozenset(flag.name for flag in command.flags)
