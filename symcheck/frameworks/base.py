"""What symcheck needs to know of a framework. Nothing here imports one."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar, Protocol, Self

from symcheck.formats.elf.symbols import Image
from symcheck.loading.process import Load
from symcheck.packages.distributions import Distribution
from symcheck.report import Flags
from symcheck.targets.target import Target

ABI_MACRO = "_GLIBCXX_USE_CXX11_ABI"


def abi_flag(abi: int) -> str:
    return f"-D{ABI_MACRO}={abi}"


def weigh_string_abi(image: Image) -> int:
    """The ABI that most of a library's names show; a few stray ones prove nothing."""
    count = image.symbols.count_names
    return int(count("St7__cxx11") + count("B5cxx11") > count("RKSs") + count("ESs") + count("NSs"))


def library_flag(target: Target, path: str) -> str:
    """`-lfoo` where that leads the linker to this file, and `-l:libfoo.so.1` where it does not."""
    folder, name = os.path.split(path)
    stem = name.partition(".so")[0]
    plain, tree = os.path.join(folder, f"{stem}.so"), target.tree
    if stem.startswith("lib") and stem[3:] and tree.real_path(plain) == tree.real_path(path):
        return f"-l{stem[3:]}"
    return f"-l:{name}"


class Opener(Protocol):
    def __call__(
        self, path: str, *, is_global: bool = False, lazy: bool = False, required: bool = True
    ) -> Load: ...


class Framework(ABC):
    """One installed copy. The class alone says which files belong to the framework."""

    module: ClassVar[str]
    title: ClassVar[str]
    distribution_names: ClassVar[str]  # a pattern for the usual names of its distribution
    library_names: ClassVar[str]  # a pattern for its libraries' names
    own_symbols: ClassVar[str]  # a pattern for mangled names that only it would define
    # Whether other people's code commonly lives in its namespaces too.
    shares_namespace: ClassVar[bool]

    def __init__(self, target: Target, folder: str) -> None:
        self.target, self.folder = target, folder

    def __str__(self) -> str:
        return f"{self.title} {self.version}".strip()

    @classmethod
    def locate(cls, target: Target) -> Self | None:
        for folder in filter(None, cls.candidate_folders(target)):
            found = cls(target, folder)
            if found.libraries or found.entry_module:
                return found
        return None

    @classmethod
    def candidate_folders(cls, target: Target) -> Iterable[str | None]:
        return [target.find_module(cls.module)]

    @classmethod
    def has_library(cls, name: str) -> bool:
        return bool(re.match(cls.library_names, os.path.basename(name)))

    @classmethod
    def has_symbol(cls, name: str) -> bool:
        return bool(re.match(cls.own_symbols, name))

    @classmethod
    def claims(cls, image: Image) -> bool:
        """Whether the file was evidently built against this framework."""
        uses_it = re.search(rf"\0(?:{cls.own_symbols})", image.import_list)
        return bool(uses_it) or any(map(cls.has_library, image.needed))

    @cached_property
    def distribution(self) -> Distribution | None:
        """Whichever name it was installed under. Of two that share the folder, the one that won."""
        installed = self.target.installed
        beside = os.path.dirname(self.folder)
        named = [
            found
            for found in installed.all
            if re.fullmatch(self.distribution_names, found.name)
            and os.path.dirname(found.record) == beside
        ]
        if len(named) == 1:
            return named[0]
        owners = installed.owners(self.entry_module or self.libraries[0])
        stated = [found for found in owners or named if found.version == self.stated_version()]
        return next(iter(stated or owners or named), None)

    @cached_property
    def version(self) -> str:
        return self.distribution.version if self.distribution else self.stated_version()[:200]

    @cached_property
    def string_abi(self) -> int | None:
        main = self.target.library(next(iter(self.libraries), self.entry_module or ""))
        return weigh_string_abi(main) if main else None

    @cached_property
    def images(self) -> dict[str, Image]:
        """Every file whose exports an extension might be meant to reach."""
        paths = (*self.libraries, *filter(None, [self.entry_module]))
        return {path: found for path in paths if (found := self.target.library(path))}

    def read(self, name: str) -> str:
        """One of its text files; empty if it has no such file."""
        return self.target.tree.read_text(f"{self.folder}/{name}")

    def link_flags(self, libraries: Iterable[str]) -> list[str]:
        paths = list(libraries)
        folders = dict.fromkeys(f"-L{os.path.dirname(path)}" for path in paths)
        return [*folders, *(library_flag(self.target, path) for path in paths)]

    def link_note(self, library: str) -> str | None:
        """Why this library has to be linked, where that surprises people."""
        return None

    @cached_property
    @abstractmethod
    def libraries(self) -> tuple[str, ...]:
        """Those that an extension may link, the most basic first."""

    @cached_property
    @abstractmethod
    def entry_module(self) -> str | None:
        """The extension module that its import loads."""

    @property
    @abstractmethod
    def standard_flag(self) -> str:
        """The C++ standard that it was built with."""

    @property
    @abstractmethod
    def has_cuda(self) -> bool: ...

    @abstractmethod
    def stated_version(self) -> str:
        """The version that its own files give; empty if they give none."""

    @abstractmethod
    def load(self, open_library: Opener) -> None:
        """Open what its import opens, in the same way."""

    @abstractmethod
    def flags(self) -> Flags: ...
