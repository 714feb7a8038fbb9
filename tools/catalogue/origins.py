"""Where each package is released, and which of its files are read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    oldest: str
    # A pattern for the paths, inside an archive, of the libraries to read.
    libraries: str
    # Projects, best first. Each version is read once, from the first project that has it.
    pip: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    # A pattern for the start of a conda package's build string.
    conda_builds: str = ""
    # How many parts of a conda version are upstream's.
    conda_parts: int = 4
    # Conda archives can only be read from the start, so stop at the first match.
    one_library: bool = False
    # Exports are recorded with their symbol versions.
    versioned: bool = False
    # Versions whose wheels do not all have one string ABI.
    mixed_abi: tuple[str, ...] = ()


ORIGINS = {
    "torch": Origin(
        "1.0",
        r"^torch/lib/lib(torch(_cpu|_python|_cuda|_cuda_cu|_cuda_cpp)?|c10(_cuda)?|shm"
        r"|caffe2(_gpu)?)\.so[.\d]*$",
        pip=("torch",),
    ),
    "tensorflow": Origin(
        "1.2",
        r"/(libtensorflow_(framework|cc)|_pywrap_tensorflow_internal"
        r"|lib_pywrap_tensorflow_common)\.so[.\d]*$",
        # The GPU build comes first, since only it tells which CUDA and cuDNN go with a release.
        pip=("tensorflow-gpu", "tensorflow", "tensorflow-cpu"),
        # Those for Python 3.7 have the new one, the others the old.
        mixed_abi=("1.13.1", "1.13.2", "1.14.0"),
    ),
    "cudnn": Origin(
        "0",
        r"(^|/)libcudnn\.so[.\d]+$",
        pip=("nvidia-cudnn-cu12", "nvidia-cudnn-cu13", "nvidia-cudnn-cu11"),
        conda=("cudnn",),
        one_library=True,
    ),
    "nccl": Origin(
        "0",
        r"(^|/)libnccl\.so[.\d]+$",
        pip=("nvidia-nccl-cu13", "nvidia-nccl-cu12", "nvidia-nccl-cu11"),
        conda=("nccl",),
        conda_parts=3,
        one_library=True,
    ),
    "nvjitlink": Origin(
        "0",
        r"(^|/)libnvJitLink\.so[.\d]+$",
        pip=("nvidia-nvjitlink", "nvidia-nvjitlink-cu12"),
        conda=("libnvjitlink",),
        one_library=True,
    ),
    "cuda-runtime": Origin(
        "0",
        r"(^|/)libcudart\.so[.\d]+$",
        pip=("nvidia-cuda-runtime", "nvidia-cuda-runtime-cu12", "nvidia-cuda-runtime-cu11"),
        conda=("cuda-cudart", "cudatoolkit"),
        one_library=True,
    ),
    "cpython": Origin(
        "2.7",
        r"^(bin/python\d\.\d+m?|lib/libpython\d\.\d+m?\.so\.1\.0)$",
        conda=("python",),
        # PyPy, GraalPy, debug and free-threaded builds share the name `python`.
        conda_builds=r"(?!.*(pypy|graalpy|debug|_cp\d+t$))",
    ),
    "cpython-t": Origin(
        "3.13",
        r"^(bin/python\d\.\d+t?|lib/libpython\d\.\d+t\.so\.1\.0)$",
        conda=("python",),
        conda_builds=r"(?!.*debug).*_cp\d+t$",
    ),
    "libstdc++": Origin(
        "0",
        r"(^|/)libstdc\+\+\.so\.6\.[.\d]+$",
        conda=("libstdcxx", "libstdcxx-ng"),
        one_library=True,
        versioned=True,
    ),
    "glibc": Origin(
        "0",
        r"/lib(64)?/(lib(c|m|mvec|dl|rt|util|pthread|resolv|anl)|ld|ld-linux-x86-64)"
        r"(-[.\d]+\.so|\.so\.\d)$",
        conda=("sysroot_linux-64",),
        versioned=True,
    ),
}
