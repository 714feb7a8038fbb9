"""PyTorch, in its CPU and CUDA builds."""

import re
from functools import cached_property

from symcheck.frameworks.base import Framework, LogFacts, abi_flag
from symcheck.programs.steps import OperatorCalls
from symcheck.report import Flags

# In the order of torch.utils.cpp_extension, with the names of older releases.
_LINKED = (
    *("c10", "c10_cuda", "c10_hip", "torch", "torch_cpu", "torch_cuda", "torch_hip"),
    *("torch_cuda_cu", "torch_cuda_cpp", "caffe2", "torch_python"),
)


class PyTorch(Framework):
    module = "torch"
    title = "torch"
    distribution_names = "torch"
    library_names = r"lib(c10|c10_\w+|torch|torch_(cpu|cuda\w*|hip|xpu|python)|caffe2\w*)\.so"
    own_symbols = r"_Z(T[VIS])?NK?[RO]?(2at|3c10|4c10d|5torch|6caffe2)[\dICD]|aoti_torch_"
    operator_calls = OperatorCalls(
        opens=r"torch\._?(ops|classes)\.load_library",
        needs=r"torch\.(library\.(register_fake|impl_abstract)|_custom_ops\.impl_abstract)",
    )
    in_logs = LogFacts(
        linked_from=(1, 5),
        never_linked=("THPVariableClass",),
        extension_names=("cuda", "torch", "_C", "_ext", "flash", "xformers"),
        bindings=(r"pybind11::detail::type_caster<(at|c10)::|^THP[A-Z]", "libtorch_python"),
        print_abi="import torch; print(int(torch.compiled_with_cxx11_abi()))",
        link_flag=r"-l(torch|c10)",
        link_folder=r"(?i)torch",
        print_folder='import torch; print(torch.__path__[0] + "/lib")',
    )

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        paths = (f"{self.folder}/lib/lib{name}.so" for name in _LINKED)
        return tuple(filter(self.target.tree.exists, paths))

    @cached_property
    def entry_module(self) -> str | None:
        paths = (f"{self.folder}/_C{suffix}" for suffix in self.target.interpreter.suffixes)
        return next(filter(self.target.tree.exists, paths), None)

    @property
    def standard_flag(self) -> str:
        stated = re.search(r"-std=c\+\+\d\d", self.read("utils/cpp_extension.py"))
        return stated[0] if stated else "-std=c++17"

    @property
    def has_cuda(self) -> bool:
        return any(path.endswith("_cuda.so") for path in self.libraries)

    def stated_version(self) -> str:
        stated = re.search(r"""__version__ = ['"]([\w.+]+)""", self.read("version.py"))
        return stated[1] if stated else ""

    def flags(self) -> Flags:
        include = f"{self.folder}/include"
        compile_flags = [f"-I{include}", f"-I{include}/torch/csrc/api/include"]
        if self.string_abi is not None:
            compile_flags.append(abi_flag(self.string_abi))
        return Flags([*compile_flags, self.standard_flag], self.link_flags(self.libraries))

    def link_note(self, library: str) -> str | None:
        if library.endswith("/libtorch_python.so"):
            return (
                "torch's pybind11 converters are there, and CMake's TORCH_LIBRARIES leaves it out"
            )
        return "`import torch` loads its libraries, but keeps their symbols out of the global scope"
