"""Windows as a platform."""

from symcheck.errors import InputError
from symcheck.formats.header import Header
from symcheck.formats.kinds import Format
from symcheck.host.files import FileTree
from symcheck.host.machine import Machine
from symcheck.loading.failures import Refusal
from symcheck.platforms.platform import Libc, Platform, System, Tools
from symcheck.platforms.windows import spelling
from symcheck.platforms.windows.libraries import LIBRARIES, policy_for
from symcheck.platforms.windows.loader import WindowsLoader
from symcheck.platforms.windows.system import WindowsSystem

_LIBC = Libc("Windows", "win", names="(?!)", loaders="(?!)", title="Windows' C runtime")

WINDOWS = Platform(
    name="Windows",
    markers={"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"},
    format=Format.PE,
    library_title="a DLL",
    libc=_LIBC,
    other_libc=_LIBC,
    libraries=LIBRARIES,
    spelling=spelling,
    tools=Tools(
        libraries="dumpbin /dependents {}",
        needs="dumpbin /imports {}",
        stack="dumpbin /headers {}",
        mount="icacls {}",
        libc_version="cmd /c ver",
        vendor="delvewheel repair {}",
    ),
    refusals={
        Refusal.BAD_HEADER: ("has a damaged header, or holds no machine code", None),
        Refusal.DAMAGED: ("is damaged", None),
    },
    refuses_executable_stack="",
    loader=WindowsLoader,
    static_tls_users=lambda process: (),
    policies=lambda tag: (),
    policy_for=policy_for,
    stand_in=lambda tree, tag, python: WindowsSystem(tag.processor, "", python, lacks_python=True),
    machine_names={"x86_64": "AMD64", "i686": "x86", "arm64": "ARM64"},
    usual_variables={"PATH": "", "SYSTEMROOT": "C:\\Windows", "OS": "Windows_NT"},
    own_modules=("nt", "msvcrt", "winreg", "winsound", "_winapi", "_overlapped", "_wmi"),
)


def identify(tree: FileTree, program: Header, machine: Machine) -> tuple[Platform, System]:
    if program.processor is None:
        raise InputError(f"{program.path} is damaged")
    folder, narrow = machine.system_folder, f"{machine.system_folder}/../SysWOW64"
    if folder and program.processor.bits == 32 and tree.is_dir(narrow):
        folder = tree.absolute(narrow)
    return WINDOWS, WindowsSystem(program.processor, folder)
