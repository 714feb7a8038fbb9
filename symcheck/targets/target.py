"""Everything about the place where a file is to be loaded."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from symcheck.errors import DamagedError, InputError
from symcheck.formats.elf.symbols import Image
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.packages.distributions import Installed
from symcheck.platforms.linux.system import System, read_system
from symcheck.report import EnvironmentSummary
from symcheck.targets.import_path import ImportPath, read_import_path
from symcheck.targets.interpreter import Interpreter, find_interpreter
from symcheck.targets.modules import ModuleFinder


@dataclass(frozen=True, eq=False)
class Target:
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

    def library(self, path: str) -> Image | None:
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


def discover(python: str | None, reader: Reader) -> Target:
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
    return Target(tree, reader, interpreter, system, import_path, variables)
