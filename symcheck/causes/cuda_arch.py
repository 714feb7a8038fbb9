"""There is no device code for the GPU in question."""

from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case
from symcheck.remedies.build_systems import flag_fix
from symcheck.report import Fix

CAUSE = Cause(
    "cuda-arch",
    "no device code for the GPU in question",
    """\
A CUDA binary holds machine code for some GPU architectures, and perhaps PTX that the driver can
compile for later ones. Machine code runs only within its major version. With neither, the file
loads, and its first kernel launch fails with `no kernel image is available`; so this is a warning.

symcheck checks against `--gpu sm_90`, or the local GPU. Compile with the `-gencode` that it gives;
for a torch extension, set `TORCH_CUDA_ARCH_LIST`.""",
)


def headline(gpu: str) -> str:
    return f"has no device code that runs on {gpu}"


def gencode_fix(number: str) -> Fix:
    """`number` is what follows `sm_`."""
    digits = number.rstrip("af")
    by_torch = Fix(
        "for a torch extension, rebuild after",
        commands=(
            f"export TORCH_CUDA_ARCH_LIST={digits[:-1]}.{digits[-1]}{number[len(digits) :]}",
        ),
    )
    flags = ["-gencode", f"arch=compute_{number},code=sm_{number}"]
    return flag_fix("compile every `.cu` file with", compile_flags=flags, alternatives=[by_torch])


def inspect(case: Case) -> Iterator[Explanation]:
    root = case.root
    if root is None or not case.session.gpus:
        return
    from symcheck.formats.fatbin import Architecture, device_code

    code = device_code(root.image.header)
    for gpu in map(Architecture.parse, case.session.gpus if code and code.complete else ()):
        # One unit is enough: libraries keep one for each architecture, and pick at run time.
        if not code.runs_on(str(gpu)):
            held = [*map(str, code.cubins), *(f"PTX for compute_{ptx.number}" for ptx in code.ptx)]
            finding = CAUSE.finding(
                headline(str(gpu)),
                "proven",
                severity="warning",
                notes=[
                    f"it has {', '.join(held)}",
                    "it loads, and fails at its first kernel launch",
                ],
                fix=gencode_fix(gpu.number),
                subject=root.path,
            )
            yield Explanation(finding)
