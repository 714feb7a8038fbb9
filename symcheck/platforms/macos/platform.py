"""macOS as a platform."""

from symcheck.errors import InputError
from symcheck.formats.header import Header
from symcheck.formats.kinds import Format
from symcheck.formats.macho.header import MachHeader
from symcheck.host.files import FileTree
from symcheck.host.machine import Machine
from symcheck.loading.failures import Refusal
from symcheck.platforms.macos import spelling
from symcheck.platforms.macos.libraries import LIBRARIES, policy_for, release_with
from symcheck.platforms.macos.loader import MacLoader
from symcheck.platforms.macos.system import MacSystem
from symcheck.platforms.platform import Libc, Platform, System, Tools

_LIBC = Libc("macOS", "macosx", names="(?!)", loaders="(?!)", title="libSystem")
_LATEST = (26, 0)

MACOS = Platform(
    name="macOS",
    markers={"sys_platform": "darwin", "platform_system": "Darwin", "os_name": "posix"},
    format=Format.MACH_O,
    library_title="a Mach-O library",
    libc=_LIBC,
    other_libc=_LIBC,
    libraries=LIBRARIES,
    spelling=spelling,
    tools=Tools(
        libraries="otool -L {}",
        needs="otool -l {}",
        stack="otool -hv {}",
        mount="df {}",
        libc_version="sw_vers -productVersion",
        vendor="delocate-wheel {}",
    ),
    refusals={
        Refusal.BAD_HEADER: ("has load commands that dyld refuses", None),
        Refusal.DAMAGED: ("is damaged", None),
        Refusal.MISALIGNED: (
            "has a string pool that is not aligned to 8 bytes, which macOS refuses from 27",
            "build it without `llvm-strip`; with Cargo, set `CARGO_PROFILE_RELEASE_STRIP=none`",
        ),
        Refusal.NOT_A_LIBRARY: ("is not a dylib", "link it with `-dynamiclib`"),
        Refusal.REPEATED: (
            "names a run path or a library twice, which macOS refuses from 15.4",
            "link it with each only once; `install_name_tool -delete_rpath` takes one copy out",
        ),
    },
    refuses_executable_stack="",
    loader=MacLoader,
    static_tls_users=lambda process: (),
    policies=lambda tag: (),
    policy_for=policy_for,
    stand_in=lambda tree, tag, python: MacSystem(tag.processor, tag.libc, False, python, True),
    own_modules=("_scproxy",),
    release_with=release_with,
)


def identify(tree: FileTree, program: Header, machine: Machine) -> tuple[Platform, System]:
    """Return the platform and system. A Python from elsewhere gets the latest macOS."""
    slices = program.slices if isinstance(program, MachHeader) else ()
    native = (s.cpu for s in slices if s.cpu and s.cpu.architecture == machine.architecture)
    processor = next(native, program.processor) if machine.macos else program.processor
    if processor is None:
        raise InputError(f"{program.path} is damaged")
    return MACOS, MacSystem(processor, machine.macos or _LATEST, bool(machine.macos))
