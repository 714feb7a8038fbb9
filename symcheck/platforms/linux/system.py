"""The target's dynamic loader, read as data: its kind, its version and what was built into it."""

import os
import posixpath
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from symcheck.errors import InputError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.header import Processor
from symcheck.host.files import FileTree
from symcheck.host.machine import Machine
from symcheck.loading.process import Process
from symcheck.platforms.linux.cpu import Cpu, cpu_for
from symcheck.platforms.linux.features import Feature
from symcheck.platforms.linux.ld_cache import LibraryCache

if TYPE_CHECKING:
    from symcheck.platforms.linux.policy import Policy

_LOCAL_FOLDERS = ("/usr/local/lib", "/usr/local/lib64", "/usr/lib64", "/lib64")
_MUSL_FOLDERS = "/lib:/usr/local/lib:/usr/lib"


@dataclass(eq=False, repr=False)
class LinuxSystem:
    """A `System`, with what its loader has built in."""

    tree: FileTree
    machine: Machine
    executable: ElfHeader  # sets the class, byte order and machine that libraries must have
    loader_path: str
    is_musl: bool
    version: tuple[int, ...]
    default_folders: tuple[str, ...]
    checks_machine_first: bool = False  # Debian's patch, which Ubuntu has too
    lacks_python: bool = False  # without a stand-in, any name in its C API is then taken to exist
    loader_content: bytes = b""
    stand_in: Process | None = None  # takes the place of any process that it would start
    promise: "Policy | None" = None  # the versions that the stand-in's libraries have

    def __str__(self) -> str:
        return f"{'musl' if self.is_musl else 'glibc'} {'.'.join(map(str, self.version))}".strip()

    @cached_property
    def processor(self) -> Processor:
        return self.executable.processor

    @property
    def cpu_level(self) -> int:
        return 0 if self.stand_in else self.cpu.level

    @property
    def cpu_features(self) -> frozenset[str]:
        is_native = self.processor.architecture == self.machine.architecture
        return self.machine.cpu_features if is_native else frozenset()

    def library_folders(self) -> list[str]:
        if self.stand_in:
            return []
        listed = map(posixpath.dirname, self.cache.paths())
        return list(dict.fromkeys((*self.default_folders, *listed, *_LOCAL_FOLDERS)))

    def places_of(self, name: str) -> list[str]:
        cached = self.cache.find(name, self.subfolders)
        return [*filter(None, [cached]), *(f"{folder}/{name}" for folder in self.default_folders)]

    def without_python(self) -> "LinuxSystem":
        return replace(self, lacks_python=True)

    def is_glibc_from(self, major: int, minor: int) -> bool:
        return not self.is_musl and self.version >= (major, minor)

    def has(self, feature: Feature) -> bool:
        if feature not in self._features:
            self._features[feature] = feature.value in self.loader_content
        return self._features[feature]

    @cached_property
    def _features(self) -> dict[Feature, bool]:
        return {}

    @cached_property
    def page_size(self) -> int:
        is_native = self.processor.architecture == self.machine.architecture
        return self.machine.page_size if is_native else 4096

    @property
    def lib_token(self) -> str:
        """The value of $LIB: the first default folder, less its prefix."""
        return next(iter(self.default_folders), "lib").removeprefix("/usr/").strip("/")

    @cached_property
    def cpu(self) -> Cpu:
        cpu = cpu_for(self.processor.architecture, self.machine.cpu_features)
        if cpu.level and not self.is_glibc_from(2, 26):  # it took the kernel's word for it
            return cpu._replace(platform="x86_64", legacy_capabilities=())
        return cpu

    @cached_property
    def subfolders(self) -> tuple[str, ...]:
        if self.is_musl:
            return ()
        levels = self.cpu.level_folders() if self.has(Feature.HWCAPS_FOLDERS) else ()
        return levels + (() if self.version >= (2, 37) else self.cpu.legacy_folders())

    @cached_property
    def cache(self) -> LibraryCache:
        content = b"" if self.is_musl or self.stand_in else self.tree.read_bytes("/etc/ld.so.cache")
        return LibraryCache(content, self.executable)


def read_system(tree: FileTree, executable: ElfHeader, machine: Machine) -> LinuxSystem:
    named = executable.of_type(elf.PT_INTERP)
    if not named:
        raise InputError(f"{executable.path} is linked statically, so it loads no extensions")
    path = os.fsdecode(executable.read(named[0].offset, 4096).partition(b"\0")[0])
    content = tree.read_bytes(path)
    if not content:
        raise InputError(f"the interpreter's dynamic loader, {path}, is missing")
    if b"musl libc" in content:
        return _read_musl_system(tree, machine, executable, path, content)
    folders = _built_in_folders(content)
    if not folders:
        raise InputError(f"{path} is neither glibc's loader nor musl's")
    version = _glibc_version(content) or _c_library_version(tree, folders)
    debian = b"Debian GLIBC" in content or b"Ubuntu GLIBC" in content or "-linux-" in folders[0]
    return LinuxSystem(
        tree, machine, executable, path, False, version, folders, debian, loader_content=content
    )


def _built_in_folders(content: bytes) -> tuple[str, ...]:
    """Find the default folders in the loader's bytes: a run of strings that end in a slash."""
    folder = rb"/[\w./+-]{1,300}/\0"
    runs = re.findall(folder + rb"(?:" + folder + rb")*", content)
    longest = max((run for run in runs if b"lib" in run), key=len, default=b"")
    return tuple(dict.fromkeys(os.fsdecode(name[:-1]) for name in longest.split(b"\0")[:-1]))


def _glibc_version(content: bytes) -> tuple[int, ...]:
    found = re.search(rb"release version (\d+)\.(\d+)", content)
    return (int(found[1]), int(found[2])) if found else ()


def _c_library_version(tree: FileTree, folders: tuple[str, ...]) -> tuple[int, ...]:
    """Return glibc's version from libc.so.6, since the loader states it only from 2.33 on."""
    for path in (f"{folder}/libc.so.6" for folder in folders):
        if version := _glibc_version(tree.read_bytes(path)):
            return version
    raise InputError(f"no C library in {', '.join(folders)}")


def _read_musl_system(
    tree: FileTree, machine: Machine, executable: ElfHeader, path: str, content: bytes
) -> LinuxSystem:
    prefix = posixpath.dirname(posixpath.dirname(path)).rstrip("/")
    settings = f"{prefix}/etc/{posixpath.basename(path).partition('.so')[0]}.path"
    listed = tree.read_text(settings) if tree.is_file(settings) else _MUSL_FOLDERS
    found = re.search(rb"\0(1\.\d\.\d{1,2})\0", content)
    version = tuple(map(int, found[1].split(b"."))) if found else ()
    folders = tuple(filter(None, re.split("[:\n]", listed)))
    return LinuxSystem(tree, machine, executable, path, True, version, folders)
