"""Linux as two platforms, one for each C library."""

from functools import partial

from symcheck.formats.elf.constants import PT_INTERP
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.header import Header
from symcheck.formats.kinds import Format
from symcheck.host.files import FileTree
from symcheck.host.machine import Machine
from symcheck.loading.failures import Refusal
from symcheck.platforms.linux import policy, spelling
from symcheck.platforms.linux.libraries import GLIBC, LIBRARIES, MUSL
from symcheck.platforms.linux.loader import LinuxLoader
from symcheck.platforms.linux.process import linux
from symcheck.platforms.linux.stand_in import stand_in_system
from symcheck.platforms.linux.system import read_system
from symcheck.platforms.platform import Platform, System, Tools

_REBUILD = "build it again with `-shared -fPIC`"
_REFUSALS = {
    Refusal.BAD_HEADER: ("has a damaged ELF header", None),
    Refusal.NOT_A_LIBRARY: ("is not a shared library", _REBUILD),
    Refusal.MISALIGNED: (
        "has misaligned segments",
        "strip it before running patchelf, never after",
    ),
    Refusal.DAMAGED: ("is damaged", None),
    Refusal.LOST_VARIABLES: ("has lost the memory for its variables", None),
    Refusal.NO_DLOPEN: ("was linked with `-z nodlopen`", "link it again without `-z nodlopen`"),
    Refusal.RELOCATION: ("has relocations that this loader cannot apply", _REBUILD),
    Refusal.STRAY_VERSION: (
        "asks for symbol versions of a library that it does not load",
        "link it again, or undo the `patchelf --remove-needed` or rename that left them behind",
    ),
}

# In a root that has no Python, one of these stands in for it. glibc's library is a program too.
STAND_IN_PROGRAMS = (
    *("lib64/libc.so.6", "lib/*-linux-*/libc.so.6", "lib/libc.so.6"),
    *("usr/lib64/libc.so.6", "usr/lib/*-linux-*/libc.so.6", "usr/lib/libc.so.6", "bin/sh"),
)

WITH_GLIBC = Platform(
    name="Linux",
    markers={"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"},
    format=Format.ELF,
    library_title="an ELF library",
    libc=GLIBC,
    other_libc=MUSL,
    libraries=LIBRARIES,
    spelling=spelling,
    tools=Tools(
        libraries="ldd {}",
        needs="readelf -d {}",
        stack="readelf -lW {} | grep GNU_STACK",
        mount="findmnt -T {}",
        libc_version="ldd --version",
        vendor="auditwheel repair {}",
    ),
    refusals=_REFUSALS,
    refuses_executable_stack="glibc 2.41",
    loader=LinuxLoader,
    static_tls_users=lambda process: linux(process).tls.placed,
    policies=policy.policies,
    policy_for=policy.policy_for,
    stand_in=partial(stand_in_system, is_musl=False),
)
WITH_MUSL = WITH_GLIBC._replace(
    libc=MUSL,
    other_libc=GLIBC,
    refuses_executable_stack="",
    stand_in=partial(stand_in_system, is_musl=True),
)


def identify(tree: FileTree, program: ElfHeader, machine: Machine) -> tuple[Platform, System]:
    system = read_system(tree, program, machine)
    return (WITH_MUSL if system.is_musl else WITH_GLIBC), system


def starts_a_loader(program: Header) -> bool:
    return isinstance(program, ElfHeader) and bool(program.of_type(PT_INTERP))
