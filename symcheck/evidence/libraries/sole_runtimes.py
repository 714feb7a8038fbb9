"""The runtimes of which a process can have only one."""

from typing import NamedTuple

from symcheck.formats.image import Image
from symcheck.formats.names import stem_of, without_vendor_hash


class SoleRuntime(NamedTuple):
    title: str
    marks: tuple[str, ...]  # any one of these exports tells it, whatever its file is called
    outcome: str
    advice: str
    look_alikes: tuple[str, ...] = ()  # other makers' libraries with the same interface


# LLVM: openmp/runtime/src/kmp_runtime.cpp, __kmp_register_library_startup. Intel's is the same.
OPENMP = SoleRuntime(
    "LLVM's or Intel's OpenMP runtime",
    ("__kmpc_fork_call",),
    "the second to start ends the process with `OMP: Error #15`",
    "install builds that share one runtime, as those of one conda channel do",
    look_alikes=("libnvomp",),
)
# A Qt that is built in a namespace, as OpenCV's is, keeps only the second name.
QT = SoleRuntime(
    "Qt",
    ("qVersion", "qt_startup_hook"),
    "a plugin or an object of one fails in the other, usually when the first window opens",
    "use one Qt binding, and builds without a Qt of their own for the other packages",
)

# By import name: the packages that carry a Qt for their own windows, each with the distributions
# that do so and those that leave it out.
WITHOUT_QT = {
    "cv2": {
        "opencv-python": "opencv-python-headless",
        "opencv-contrib-python": "opencv-contrib-python-headless",
    }
}


def runtime_in(image: Image) -> SoleRuntime | None:
    for runtime in (OPENMP, QT):
        if any(map(image.exports.defines, runtime.marks)):
            is_other = stem_of(without_vendor_hash(image.name or "")) in runtime.look_alikes
            return None if is_other else runtime
    return None
