"""There is no device code for the GPU in question."""

import posixpath
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.packages.requirements import dependents_of
from symcheck.leads.lead import Lead
from symcheck.logs.kinds import ErrorKind
from symcheck.platforms.platform import Platform
from symcheck.remedies import confirming
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, Trait, any_of
from symcheck.simulation.changes import Recompile, SetVariable
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from symcheck.context.gpu_case import GpuCase
    from symcheck.formats.fatbin import Architecture, DeviceCode
    from symcheck.frameworks.gpu.base import GpuFramework

CAUSE = Cause(
    "cuda-arch",
    "no device code for the GPU in question",
    """\
A CUDA binary holds machine code for some GPU architectures, and perhaps PTX that the driver can
compile for later ones. Machine code runs only within its major version, and a Jetson needs its own.
With neither, the file loads, and its first kernel launch fails with `no kernel image is available`;
so this is a warning.

symcheck checks against `--gpu sm_90`, or the local GPU. Compile with the `-gencode` that it gives;
for a torch extension, set `TORCH_CUDA_ARCH_LIST`. For a framework's own wheel, install a build for
another CUDA.""",
    Trait.NEEDS_COMPILER,
)

# From CUDA 13.2 on, Orin also runs the machine code that this desktop GPU does, says PyTorch's
# torch/cuda/__init__.py. The file does not tell which CUDA the device has.
_COMPATIBLE_DESKTOP_GPU = {"sm_87": "sm_86"}


def _headline(gpu: str) -> str:
    return f"has no device code that runs on {gpu}"


def _gencode_fix(platform: Platform, path: str, number: str) -> Fix:
    """Return the fix that compiles for a GPU. `number` is the part after `sm_`."""
    digits = number.rstrip("af")
    listed = SetVariable(
        "TORCH_CUDA_ARCH_LIST", f"{digits[:-1]}.{digits[-1]}{number[len(digits) :]}"
    )
    return remedy(
        platform,
        "compile every `.cu` file with",
        Recompile(path, ("-gencode", f"arch=compute_{number},code=sm_{number}")),
        alternatives=[remedy(platform, "for a torch extension, rebuild after", listed)],
    )


def inspect(case: Case) -> Iterator[Explanation]:
    root = case.root
    code = root.image.device_code() if root and case.target.gpus else None
    if root and code:
        yield from _unserved(case.target, root.path, code, _framework_with(case.target, root.path))


def inspect_gpu(case: "GpuCase") -> Iterator[Explanation]:
    target, framework = case.target, case.framework
    if target.gpus and case.device_code:
        found = list(_unserved(target, *case.device_code, framework))
        yield from (
            one._replace(severity="error") if one.basis is Basis.SEEN else one for one in found
        )
        if any(one.basis is Basis.SEEN for one in found):  # its add-ons will be replaced with it
            return
    users = (user for user, _ in dependents_of(target, framework.module)) if target.gpus else ()
    for add_on in users:
        codes = ((path, target.library(path)) for path in add_on.libraries)
        each = (
            _unserved(target, path, code)
            for path, image in codes
            if image and (code := image.device_code())
        )
        for one in islice(chain.from_iterable(each), 1):
            yield one._replace(
                message=f"`{posixpath.basename(str(one.file))}` of {add_on} {one.message}"
            )


def _framework_with(target: Target, path: str) -> "GpuFramework | None":
    from symcheck.frameworks.gpu.registry import ON_GPU

    kind = ON_GPU.get(target.package_of(path)[1].partition(".")[0].removesuffix("_plugins"))
    return kind.locate(target) if kind else None


def _unserved(
    target: Target, path: str, code: "DeviceCode", framework: "GpuFramework | None" = None
) -> Iterator[Explanation]:
    """Yield a warning for each GPU that a file, which may be a framework's own, has no code for."""
    from symcheck.formats.fatbin import Architecture

    for gpu in map(Architecture.parse, target.gpus if code.complete else ()):
        # One unit is enough: libraries keep one for each architecture, and pick at run time.
        if not code.runs_on(str(gpu)):
            held = [*map(str, code.cubins), *(f"PTX for compute_{ptx.number}" for ptx in code.ptx)]
            desktop = _COMPATIBLE_DESKTOP_GPU.get(str(gpu))
            may_run = desktop is not None and code.runs_on(desktop)
            fix = _gencode_fix(target.platform, path, gpu.number)
            if framework and framework.cuda:
                fix = _other_build_fix(
                    target, framework, gpu, is_too_old=all(gpu < one for one in code.cubins)
                )
            yield Explanation(
                _headline(str(gpu)),
                Basis.LIKELY if may_run else Basis.SEEN,
                severity="warning",
                notes=[
                    f"it has {', '.join(held)}",
                    "it loads, and fails at its first kernel launch",
                    "a Jetson with CUDA 13.2 or newer does run it" if may_run else None,
                ],
                fix=fix,
                file=path,
            )


def _other_build_fix(
    target: Target, framework: "GpuFramework", gpu: "Architecture", *, is_too_old: bool
) -> Fix:
    from symcheck.catalogue.history import numbers
    from symcheck.frameworks import cuda
    from symcheck.frameworks.gpu.drivers import newest_cuda
    from symcheck.frameworks.gpu.installed_driver import driver_of
    from symcheck.packages.dependencies import admits, specifier_in
    from symcheck.remedies.gpu import other_cuda_fix

    number = gpu.major * 10 + gpu.minor
    majors = [one[0] for one in cuda.RELEASES if number in cuda.architectures_of(one)]
    # A framework may drop a GPU before CUDA does.
    is_dropped = not admits(
        specifier_in(framework.cuda_build(framework.cuda[0]) or ""), framework.version
    )
    earlier = (one for one in majors if one < framework.cuda[0] + is_dropped)
    major = next(earlier, 0) if is_too_old else None
    # The latest release may be for a CUDA that the driver does not run.
    driver = driver_of(target, None, is_on_variable=False).version
    if not is_too_old and driver and (newest := newest_cuda(numbers(driver))):
        major = newest if newest in majors and newest < max(majors) else None
    why = f"has code for {gpu}" + (f" ({lifetime})" if (lifetime := cuda.lifetime(number)) else "")
    return (
        Fix(f"install a build of {framework.title} that {why}")
        if major == 0
        else other_cuda_fix(target, framework, major, why)
    )


@CAUSE.on(ErrorKind.NO_KERNEL_IMAGE)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    gpu = case.error.found or next(iter(case.clues.gpu_architectures), None)
    if gpu:
        fix = _gencode_fix(case.platform, case.file, gpu.removeprefix("sm_"))
        test = confirming.by_command(f"symcheck check --gpu {gpu} FILE", "gives this cause")
    else:
        fix = Fix("rebuild it with your GPU's `-gencode`, or TORCH_CUDA_ARCH_LIST")
        sign = "prints an architecture that the build did not list"
        test = confirming.by_command("nvidia-smi --query-gpu=compute_cap --format=csv", sign)
    yield Explanation(
        _headline(gpu or "this GPU"),
        Basis.POSSIBLE if "invalid device function" in case.error.text else Basis.LIKELY,
        notes=[test],
        fix=any_of(
            fix, Fix("install a build that lists your GPU, most often one for a newer CUDA")
        ),
    )
