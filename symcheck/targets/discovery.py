"""The target that an interpreter on this machine has."""

import os
import sys
from collections.abc import Mapping

from symcheck.errors import DamagedError, InputError
from symcheck.formats.kinds import BINARY_FORMATS
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.host.machine import Machine, shared_folders, this_machine
from symcheck.host.paths import native, ours
from symcheck.platforms.registry import platform_of
from symcheck.targets.import_path import read_import_path
from symcheck.targets.interpreter import Interpreter, executable_of, find_interpreter
from symcheck.targets.target import Target


def discover(
    python: str | None,
    reader: Reader,
    *,
    machine: Machine | None = None,
    variables: Mapping[str, str] | None = None,
    cwd: str | None = None,
    extra: Mapping[str, str] | None = None,
) -> Target:
    """Return the target for an interpreter: by default the running one, with our variables.

    The `extra` variables are the target's alone: nothing that runs here is given them.
    """
    tree = FileTree(cwd)
    variables = dict(os.environ) if variables is None else variables
    machine = machine or this_machine()
    interpreter = _foreign_interpreter(tree, reader, python, variables, machine)
    if interpreter:  # this shell's variables are not those that it would start with
        variables = {"PYTHONNOUSERSITE": "1"}
    interpreter = interpreter or find_interpreter(python, variables)
    try:
        executable = reader.read(native(interpreter.program or interpreter.path))
    except (OSError, DamagedError) as error:
        raise InputError(f"cannot read the interpreter {interpreter.path}: {error}") from None
    variables = {**variables, **(extra or {})}
    import_path = read_import_path(tree, interpreter, variables)
    if python is None:  # a build front end or the caller may have added folders
        added = [f for f in map(ours, sys.path) if f[:1] == "/" and f not in import_path.folders]
        import_path = import_path._replace(folders=(*added, *import_path.folders))
    platform, system = platform_of(tree, executable.header, machine)
    variables = {**platform.usual_variables, **variables}
    return Target(
        platform, system, tree, reader, interpreter, import_path, variables, shared_folders()
    )


def _foreign_interpreter(
    tree: FileTree,
    reader: Reader,
    python: str | None,
    variables: Mapping[str, str],
    machine: Machine,
) -> Interpreter | None:
    """Read an interpreter for another operating system from its files. None for a native one."""
    path = executable_of(python, variables)
    try:
        kind = reader.header(native(path)).format
        if kind not in BINARY_FORMATS or kind is reader.header(sys.executable).format:
            return None
        from symcheck.targets.foreign_interpreter import read_interpreter

        executable = reader.read(native(path))
    except (OSError, DamagedError):  # to run it will give the reason
        return None
    return read_interpreter(
        tree, path, executable, platform_of(tree, executable.header, machine)[1]
    )
