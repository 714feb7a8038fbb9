"""The file is for another processor or operating system."""

from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.formats.header import Header
from symcheck.formats.kinds import Format
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import Failure, NotFound, Refusal, Refused
from symcheck.logs.kinds import Dialect
from symcheck.packages.tags import PlatformTag
from symcheck.programs.steps import FindModule
from symcheck.remedies import confirming
from symcheck.remedies.rebuilding import fitting_build_fix
from symcheck.report.types import Fix
from symcheck.targets.target import Target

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

_BINARIES = (Format.ELF, Format.MACH_O, Format.PE, Format.WEBASSEMBLY)


_NATIVE_BUILD = Fix("install or build it for this machine")


def explain(case: Case) -> Iterator[Explanation]:
    for failure in case.pending:
        if not (foreign := _foreign_file(case, failure)):
            continue
        path, header = foreign
        is_own = path == case.path
        yield Explanation(
            f"{case.naming(path)} {_describe_mismatch(case, header)}",
            Basis.SEEN,
            notes=[
                _platform_option_note(case, header) if is_own else f"it is at {case.describe(path)}"
            ],
            fix=fitting_build_fix(case.target, path, _NATIVE_BUILD),
            file=path,
            covers=[failure],
        )


def explain_unseen(target: Target, step: FindModule) -> Iterator[Explanation]:
    """Explain a module that Python does not try, since its name is for another machine."""
    files = target.module_finder(()).other_builds(step.name.rpartition(".")[2], step.folders)
    ours, readable = target.system.processor, filter(target.tree.is_file, files)
    headers = {path: target.reader.header(target.tree.locate(path)) for path in readable}
    if headers and all(header.is_foreign_to(ours) for header in headers.values()):
        path, header = next(iter(headers.items()))
        is_alike = header.processor and header.format is target.platform.format
        kind = f"for {header.processor}" if is_alike else header.format.value
        yield Explanation(
            f"`{step.name}` is {kind}, but this Python is for {target.platform.name} on {ours}",
            Basis.SEEN,
            notes=[f"it is at {path}"],
            fix=fitting_build_fix(target, path, _NATIVE_BUILD),
            file=path,
        )


@CAUSE.on(Suspicion.OTHER_MACHINE, Suspicion.SKIPPED_BY_LINKER)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    message, note, found = CAUSE.summary, lead.note, case.error.found
    if lead.topic is Suspicion.SKIPPED_BY_LINKER:
        message = "was linked against a library for another processor"
        note = "Apple's linker skips one with only a warning"
    elif found in ("ELFCLASS32", "ELFCLASS64"):
        message = f"the file is {found[-2:]}-bit, but this Python is {96 - int(found[-2:])}-bit"
    elif found and case.error.version:
        message = f"the file is for {found}, but this Python is for {case.error.version}"
    if case.error.dialect is Dialect.WINDOWS:
        statements = "import platform; print(platform.architecture())"
        test = confirming.by_python(statements, "shows another word size than the DLL's")
    else:
        command = f"file -L {'LIBRARY' if case.symbol else case.word(case.path)}"
        test = confirming.by_command(command, "names another processor or system than yours")
    yield Explanation(message, Basis.POSSIBLE, notes=[note, test], fix=_NATIVE_BUILD)


def _platform_option_note(case: Case, header: Header) -> str | None:
    family = {Format.PE: "win", Format.MACH_O: "macosx"}.get(header.format)
    if not (family and header.processor) or header.format is case.platform.format:
        return None
    tag = PlatformTag.naming(family, (14, 0), header.processor.architecture)
    return tag and f"to check it for its own system, pass `--platform {tag.tag}`"


def _foreign_file(case: Case, failure: Failure) -> tuple[str, Header] | None:
    if isinstance(failure, Refused):
        by_loader = failure.reason is Refusal.OTHER_PLATFORM
        kind = failure.header.format
        is_foreign = by_loader or (kind in _BINARIES and kind is not case.platform.format)
        return (failure.path, failure.header) if is_foreign else None
    if not isinstance(failure, NotFound) or not failure.foreign:
        return None
    if failure.foreign[1].is_for(case.target.system.processor):
        return None
    # If the right one is elsewhere on the machine, the fault is that it is out of reach.
    has_right_one = failure.consumer and case.session.libraries.named(failure.name, case.path)
    return None if has_right_one else failure.foreign


def _describe_mismatch(case: Case, header: Header) -> str:
    system = case.target.system
    if header.processor is None or header.format is not case.platform.format:
        return f"is {header.format.value}, but this is {case.platform.name}"
    if header.processor == system.processor:
        return f"is for another operating system ({header.system_mark})"
    return f"is for {header.processor}, but this Python is for {system.processor}"
