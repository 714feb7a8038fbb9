"""Messages from Python, NumPy, CUDA or a package, once the loader has had its say or was hidden."""

import re
from dataclasses import replace

from symcheck.causes import cuda_arch, module_init, not_a_link_error, numpy_abi
from symcheck.causes.dependency_version import version_fix
from symcheck.causes.from_text import build_suspects as build
from symcheck.causes.from_text import library_suspects as library
from symcheck.causes.from_text import settling
from symcheck.causes.from_text.account import LogCase
from symcheck.causes.from_text.build_suspects import likely
from symcheck.evidence import history
from symcheck.frameworks.pytorch import PyTorch
from symcheck.frameworks.tensorflow import TensorFlow
from symcheck.report import Finding, Fix
from symcheck.report.types import any_of


def rank_init_function(case: LogCase) -> list[Finding]:
    entry = case.symbol or "PyInit_NAME"
    name = re.sub(r"^(PyInit_|init)", "", entry)
    sign = "shows another name, or one with C++ linkage"
    misnamed = module_init.CAUSE.finding(
        f"Python looks for `{entry}`, and the file has no such function",
        "possible",
        notes=[settling.settle("nm -D --defined-only FILE | grep -i init", sign)],
        fix=module_init.rename_function_fix(entry, name),
    )
    return [misnamed, build.other_python(case, f"Python {2 if entry[:2] == 'Py' else 3}")]


def rank_python_version(case: LogCase) -> list[Finding]:
    version = case.error.version
    return [likely(build.other_python(case, version and f"Python {version}"))]


def rank_numpy(case: LogCase) -> list[Finding]:
    error = case.error
    installed = error.found if "." in (error.found or "") else case.clues.version_of("numpy")
    sizes = [int(size) for size in re.findall(r"(?:Expected|got) (\d{1,9})", error.text)]
    # A dtype shrank in NumPy 2. Any other shortfall is a NumPy that is older than the headers.
    wants_newer = ("API version" in error.text) or ("ndarray size" in error.text and len(sizes) > 1)
    wants_newer |= (error.version or "").startswith("0x2000") or (installed or "").startswith("1.")
    settle = settling.by_python(
        "import numpy; print(numpy.__version__)",
        "prints an older NumPy than built the module" if wants_newer else "prints 2 or later",
    )
    upgrade = Fix("upgrade NumPy", commands=(case.installer.upgrade("numpy"),))
    if wants_newer:
        message = "built against a newer NumPy than the one that is installed"
        fix = any_of(upgrade, case.rebuild_fix("against the installed NumPy"))
    else:
        message = numpy_abi.headline(installed or "NumPy 2")
        rebuild = Fix(
            "upgrade the module that the traceback ends in, or rebuild it against NumPy 2"
        )
        fix = numpy_abi.ways_out(case.installer, rebuild)
    return [numpy_abi.CAUSE.finding(message, "likely", notes=[settle], fix=fix)]


def rank_kernel_image(case: LogCase) -> list[Finding]:
    gpu = case.error.found or next(iter(case.clues.gpu_architectures), None)
    wheel = Fix("install a build that lists your GPU, most often one for a newer CUDA")
    if gpu:
        fix = any_of(cuda_arch.gencode_fix(gpu.removeprefix("sm_")), wheel)
        settle = settling.settle(f"symcheck check --gpu {gpu} FILE", "gives this cause")
    else:
        fix = any_of(Fix("rebuild it with your GPU's `-gencode`, or TORCH_CUDA_ARCH_LIST"), wheel)
        sign = "prints an architecture that the build did not list"
        settle = settling.settle("nvidia-smi --query-gpu=compute_cap --format=csv", sign)
    message = cuda_arch.headline(gpu or "this GPU")
    finding = cuda_arch.CAUSE.finding(message, "possible", notes=[settle], fix=fix)
    if "invalid device function" in case.error.text:
        return [finding, library.other_version(case, "libcudart")]
    return [likely(finding)]


def rank_cudnn_check(case: LogCase) -> list[Finding]:
    needed, found = (_cudnn_release(one) for one in (case.error.version, case.error.found))
    shadowed = library.shadowed(case, "libcudnn")
    if not (needed and found):
        return [shadowed, library.other_cudnn(case, "gets parts of several cuDNNs", "")]
    message = f"was built for cuDNN {needed}, but gets {found}"
    other = library.other_cudnn(case, message, history.series(needed))
    return [other, shadowed] if "PyTorch" in case.error.text else [likely(other), shadowed]


def _cudnn_release(version: str | None) -> str:
    """5.1.10 for 5110, and 9.1.0 for 90100."""
    packed = re.fullmatch(r"(\d)(\d{1,2})(\d\d)", version or "")
    return ".".join(str(int(part)) for part in packed.groups()) if packed else version or ""


def rank_build_check(case: LogCase) -> list[Finding]:
    error = case.error
    stated = f"it was built for {error.library} {error.version}, and runs on {error.found}"
    note = stated if error.version and error.found else None
    if error.library in ("torch", "CUDA", "tensorflow"):
        kind = TensorFlow if error.library == "tensorflow" else PyTorch
        return [likely(build.other_release(case, kind, note=note))]
    fix = version_fix(error.library and error.version and f"{error.library} {error.version}")
    other = library.other_version(case, case.library, note, fix)
    return [other, library.shadowed(case, case.library and f"lib{case.library}")]


def rank_operator(case: LogCase) -> list[Finding]:
    if "Op type" in case.error.text:
        note = "the op is a later release's, or its library was never loaded"
        fix = Fix("import the package that has the op, or call `tf.load_op_library`, before this")
        unloaded = library.imported_too_early("PACKAGE")
        return [build.other_release(case, TensorFlow, note=note), replace(unloaded, fix=fix)]
    package = case.library or "its package"
    note = f"{package} hides the loader's error, and goes on without its operators"
    if case.library:
        note += f"; to see that error\nsymcheck check {case.word(case.library)}"
    skew = build.other_release(case, PyTorch, note=note)
    if case.library.startswith("torch"):  # torch's own companions each suit one release
        return [likely(skew)]
    return [skew, library.absent(case, ""), build.undefined(case)]


def rank_hidden(case: LogCase) -> list[Finding]:
    text, name = case.error.text, case.library
    note = "the package hides the loader's error, which `symcheck check PACKAGE` shows"
    if name == "cuDNN":
        needed = library.cudnn_needed(case)
        other = library.other_cudnn(case, "cannot load the cuDNN that it needs", needed, note)
        return [other, library.unreachable(case, "libcudnn*.so*"), library.shadowed(case)]
    if name.startswith("cu"):
        stem = f"lib{name.lower()}"
        return [
            library.shadowed(case, note=f"`{stem}` may get another CUDA's libraries; {note}"),
            library.absent(case, f"{stem}.so*"),
            library.unreachable(case, f"{stem}.so*"),
        ]
    absent = library.absent(case, "", note)
    if "TensorFlow" in text or "GPU libraries" in text:
        return [absent, library.unreachable(case, ""), build.other_release(case, TensorFlow)]
    if "numpy" in text:
        return [build.other_python(case, note=note), absent, library.foreign(case)]
    return [build.other_release(case, PyTorch, note=note), absent, build.other_python(case)]


def rank_no_extension(case: LogCase) -> list[Finding]:
    module = case.error.module or ""
    note = "Python does not see a file that is tagged for another version"
    pattern = f"{module.rpartition('.')[2]}.*so"
    unbuilt = library.absent(case, pattern, "it was never built, or a source tree hides it")
    fix = Fix("build and install the package, then run from outside its source tree")
    return [build.other_python(case, note=note), replace(unbuilt, fix=fix)]


def rank_full_gpu(_: LogCase) -> list[Finding]:
    return [not_a_link_error.full_gpu()]


def rank_other_failure(case: LogCase) -> list[Finding]:
    return [not_a_link_error.other_failure(case.error.text)]
