"""PyTorch links nearly all of NVIDIA's libraries, so its import loads them."""

import re
from functools import cached_property

from symcheck.catalogue.history import numbers
from symcheck.frameworks.gpu.base import GpuFramework, LateLoad
from symcheck.frameworks.pytorch import PyTorch
from symcheck.packages.distributions import project_in
from symcheck.programs.steps import OpenLibrary

# aten/src/ATen/native/cuda/LinearAlgebraStubs.cpp, loadLazyTorchLinalgLibrary.
_LINEAR_ALGEBRA = "libtorch_cuda_linalg.so"
_KERNELS = ("libtorch_cuda.so", "libtorch_cuda_cu.so", "libtorch.so", "libcaffe2_gpu.so")


class PyTorchOnGpu(GpuFramework):
    module, title = PyTorch.module, PyTorch.title
    distribution_names = PyTorch.distribution_names
    is_import_followed = True

    def _stated(self, name: str) -> str:
        found = re.search(rf"(?m)^{name}\b[^=\n]*= *['\"]([\w.]+)", self.read("version.py"))
        return found[1] if found else ""

    @cached_property
    def cuda(self) -> tuple[int, ...]:
        return numbers(self._stated("cuda"))[:2]

    @property
    def other_platform(self) -> str:
        return "ROCm" if self._stated("hip") else "XPU" if self._stated("xpu") else ""

    def _present(self, *names: str) -> list[str]:
        return [*filter(self.target.tree.exists, (f"{self.folder}/lib/{name}" for name in names))]

    def late_loads(self) -> list[LateLoad]:
        return [LateLoad(OpenLibrary(path), "warning") for path in self._present(_LINEAR_ALGEBRA)]

    def kernels(self) -> list[str]:
        return self._present(*_KERNELS)

    def library_requirements(self) -> list[str]:
        from symcheck.packages.dependencies import Dependencies

        owner, target = self.distribution, self.target
        asked = Dependencies(owner, target.installed.get, target.markers).direct if owner else ()
        lines = (str(one).partition(";")[0].strip() for one in asked)
        return [line for line in lines if re.match("nvidia-|cuda-toolkit", project_in(line))]

    def cuda_build(self, cuda: int | None) -> str | None:
        """Return the default index's build, which has had CUDA 13 since 2.11."""
        if cuda is not None:
            # From 2.8 on it is for CUDA 12.8, and leaves out Maxwell and Pascal.
            is_old = any(re.fullmatch(r"sm_[56]\d", gpu) for gpu in self.target.gpus)
            for_12 = "torch>=2.1,<2.8" if is_old else "torch>=2.1,<2.11"
            return {11: "torch<2.1", 12: for_12, 13: "torch>=2.11"}.get(cuda)
        public = self.version.partition("+")[0]
        # `==2.7.0` alone is content with `2.7.0+cpu`.
        return f"torch=={public},!={self.version}" if public != self.version else None
