"""This machine's hardware and kernel."""

import os
import re
from typing import NamedTuple


class Machine(NamedTuple):
    architecture: str
    cpu_features: frozenset[str] = frozenset()  # with the vendor's name, as /proc/cpuinfo has them
    page_size: int = 4096
    kernel: tuple[int, ...] = ()
    macos: tuple[int, ...] = ()  # the release, on a Mac
    system_folder: str = ""  # System32, on Windows


def this_machine() -> Machine:
    try:
        with open("/proc/cpuinfo", encoding="ascii", errors="replace") as file:
            features = frozenset(file.read(8192).partition("\n\n")[0].split())
    except OSError:
        features = frozenset()
    name = os.uname()
    kernel = tuple(map(int, re.findall(r"\d+", name.release)[:3]))
    return Machine(name.machine, features, os.sysconf("SC_PAGE_SIZE"), kernel)


def shared_folders() -> tuple[str, ...]:
    """Places that hold many unrelated things, and so are nobody's project."""
    own = (os.path.expanduser("~"), os.environ.get("TMPDIR", "/tmp").rstrip("/"))
    return (*own, "/", "/tmp", "/var/tmp", "/home", "/opt", "/usr", "/usr/local")


def local_gpus() -> list[str]:
    """The architectures of this machine's GPUs, asked of the driver's management library."""
    if not os.path.exists("/dev/nvidiactl"):
        return []
    import ctypes

    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
        if nvml.nvmlInit_v2():
            return []
        count, major, minor, found = ctypes.c_uint(), ctypes.c_int(), ctypes.c_int(), set()
        nvml.nvmlDeviceGetCount_v2(ctypes.byref(count))
        for index in range(count.value):
            device = ctypes.c_void_p()
            failed = nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(device))
            capability = (ctypes.byref(major), ctypes.byref(minor))
            if not failed and not nvml.nvmlDeviceGetCudaComputeCapability(device, *capability):
                found.add(f"sm_{major.value}{minor.value}")
        nvml.nvmlShutdown()
    except (OSError, AttributeError):
        return []
    return sorted(found)
