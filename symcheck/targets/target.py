"""Everything about the place where a file is to be loaded."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from symcheck.errors import DamagedError
from symcheck.formats.header import Header
from symcheck.formats.image import Image
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.host.machine import local_gpus
from symcheck.packages.distributions import Distribution, Installed
from symcheck.platforms.platform import Platform, System
from symcheck.report.types import EnvironmentSummary
from symcheck.targets.import_path import ImportPath
from symcheck.targets.interpreter import Interpreter
from symcheck.targets.modules import ModuleFinder


@dataclass(frozen=True, eq=False, repr=False)
class Target:
    """The machine, interpreter, files and variables with which a file is to be loaded."""

    platform: Platform
    system: System  # with the processor
    tree: FileTree  # with the working directory
    reader: Reader
    interpreter: Interpreter
    import_path: ImportPath
    variables: Mapping[str, str]
    shared_folders: tuple[str, ...]  # those that are nobody's project, such as the home folder
    named_gpus: Sequence[str] | None = None  # None stands for this machine's
    named_driver: str = ""  # NVIDIA's, as nvidia-smi prints its version; by default this machine's
    stands_in_for: str = ""  # the Python and the platform, if this only has what tags promise
    doubt: str = ""  # why the real program may start with another Python, or other variables

    @cached_property
    def gpus(self) -> Sequence[str]:
        return local_gpus() if self.named_gpus is None else self.named_gpus

    @property
    def has_gpu(self) -> bool:
        return bool(self.gpus or self.named_driver)

    @property
    def is_this_machine(self) -> bool:
        return self.tree.locate("/") == "/"

    @property
    def markers(self) -> dict[str, str]:
        """The environment markers, for evaluating a requirement's conditions."""
        machine = self.system.processor.architecture
        return {
            **self.platform.markers,
            "platform_machine": self.platform.machine_names.get(machine, machine),
            "python_version": self.interpreter.series,
            "python_full_version": self.interpreter.release,
        }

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

    def header(self, path: str) -> Header:
        """Return a file's header, or for a fat file the target's slice. Raises OSError."""
        return self.reader.header(self.tree.locate(path)).slice_for(self.system.processor)

    def library(self, path: str) -> Image | None:
        """The file, if it is a readable shared object for the target's machine."""
        try:
            header = self.header(path)
            if not header.is_for(self.system.processor):
                return None
            return self.reader.parse(header)
        except (OSError, ValueError, DamagedError):
            return None

    def find_module(self, dotted: str) -> str | None:
        """The package folder, extension module or .py file that `import dotted` would take."""
        return self.module_finder(self.import_path.folders).find(dotted)

    def package_of(self, path: str) -> tuple[str, str]:
        """The folder that the file's package is imported from, and the package's dotted name."""
        folder = posixpath.dirname(self.tree.absolute(path))
        roots = [root for root in self.import_path.folders if f"{folder}/".startswith(f"{root}/")]
        root = max(roots, key=len, default=folder)
        while not roots and root != "/" and self.tree.is_file(f"{root}/__init__.py"):
            root = posixpath.dirname(root)
        return root, folder[len(root) :].strip("/").replace("/", ".")

    def module_at(self, path: str) -> str:
        """The dotted name under which that file would be imported."""
        name = posixpath.basename(path).partition(".")[0]
        return ".".join(filter(None, (self.package_of(path)[1], name.removeprefix("__init__"))))

    def lost_module(self, name: str, folders: Iterable[str]) -> tuple[Distribution, str] | None:
        """A module's file that a distribution lists in one of those folders, with its owner."""
        paths = (f"{folder}/{name}{end}" for folder in folders for end in self.interpreter.suffixes)
        return next(
            ((owner, path) for path in paths if (owner := self.installed.owner(path))), None
        )

    def lost_source(self, name: str, folders: Iterable[str]) -> tuple[Distribution, str] | None:
        """Return a source of that module that a RECORD lists in those folders, with its owner."""
        paths = (f"{folder}/{name}{end}" for folder in folders for end in (".py", "/__init__.py"))
        found = ((o, path) for path in paths for o in self.installed.owners_of_sources([path]))
        return next(found, None)

    def module_finder(self, folders: Iterable[str]) -> ModuleFinder:
        return ModuleFinder(self.tree, folders, self.interpreter, self.import_path)
