"""Which names and libraries belong to which package.

Frameworks export much that is not theirs: copies of the C++ library's templates, of MKL, of LLVM.
Importing one of those says nothing about a file, so the catalogue leaves them out.
"""

import re
from dataclasses import dataclass

from symcheck.symbols import parse_name

# Up to a name's first identifier, past any prefix for a vtable, typeinfo, thunk or guard.
_MANGLED = re.compile(r"_Z(?:T[VISTHW]|GV|T[hv][n\d_]+_)?(N[rVK]*[RO]?)?(\d{1,4})")
_NOTHING = "(?!)"
_ABSEIL_OR_PROTOBUF = re.compile(
    r"4absl|\babsl::|6google8protobuf|\bgoogle::protobuf::|_(table|class_data|internal_data)_E?$"
)


def outermost(name: str) -> str:
    """Return a name's outermost scope, as `at::`, or the name itself if it has none."""
    if name.startswith("_Z"):  # the builder asks this of millions of names: no demangling
        found = _MANGLED.match(name)
        if not found:
            return ""
        return name[found.end() : found.end() + int(found[2])] + ("::" if found[1] else "")
    if name.isidentifier():
        return name
    parsed = parse_name(name)
    return f"{parsed.scope[0]}::" if parsed.scope else parsed.base


def varies_between_builds(name: str) -> bool:
    """Whether a name depends on the version of Abseil or protobuf, which each packager chooses."""
    return bool(_ABSEIL_OR_PROTOBUF.search(name))


@dataclass(frozen=True)
class Owner:
    """Patterns for library names, and for what `outermost` gives."""

    libraries: str
    # A file that imports one of these uses the package.
    marks: str
    # The package's own, but other projects use the same code or the same prefix.
    shared: str = _NOTHING
    # Others' code inside the package, which extensions bind to. Other builds may keep it outside,
    # in these libraries.
    bundled: str = _NOTHING
    outside: str = _NOTHING

    def provides(self, library: str) -> bool:
        return bool(re.fullmatch(rf"({self.libraries})\.so[.\d]*", library))

    def is_marked_by(self, scope: str) -> bool:
        return bool(re.fullmatch(self.marks, scope))

    def owns(self, scope: str) -> bool:
        return self.is_marked_by(scope) or bool(re.fullmatch(self.shared, scope))

    def bundles(self, scope: str) -> bool:
        return bool(re.fullmatch(self.bundled, scope))

    def unbundles(self, library: str) -> bool:
        return bool(re.match(self.outside, library))


NOBODY = Owner(_NOTHING, _NOTHING)  # for a package that is not catalogued

OWNERS = {
    "torch": Owner(
        libraries=r"lib(torch(_cpu|_python|_cuda|_cuda_cu|_cuda_cpp|_hip)?|c10(_cuda|_hip)?"
        r"|caffe2(_gpu)?)",
        marks=r"(at|c10|c10d|torch|caffe2)::|aoti_torch_\w+|TH([PC]?[A-Z][a-z]|Cuda)\w*(::)?",
        shared=r"torch_\w+",
        bundled=r"(pybind11|onnx_torch|gloo|fbgemm|tensorpipe|libkineto)::"
        r"|(aoti|Sleef|cpuinfo|FLAGS)_\w+|_?TH\w+",
        outside=r"lib(sleef|cpuinfo|gloo|fbgemm)",
    ),
    "tensorflow": Owner(
        libraries=r"libtensorflow_(framework|cc)|_pywrap_tensorflow_internal",
        marks=r"tensorflow::|TFE?_[A-Z][a-z]\w*",
        shared=r"(tsl|stream_executor|perftools)::",
        bundled=r"(absl|google|nsync|xla|tflite|riegeli|re2)::|TFE?_\w+"
        r"|(scc_info|descriptor_table|protobuf)_\w+(::)?",
        outside=r"lib(absl|protobuf|re2)",
    ),
    "cudnn": Owner("libcudnn", r"cudnn[A-Z]\w*"),
    "nccl": Owner("libnccl", r"p?nccl[A-Z]\w*"),
    "nvjitlink": Owner("libnvJitLink", r"(__)?nvJitLink\w+"),
    "cuda-runtime": Owner("libcudart", r"(__)?cuda[A-Z]\w*"),
}
