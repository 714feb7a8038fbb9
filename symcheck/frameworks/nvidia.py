"""NVIDIA's libraries: their names, their wheels, and where they get installed."""

import os
from itertools import groupby

from symcheck.formats.image import Image
from symcheck.formats.names import stem_of, version_in
from symcheck.targets.target import Target

DRIVER_LIBRARIES = ("libcuda.so.1", "libcuda.so", "libnvidia-ml.so.1", "libnvcuvid.so.1")

# The catalogue's packages, apart from cuDNN, by the names that people know.
TITLES = {"nccl": "NCCL", "nvjitlink": "nvJitLink", "cuda-runtime": "CUDA"}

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

_OPENED_NAME = rb"lib(?:cu|nv|nccl|npp)[A-Za-z_]{0,40}\.so(?:\.\d+)*(?=\0)"


def family(name: str) -> str | None:
    """`cublas` for libcublasLt.so.12; None if it is not one of NVIDIA's."""
    file_name = os.path.basename(name)
    return next((stem for stem in WHEELS if file_name.startswith(f"lib{stem}")), None)


def is_driver(name: str) -> bool:
    return name in DRIVER_LIBRARIES or name.startswith("libnvidia-")


def is_stub(path: str) -> bool:
    """CUDA ships libraries of empty functions, to link against where there is no driver."""
    return "/stubs/" in path


def cuda_major(library_names: list[str]) -> int | None:
    for name in library_names:
        number = version_in(name).partition(".")[0]
        if family(name) in _NUMBERED_AS_CUDA and number.isdecimal():
            return int(number)
    return None


def opened_by(image: Image) -> list[list[str]]:
    """For each library that the file names only in its strings, the spellings that it tries."""
    if not image.imports_any("dlopen", "dlmopen"):
        return []
    named = set(filter(family, image.strings_matching(_OPENED_NAME))) - {*image.needed, image.name}
    return [list(group) for _, group in groupby(sorted(named), key=stem_of)]


def wheel_for(name: str, cuda: int | None) -> str | None:
    """The wheel that has this library, if NVIDIA has published one."""
    stem = family(name)
    if stem is None or cuda is None or cuda < _FIRST_WITH_WHEELS:
        return None
    if cuda >= _FIRST_WITHOUT_SUFFIX and stem not in _KEEP_SUFFIX:
        major = version_in(name).partition(".")[0]
        pin = f"=={major}.*" if stem in _NUMBERED_AS_CUDA else ""
        return f"nvidia-{WHEELS[stem]}{pin}"
    return f"nvidia-{WHEELS[stem]}-cu{cuda}"


def toolkit_folders(target: Target) -> list[str]:
    tree, variables = target.tree, target.variables
    homes = [
        variables[name] for name in ("CUDA_HOME", "CUDA_PATH", "CUDNN_PATH") if name in variables
    ]
    homes += [*tree.glob("/usr/local", "cuda*"), *tree.glob("/opt", "cuda*"), target.prefix]
    places = ("lib64", "lib", "extras/CUPTI/lib64", "targets/*/lib", "lib64/stubs", "lib/stubs")
    return [folder for home in homes for place in places for folder in tree.glob(home, place)]
