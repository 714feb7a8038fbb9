"""Every platform, and which of them a program or a wheel is for."""

from collections.abc import Callable

from symcheck.errors import InputError
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.header import Header
from symcheck.formats.image import Image
from symcheck.formats.kinds import Format
from symcheck.host.files import FileTree
from symcheck.host.machine import Machine
from symcheck.platforms.linux import platform as linux
from symcheck.platforms.platform import Platform, System

LINUXES = (linux.WITH_GLIBC, linux.WITH_MUSL)


def platform_of(tree: FileTree, program: Header, machine: Machine) -> tuple[Platform, System]:
    """The platform that the program runs on, and that one's installation in the tree."""
    if isinstance(program, ElfHeader):
        return linux.identify(tree, program, machine)
    if program.format is Format.PE:
        from symcheck.platforms.windows.platform import identify
    elif program.format is Format.MACH_O:
        from symcheck.platforms.macos.platform import identify
    else:
        raise InputError(f"{program.path} is {program.format.value}")
    return identify(tree, program, machine)


def platform_named(name: str) -> Platform:
    """Return a platform by its libc, wheel family or log dialect. The default is glibc's."""
    # Imported late, as most checks are of Linux files.
    if name in ("win", "windows"):
        from symcheck.platforms.windows.platform import WINDOWS

        return WINDOWS
    if name in ("macosx", "macos"):
        from symcheck.platforms.macos.platform import MACOS

        return MACOS
    named = (p for p in LINUXES if name in (p.libc.name, p.libc.wheel_family))
    return next(named, linux.WITH_GLIBC)


def stand_in_program(tree: FileTree, read: Callable[[str], Image | None]) -> str | None:
    """Some program of the system's own, which tells its platform where there is no Python."""
    for pattern in linux.STAND_IN_PROGRAMS:
        for path in tree.glob("/", pattern):
            if (program := read(path)) and linux.starts_a_loader(program.header):
                return path
    return None
