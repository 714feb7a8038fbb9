"""Everything about the place where a file is to be loaded."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from symcheck.binary import Binary, DamagedError, Reader
from symcheck.environment.distributions import Installed
from symcheck.environment.import_path import ImportPath, read_import_path
from symcheck.environment.interpreter import Interpreter, find_interpreter
from symcheck.environment.modules import ModuleFinder
from symcheck.environment.system import System, read_system
from symcheck.environment.tree import FileTree
from symcheck.report import EnvironmentSummary, InputError


@dataclass(frozen=True, eq=False)
class Environment:
    tree: FileTree
    reader: Reader
    interpreter: Interpreter
    system: System
    import_path: ImportPath
    variables: Mapping[str, str]

    @cached_property
    def installed(self) -> Installed:
        return Installed(self.tree, self.import_path.folders, self.prefix)

    @property
    def prefix(self) -> str:
        return self.import_path.prefix

    @property
    def is_conda(self) -> bool:
        return self.tree.is_dir(f"{self.prefix}/conda-meta")

    def summary(self) -> EnvironmentSummary:
        if self.system.lacks_python:
            return EnvironmentSummary(libc=str(self.system))
        return EnvironmentSummary(self.interpreter.path, self.interpreter.release, str(self.system))

    def library(self, path: str) -> Binary | None:
        """The file, if it is a readable shared object for the target's machine."""
        try:
            header = self.reader.header(self.tree.locate(path))
            ours = self.system.executable
            if (header.machine, header.bits) != (ours.machine, ours.bits):
                return None
            return self.reader.parse(header)
        except (OSError, ValueError, DamagedError):
            return None

    def find_module(self, dotted: str) -> str | None:
        """The package folder, extension module or .py file that `import dotted` would take."""
        return self.module_finder(self.import_path.folders).find(dotted)

    def module_finder(self, folders: Iterable[str]) -> ModuleFinder:
        return ModuleFinder(
            self.tree, folders, self.interpreter.suffixes, self.import_path.editable
        )


def discover(python: str | None, reader: Reader) -> Environment:
    """The environment of that interpreter on this machine; None stands for the running one."""
    tree, variables = FileTree(), dict(os.environ)
    interpreter = find_interpreter(python, variables)
    try:
        executable = reader.read(interpreter.path)
    except (OSError, DamagedError) as error:
        raise InputError(f"cannot read the interpreter {interpreter.path}: {error}") from None
    import_path = read_import_path(tree, interpreter, variables)
    if python is None:  # a build front end or the caller may have added folders
        added = [f for f in sys.path if os.path.isabs(f) and f not in import_path.folders]
        import_path = import_path._replace(folders=(*added, *import_path.folders))
    system = read_system(tree, executable.header)
    return Environment(tree, reader, interpreter, system, import_path, variables)
