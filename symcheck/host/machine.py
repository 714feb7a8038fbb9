"""This machine's hardware and kernel."""

import os
import re
import sys
from typing import NamedTuple

from symcheck.errors import InputError
from symcheck.host import disk
from symcheck.host.journal import noted
from symcheck.host.paths import ours


class Machine(NamedTuple):
    architecture: str
    cpu_features: frozenset[str] = frozenset()  # with the vendor's name, as /proc/cpuinfo has them
    page_size: int = 4096
    kernel: tuple[int, ...] = ()
    macos: tuple[int, ...] = ()  # the release, on a Mac
    system_folder: str = ""  # System32, on Windows


def this_machine() -> Machine:
    if sys.platform == "win32":
        return Machine("", system_folder=ours(os.environ.get("SYSTEMROOT", "C:")) + "/System32")
    name = os.uname()
    if sys.platform == "darwin":
        return Machine(name.machine, macos=_macos_release())
    try:
        with open("/proc/cpuinfo", encoding="ascii", errors="replace") as file:
            # Not the numbers: the clock's speed varies.
            features = frozenset(
                re.findall(r"\S*[A-Za-z]\S*", file.read(8192).partition("\n\n")[0])
            )
    except OSError:
        features = frozenset()
    kernel = tuple(map(int, re.findall(r"\d+", name.release)[:3]))
    return Machine(name.machine, features, os.sysconf("SC_PAGE_SIZE"), kernel)


def _macos_release() -> tuple[int, ...]:
    """Return the macOS release from its files: a Python for an older one is told 10.16."""
    import plistlib

    folder = "/System/Library/CoreServices"
    names = (".SystemVersionPlatform.plist", "SystemVersion.plist")
    with open(next(filter(os.path.exists, (f"{folder}/{name}" for name in names))), "rb") as file:
        return tuple(map(int, plistlib.load(file)["ProductVersion"].split(".")[:2]))


def shared_folders() -> tuple[str, ...]:
    """Places that hold many unrelated things, and so are nobody's project."""
    temporary = os.environ.get("TEMP" if os.name == "nt" else "TMPDIR", "/tmp")
    own = (disk.expanduser("~"), ours(temporary).rstrip("/"))
    return (*own, "/", "/tmp", "/var/tmp", "/home", "/opt", "/usr", "/usr/local")


def local_gpus() -> tuple[str, ...]:
    """The architectures of this machine's GPUs, asked of the driver's management library."""
    return _gpus_behind("/dev/nvidiactl")


@noted
def _gpus_behind(device_file: str) -> tuple[str, ...]:
    if not os.path.exists(device_file):
        return ()
    try:
        import ctypes

        nvml = ctypes.CDLL("libnvidia-ml.so.1")
        if nvml.nvmlInit_v2():
            return ()
        count, major, minor, found = ctypes.c_uint(), ctypes.c_int(), ctypes.c_int(), set()
        nvml.nvmlDeviceGetCount_v2(ctypes.byref(count))
        for index in range(count.value):
            device = ctypes.c_void_p()
            failed = nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(device))
            capability = (ctypes.byref(major), ctypes.byref(minor))
            if not failed and not nvml.nvmlDeviceGetCudaComputeCapability(device, *capability):
                found.add(f"sm_{major.value}{minor.value}")
        nvml.nvmlShutdown()
    except (ImportError, OSError, AttributeError):
        return ()
    return tuple(sorted(found))


def require_linux(feature: str) -> None:
    if sys.platform != "linux":
        raise InputError(f"{feature} works only on Linux; `symcheck check` works here too")
