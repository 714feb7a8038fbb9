"""NVIDIA's libraries: their names, where they get installed, and how to tell their versions."""

import os
import re
from typing import NamedTuple

from symcheck.targets.target import Target

DRIVER_LIBRARIES = ("libcuda.so.1", "libcuda.so", "libnvidia-ml.so.1", "libnvcuvid.so.1")

# The start of a library's name, and the part of the wheel's name that follows `nvidia-`.
WHEELS = {
    "cudnn": "cudnn",
    "cudart": "cuda-runtime",
    "cublas": "cublas",
    "cufft": "cufft",
    "cufile": "cufile",
    "cupti": "cuda-cupti",
    "curand": "curand",
    "cusolver": "cusolver",
    "cusparseLt": "cusparselt",
    "cusparse": "cusparse",
    "nccl": "nccl",
    "npp": "npp",
    "nvJitLink": "nvjitlink",
    "nvjpeg": "nvjpeg",
    "nvrtc": "cuda-nvrtc",
    "nvshmem": "nvshmem",
    "nvToolsExt": "nvtx",
}
# These take their SONAME's number from CUDA's major version.
_NUMBERED_AS_CUDA = ("cudart", "cublas", "cupti", "npp", "nvJitLink", "nvjpeg", "nvrtc")
_FIRST_WITH_WHEELS, _FIRST_WITHOUT_SUFFIX = 11, 13
_KEEP_SUFFIX = ("cudnn", "nccl", "cusparseLt", "nvshmem")


class CudnnCopy(NamedTuple):
    path: str
    version: str  # as exact as can be told; may be only the major, or empty
    source: str  # what told it


def family(name: str) -> str | None:
    """`cublas` for libcublasLt.so.12; None if it is not one of NVIDIA's."""
    file_name = os.path.basename(name)
    return next((stem for stem in WHEELS if file_name.startswith(f"lib{stem}")), None)


def is_driver(name: str) -> bool:
    return name in DRIVER_LIBRARIES or name.startswith("libnvidia-")


def is_stub(path: str) -> bool:
    """CUDA ships libraries of empty functions, to link against where there is no driver."""
    return "/stubs/" in path


def soname_version(name: str) -> str:
    return name.partition(".so.")[2]


def cuda_major(library_names: list[str]) -> int | None:
    for name in library_names:
        number = soname_version(name).partition(".")[0]
        if family(name) in _NUMBERED_AS_CUDA and number.isdecimal():
            return int(number)
    return None


def wheel_for(name: str, cuda: int | None) -> str | None:
    """The wheel that has this library, if NVIDIA has published one."""
    stem = family(name)
    if stem is None or cuda is None or cuda < _FIRST_WITH_WHEELS:
        return None
    if cuda >= _FIRST_WITHOUT_SUFFIX and stem not in _KEEP_SUFFIX:
        major = soname_version(name).partition(".")[0]
        return f"nvidia-{WHEELS[stem]}" + f"=={major}.*" * (stem in _NUMBERED_AS_CUDA)
    return f"nvidia-{WHEELS[stem]}-cu{cuda}"


def toolkit_folders(target: Target) -> list[str]:
    tree, variables = target.tree, target.variables
    homes = [
        variables[name] for name in ("CUDA_HOME", "CUDA_PATH", "CUDNN_PATH") if name in variables
    ]
    homes += [*tree.glob("/usr/local", "cuda*"), *tree.glob("/opt", "cuda*"), target.prefix]
    places = ("lib64", "lib", "extras/CUPTI/lib64", "targets/*/lib", "lib64/stubs", "lib/stubs")
    return [folder for home in homes for place in places for folder in tree.glob(home, place)]


def identify_cudnn(target: Target, path: str) -> CudnnCopy:
    """What the file really is, whatever name it answers to."""
    real = target.tree.real_path(path)
    image = target.library(real)
    major = soname_version(image.soname or "") if image else ""
    owner = target.installed.owner(real)
    folder = os.path.dirname(real)
    headers = [
        os.path.join(include, name)
        for include in (f"{os.path.dirname(folder)}/include", folder, "/usr/include")
        for name in ("cudnn_version.h", "cudnn.h")
    ]
    claims = [
        (soname_version(os.path.basename(real)), "its file name"),
        (owner.version if owner and "cudnn" in owner.name else "", f"the package {owner}"),
        *((_header_version(target, header), header) for header in headers),
        (major, "its SONAME"),
    ]
    # A header or a name may be left from another version, so each must agree with the SONAME.
    believed = [claim for claim in claims if claim[0] and f"{claim[0]}.".startswith(f"{major}.")]
    believed = believed or [claim for claim in claims if claim[0] and not major]
    version, source = max(believed, key=lambda claim: min(claim[0].count("."), 2), default=("", ""))
    return CudnnCopy(real, version, "its SONAME" if version == major else source)


def _header_version(target: Target, path: str) -> str:
    text = target.tree.read_text(path, 1 << 16)
    return ".".join(re.findall(r"#define\s+CUDNN_(?:MAJOR|MINOR|PATCHLEVEL)\s+(\d{1,9})", text)[:3])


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
