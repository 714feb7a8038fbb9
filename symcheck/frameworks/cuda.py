"""Building with CUDA: its headers, its runtime, and the GPUs that each nvcc compiles for."""

import os
import posixpath
import re
from collections.abc import Iterable

from symcheck.targets.target import Target

HEADERS = (
    r"cuda(_\w+)?\.h$|cuda/include/|(cublas|cufft|curand|cusolver|cusparse|nvrtc)\w*\.h$"
    r"|(device_launch_parameters|driver_types|vector_types|cuComplex)\.h$|crt/host_\w+\.h$"
)

# For each range of architectures, the CUDA that brought it and the one that dropped it.
# From the release notes of the CUDA toolkit.
_NEVER = (99,)
_ARCHITECTURES = {
    (20, 21): ((3, 0), (9, 0)),
    (30,): ((4, 2), (11, 0)),
    (32, 35, 37): ((5, 0), (12, 0)),
    (50, 52, 53): ((6, 0), (13, 0)),
    (60, 61, 62): ((8, 0), (13, 0)),
    (70, 72): ((9, 0), (13, 0)),
    (75,): ((10, 0), _NEVER),
    (80,): ((11, 0), _NEVER),
    (86,): ((11, 1), _NEVER),
    (87,): ((11, 4), _NEVER),
    (89, 90): ((11, 8), _NEVER),
    (100, 120): ((12, 8), _NEVER),
    (101,): ((12, 8), (13, 0)),  # then renumbered to 110
    (103, 121): ((12, 9), _NEVER),
    (88, 110): ((13, 0), _NEVER),
}
RELEASES = sorted({first for first, _ in _ARCHITECTURES.values()}, reverse=True)


def architectures_of(release: tuple[int, ...]) -> list[int]:
    rows = _ARCHITECTURES.items()
    return sorted(n for numbers, (first, end) in rows if first <= release < end for n in numbers)


def lifetime(architecture: int) -> str | None:
    for numbers, (first, end) in _ARCHITECTURES.items():
        if architecture in numbers:
            event = (
                f"came in CUDA {first[0]}.{first[1]}" if end is _NEVER else f"went in CUDA {end[0]}"
            )
            return f"sm_{architecture} {event}"
    return None


def toolkit(target: Target) -> str | None:
    """The folder of the toolkit that a build would use, in torch.utils.cpp_extension's order."""
    tree, variables = target.tree, target.variables
    compilers = (f"{folder}/nvcc" for folder in os.get_exec_path(variables))
    homes = [
        *(variables[name] for name in ("CUDA_HOME", "CUDA_PATH") if variables.get(name)),
        *(
            posixpath.dirname(posixpath.dirname(tree.real_path(p)))
            for p in compilers
            if tree.exists(p)
        ),
        "/usr/local/cuda",
        *reversed(tree.glob("/usr/local", "cuda-*")),
        "/opt/cuda",
    ]
    # conda keeps the headers under `targets`.
    places = (place for home in homes for place in (home, *tree.glob(home, "targets/*")))
    return next((p.rstrip("/") for p in places if tree.exists(f"{p}/include/cuda_runtime.h")), None)


def toolkit_version(target: Target) -> str | None:
    home = toolkit(target)
    header = target.tree.read_text(f"{home}/include/cuda_runtime_api.h") if home else ""
    stated = re.search(r"#define CUDART_VERSION +(\d{1,2})(\d\d)\d\b", header)
    return f"{stated[1]}.{int(stated[2])}" if stated else None


def compiler(target: Target) -> str:
    """Return nvcc's bare name, or its path if it is not on PATH."""
    exists, home = target.tree.exists, toolkit(target)
    is_on_path = any(exists(f"{folder}/nvcc") for folder in os.get_exec_path(target.variables))
    return f"{home}/bin/nvcc" if home and not is_on_path else "nvcc"


def is_cuda_source(path: str) -> bool:
    """Whether a path is a CUDA source. TensorFlow's end in `.cu.cc`."""
    return ".cu." in f"{posixpath.basename(path)}."


def include_folders(target: Target) -> list[str]:
    """Return the toolkit's include folder, then those of NVIDIA's wheels."""
    home = toolkit(target)
    return [*([f"{home}/include"] if home else []), *_in_wheels(target, "include")]


def folders_with(target: Target, headers: Iterable[str]) -> list[str]:
    """Return the first include folder that has each of the headers."""
    folders = include_folders(target)
    having = ([f for f in folders if target.tree.exists(f"{f}/{header}")] for header in headers)
    return list(dict.fromkeys(found[0] for found in having if found))


def runtime(target: Target) -> str | None:
    """The libcudart that goes with those headers."""
    home = toolkit(target)
    places = ("lib64/libcudart.so", "lib/libcudart.so", "lib/*/libcudart.so")
    own = [path for place in places for path in target.tree.glob(home, place)] if home else []
    return next(iter([*own, *_in_wheels(target, "lib/libcudart.so.*")]), None)


def runtime_flags(target: Target) -> list[str]:
    """Return the flags that link libcudart, with a search path if the loader needs one."""
    path, spelling, tree = runtime(target), target.platform.spelling, target.tree
    image = target.library(path or "")
    if path is None or image is None:
        return []
    folder = posixpath.dirname(path)
    flags = [spelling.folder_flag(folder), spelling.library_flag(tree, path)]
    is_found = any(map(tree.exists, target.system.places_of(image.name or "")))
    return flags if is_found else [*flags, spelling.search_flag(folder)]


def _in_wheels(target: Target, pattern: str) -> list[str]:
    sites = target.import_path.site_packages
    return [path for site in sites for path in target.tree.glob(site, f"nvidia/*/{pattern}")]
