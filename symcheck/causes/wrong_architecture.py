"""The file is for another processor or operating system."""

import os
from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case
from symcheck.formats.elf.header import Header
from symcheck.formats.kinds import Format, identify
from symcheck.loading.failures import Failure, NotFound, Refusal, Refused
from symcheck.report import Finding, Fix

CAUSE = Cause(
    "wrong-architecture",
    "the file is for another processor or operating system",
    """\
glibc passes over a library for another machine in silence, so the message can be `No such file or
directory` for a file that is plainly there. A 32-bit and 64-bit mix gives `wrong ELF class`, and a
macOS or Windows binary gives `invalid ELF header`.

This comes of copying an environment or a build folder between machines, or into a container.
Install or build the package on the machine that runs it.""",
)

NATIVE_BUILD = Fix("install or build it for this machine")
_OTHER_SYSTEMS = (Format.MACH_O, Format.PE, Format.WEBASSEMBLY)


def explain(case: Case) -> Iterator[Explanation]:
    for failure in case.pending:
        if foreign := _foreign_file(case, failure):
            yield Explanation(_finding(case, failure, *foreign), [failure])


def _foreign_file(case: Case, failure: Failure) -> tuple[str, Header] | None:
    if isinstance(failure, NotFound):
        ours = case.target.system.executable
        if failure.foreign and (failure.foreign[1].machine, failure.foreign[1].bits) != (
            ours.machine,
            ours.bits,
        ):
            # If the right one is elsewhere on the machine, the fault is that it is out of reach.
            has_right_one = failure.consumer and case.session.libraries.named(
                failure.name, case.path
            )
            return None if has_right_one else failure.foreign
    elif isinstance(failure, Refused):
        by_loader = failure.reason in (Refusal.OTHER_PLATFORM, Refusal.CPU_LEVEL)
        if by_loader or identify(failure.header) in _OTHER_SYSTEMS:
            return failure.path, failure.header
    return None


def _finding(case: Case, failure: Failure, path: str, header: Header) -> Finding:
    system = case.target.system
    ours, fix = _title(system.executable), NATIVE_BUILD
    if isinstance(failure, Refused) and failure.reason is Refusal.CPU_LEVEL:
        fault = f"needs an {failure.detail} processor, but this one is x86-64-v{system.cpu.level}"
        fix = Fix(
            "build it without `-march=native`, or for this level",
            compile_flags=(f"-march=x86-64-v{system.cpu.level}".removesuffix("-v1"),),
        )
    elif not header.is_elf:
        fault = f"is {identify(header).value}, but this is Linux"
    elif _title(header) == ours:
        fault = f"is for another operating system (its ELF OS ABI is {header.start[7]})"
    else:
        fault = f"is for {_title(header)}, but this Python is for {ours}"
    own = path == case.path
    return CAUSE.finding(
        f"the file {fault}" if own else f"`{os.path.basename(path)}` {fault}",
        "proven",
        notes=[f"it is at {case.describe(path)}" * (not own)],
        fix=fix,
        subject=path,
    )


def _title(header: Header) -> str:
    size = f"{header.bits}-bit " if header.bits else "an unknown class of "
    return size + "big-endian " * (not header.little_endian) + header.architecture
