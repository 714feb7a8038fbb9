"""Libraries that can be recognised by the names of their symbols."""

import re
from functools import cache, lru_cache
from typing import NamedTuple


class KnownLibrary(NamedTuple):
    prefixes: str  # a pattern for the start of its symbols
    stem: str  # its file name up to `.so`
    flag: str = ""  # where a plain -l is not the way
    toolchain: bool = False

    @property
    def link_flag(self) -> str:
        return self.flag or f"-l{self.stem[3:]}"


KNOWN_LIBRARIES = (
    KnownLibrary(r"GOMP_|GOACC_|omp_", "libgomp", "-fopenmp", toolchain=True),
    KnownLibrary(r"__kmpc_", "libomp", "-fopenmp", toolchain=True),
    KnownLibrary(r"_gfortran_", "libgfortran", toolchain=True),
    KnownLibrary(r"__atomic_", "libatomic", toolchain=True),
    KnownLibrary(r"_ZGV[b-e][NM]\d", "libmvec", toolchain=True),
    KnownLibrary(r"_Z(T[VIS])?N?K?St3__1", "libc++", toolchain=True),
    KnownLibrary(r"__ubsan_", "libubsan", "-fsanitize=undefined", toolchain=True),
    KnownLibrary(r"(shm_(open|unlink)|clock_[gs]ettime|timer_create)$", "librt", toolchain=True),
    KnownLibrary(r"(__)?cuda[A-Z]", "libcudart"),
    KnownLibrary(r"cudnn[A-Z]", "libcudnn"),
    KnownLibrary(r"cublasLt", "libcublasLt"),
    KnownLibrary(r"cublas[A-Z]", "libcublas"),
    KnownLibrary(r"cufft[A-Z]", "libcufft"),
    KnownLibrary(r"curand[A-Z]", "libcurand"),
    KnownLibrary(r"cusolver[A-Z]", "libcusolver"),
    KnownLibrary(r"cusparse[A-Z]", "libcusparse"),
    KnownLibrary(r"cupti[A-Z]", "libcupti"),
    KnownLibrary(r"cu[A-Z][a-z]+[A-Z]|cuInit$", "libcuda"),
    KnownLibrary(r"nvrtc[A-Z]", "libnvrtc"),
    KnownLibrary(r"_*nvJitLink", "libnvJitLink"),
    KnownLibrary(r"p?nccl[A-Z]", "libnccl"),
    KnownLibrary(r"mkl_|MKL_|iJIT_", "libmkl", "-lmkl_rt"),
    KnownLibrary(r"cblas_|LAPACKE_|openblas_", "libopenblas"),
    KnownLibrary(r"P?MPI_|ompi_", "libmpi"),
    KnownLibrary(r"fftw_", "libfftw3"),
    KnownLibrary(r"gsl_", "libgsl"),
    KnownLibrary(r"H5[A-Z]", "libhdf5"),
    KnownLibrary(r"curl_", "libcurl"),
    KnownLibrary(r"SSL_", "libssl"),
    KnownLibrary(r"EVP_|BIO_|OPENSSL_|X509_", "libcrypto"),
    KnownLibrary(r"sqlite3_", "libsqlite3"),
    KnownLibrary(r"png_", "libpng"),
    KnownLibrary(r"jpeg_", "libjpeg"),
    KnownLibrary(r"TIFF[A-Z]", "libtiff"),
    KnownLibrary(r"ffi_", "libffi"),
    KnownLibrary(r"ZSTD_", "libzstd"),
    KnownLibrary(r"lzma_", "liblzma"),
    KnownLibrary(r"archive_(read|write|entry)_", "libarchive"),
    KnownLibrary(r"(in|de)flate(Init2?_|End)?$|gz(d?open|close|read|write|gets|eof)(64)?$", "libz"),
    KnownLibrary(r"BZ2_", "libbz2"),
    KnownLibrary(r"__gmp[fnqz]?_", "libgmp"),
    KnownLibrary(r"mpfr_", "libmpfr"),
    KnownLibrary(r"FT_[A-Z]", "libfreetype"),
    KnownLibrary(r"PQ[a-z]{3}", "libpq"),
    KnownLibrary(r"[sdcz](g[be]|sy|he|po|tr|or|un)[a-z]{2,3}_$", "liblapack"),
)


@lru_cache(1 << 14)
def known_library(symbol: str) -> KnownLibrary | None:
    match = _any_prefix().match(symbol)
    return KNOWN_LIBRARIES[int(match.lastgroup[1:])] if match and match.lastgroup else None


@cache
def _any_prefix() -> re.Pattern[str]:
    groups = (f"(?P<n{number}>{known.prefixes})" for number, known in enumerate(KNOWN_LIBRARIES))
    return re.compile("|".join(groups))


class DroppedSymbols(NamedTuple):
    prefix: str
    article: str
    title: str
    dropped_in: str
    last_release: str  # as a requirement


DROPPED_SYMBOLS = (
    # From the reports of `undefined symbol: iJIT_NotifyEvent` in conda's builds of torch.
    DroppedSymbols("iJIT_", "an", "MKL", "2024.1", "mkl==2024.0.0"),
)
# The namespaces of libraries that come in one build for each Python.
BUILT_FOR_EACH_PYTHON: dict[tuple[str, ...], str] = {("boost", "python"): "Boost.Python"}
# Namespaces of libraries that are widely used and seldom part of the project that uses them.
WIDELY_USED = (
    r"boost|cv|google|absl|grpc\w*|arrow|parquet|icu\w*|tbb|fmt|spdlog|YAML|re2|llvm|mlir|pcl|geos"
    r"|H5|MPI|nvinfer1|onnx|snappy|leveldb|rocksdb|Aws|ceres|Q[A-Z]\w+|GDAL\w+|OGR\w+|vtk\w+"
)


def dropped_with(symbol: str) -> DroppedSymbols | None:
    return next((row for row in DROPPED_SYMBOLS if symbol.startswith(row.prefix)), None)
