"""The compile or the link itself fails for a flag."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from symcheck.catalogue import history
from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.log_case import LogCase
from symcheck.context.session import Session
from symcheck.errors import InputError
from symcheck.formats.names import stem_of
from symcheck.frameworks.base import Framework
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.leads.lead import Lead
from symcheck.logs.kinds import ErrorKind
from symcheck.platforms.platform import Platform
from symcheck.remedies import confirming
from symcheck.remedies.install import Installer
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, any_of
from symcheck.simulation.changes import Recompile

# Every diagnosis imports this file, so what reads commands and headers is imported late.
if TYPE_CHECKING:
    from symcheck.evidence.builds.headers import HeaderOwner
    from symcheck.logs.model import LoggedError
    from symcheck.remedies.compile_fixes import Fault
    from symcheck.remedies.compiler.command import CompilerCommand

CAUSE = Cause(
    "compile-flags",
    "the compile itself fails: a missing or stale `-I`, an old `-std`, no `-fPIC`, a dropped GPU",
    """\
A build script keeps the flags of the machine that it was written on: the folders of another
environment, `-std=c++11` for headers that now need C++17, or a GPU that nvcc has dropped.

`symcheck fix -- COMMAND` corrects one command from what is installed, before it has made anything.
`symcheck build --fix -- sh make.sh` does so for a whole build.

Where the source uses a name that the framework has removed, no flag helps. symcheck then names the
last release that had it, and what to write in its place.""",
)


def _explanation(
    platform: Platform, path: str, message: str, faults: "Sequence[Fault]"
) -> Explanation:
    # Two faults may ask for the same flags.
    groups = dict.fromkeys(tuple(fault.compile_flags) for fault in faults)
    change = Recompile(
        path,
        tuple(flag for group in groups for flag in group),
        tuple(flag for fault in faults for flag in fault.link_flags),
        tuple(flag for fault in faults for flag in fault.remove_flags),
    )
    fix = remedy(platform, "build with", change)
    return Explanation(message, Basis.LIKELY, notes=[f.note for f in faults], fix=fix)


def inspect_command(
    session: Session, path: str, command: "CompilerCommand", is_built: bool
) -> Iterator[Explanation]:
    """Find wrong flags in a command. For a built file, report only those that stop the command."""
    from symcheck.host import nvcc
    from symcheck.remedies import compile_fixes

    target = session.target
    if command.has_variables:
        return
    frameworks = list(compile_fixes.frameworks_of(session, command))
    missing = compile_fixes.missing_headers(target, command, frameworks)
    faults = [
        *compile_fixes.header_faults(session, missing),
        *(fault for one in frameworks for fault in compile_fixes.framework_faults(one, command)),
        *compile_fixes.python_faults(session, command),
        *compile_fixes.runtime_faults(target, command),
    ]
    if command.driver == "nvcc":
        supported = nvcc.architectures(command.compiler)
        faults += compile_fixes.architecture_faults(command.flags, supported, target.gpus)
    if any(fault.stops_command for fault in faults) or (faults and not is_built):
        yield _explanation(target.platform, path, _wrong_flags_headline(frameworks), faults)
    for header in missing:
        yield from _explain_absent_header(session, header)


def inspect_working_command(
    session: Session, path: str, command: "CompilerCommand"
) -> Iterator[Explanation]:
    """Report a successful command that used the headers of another Python or framework."""
    from symcheck.remedies.compile_fixes import framework_faults, other_copies, python_faults

    if faults := list(python_faults(session, command)):
        yield _explanation(session.target.platform, path, _wrong_flags_headline([]), faults)
    for framework in session.simulator.frameworks.values():
        if other_copies(framework, command):
            faults = list(framework_faults(framework, command))
            yield _explanation(
                session.target.platform, path, _wrong_flags_headline([framework]), faults
            )


def _wrong_flags_headline(frameworks: Sequence[Framework]) -> str:
    return f"its flags do not suit {' and '.join(map(str, frameworks)) or 'what is installed'}"


def explain_error(session: Session, path: str, error: "LoggedError") -> Iterator[Explanation]:
    """Explain a compiler's or linker's error from what is installed on this machine."""
    from symcheck.remedies.compile_fixes import Fault, header_faults

    target, name = session.target, error.library or ""
    if error.kind is ErrorKind.HEADER_NOT_FOUND:
        if faults := list(header_faults(session, [name])):
            yield _explanation(target.platform, path, _missing_header_headline(name), faults)
        yield from _explain_absent_header(session, name)
    elif error.kind is ErrorKind.REMOVED_NAME:
        yield _explain_removed_name(target.platform, Installer.of(target), name)
    elif error.kind is ErrorKind.LINK_LIBRARY_NOT_FOUND:
        spelling = target.platform.spelling
        for found in session.libraries.relatives(name, path)[:1]:
            folder = spelling.folder_flag(posixpath.dirname(found))
            flags = (folder, spelling.library_flag(target.tree, found))
            old = (f"-l{stem_of(name)[3:]}", f"-l:{name}")
            fault = Fault(
                f"this is here: {found}", (), flags, tuple(f for f in old if f not in flags)
            )
            yield _explanation(target.platform, path, f"the linker does not find `{name}`", [fault])


def _missing_header_headline(name: str) -> str:
    return f"the compiler does not find `{name}`"


def _explain_absent_header(session: Session, header: str) -> Iterator[Explanation]:
    """Explain a well-known header that is not on this machine."""
    from symcheck.evidence.builds.headers import folders_for, owner_of

    target, owner = session.target, owner_of(header)
    if owner is None or folders_for(session, header):
        return
    installer = Installer.of(target)
    if framework := session.simulator.frameworks.get(owner.package):
        removed = [one.name for one in framework.removed_names if one.name == header]
        yield from (_explain_removed_name(target.platform, installer, name) for name in removed)
        if not removed:
            summary = f"port the source, or install the {owner.title} that it was written for"
            yield Explanation(f"{framework} has no `{header}`", Basis.LIKELY, fix=Fix(summary))
    else:
        note = f"{owner.title}'s headers are not installed for {target.interpreter.path}"
        fix = _install_fix(target.platform, installer, owner, target.interpreter.series)
        yield Explanation(_missing_header_headline(header), Basis.LIKELY, notes=[note], fix=fix)


def _install_fix(
    platform: Platform, installer: Installer, owner: "HeaderOwner", python: str | None
) -> Fix:
    from symcheck.evidence.builds.headers import PYTHON

    if owner.package:
        return remedy(platform, f"install {owner.title}", installer.install(owner.package))
    if owner is not PYTHON:
        return Fix("install NVIDIA's CUDA toolkit, and set CUDA_HOME to its folder")
    on_debian, on_fedora = (f"python{python or 3}-{kind}" for kind in ("dev", "devel"))
    return any_of(
        Fix(
            "install Python's headers, on Debian or Ubuntu",
            commands=(f"apt-get install {on_debian}",),
        ),
        Fix("install them on Fedora", commands=(f"dnf install {on_fedora}",)),
    )


@CAUSE.on(ErrorKind.HEADER_NOT_FOUND)
def read_missing_header(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    from symcheck.evidence.builds.headers import owner_of

    header = case.error.library or ""
    if owner := owner_of(header):
        python = case.python and history.series(case.python)
        fix = any_of(
            Fix(f"add {owner.title}'s headers to the compile, with `{owner.shell_flags}`"),
            _install_fix(case.platform, Installer.in_log(case), owner, python),
        )
        yield Explanation(_missing_header_headline(header), Basis.LIKELY, fix=fix)
    else:
        fix = Fix(
            "name its folder with `-I`, or install the `-dev` or `-devel` package that has it"
        )
        test = confirming.by_search(case, posixpath.basename(header), "finds it")
        yield Explanation(_missing_header_headline(header), Basis.POSSIBLE, notes=[test], fix=fix)


@CAUSE.on(ErrorKind.OLD_STANDARD)
def read_old_standard(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    number = case.error.version or "17"
    fix = remedy(case.platform, "compile with", Recompile(case.file, (f"-std=c++{number}",)))
    yield Explanation(f"a header needs C++{number} or later", Basis.LIKELY, fix=fix)


@CAUSE.on(ErrorKind.FIXED_POSITION)
def read_fixed_position(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    summary = "delete the old objects and static libraries, then compile every source with"
    fix = remedy(case.platform, summary, Recompile(case.file, ("-fPIC",)))
    yield Explanation("it links code that is not position-independent", Basis.LIKELY, fix=fix)


@CAUSE.on(ErrorKind.UNSUPPORTED_GPU)
def read_unsupported_gpu(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    from symcheck.frameworks import cuda
    from symcheck.remedies.compile_fixes import architecture_faults
    from symcheck.remedies.compiler.command import parse_line
    from symcheck.remedies.compiler.flag import Flag

    number, clues = int(case.error.found or 0), case.clues
    stated = [one.version for one in clues.compilers if one.name == "nvcc"]
    # With no version in the log: the newest release that refuses that architecture.
    releases = [*((*history.numbers(version), 0)[:2] for version in stated), *cuda.RELEASES]
    release = next((r for r in releases if number not in cuda.architectures_of(r)), releases[0])
    flags: list[Flag] = []
    for line in clues.compiler_commands:
        with suppress(InputError):  # it was not asked for, so it cannot be bad input
            flags += parse_line(line).flags
    supported = cuda.architectures_of(release)
    asked, gpus = (flags, [Flag("-arch", f"sm_{number}")]), clues.gpu_architectures
    faults = [fault for one in asked for fault in architecture_faults(one, supported, gpus)]
    found = _explanation(
        case.platform, case.file, f"nvcc does not compile for sm_{number}", faults[:1]
    )
    version = ".".join(map(str, release))
    test = confirming.by_command(
        "nvcc --list-gpu-arch", f"gives that list, which is CUDA {version}'s"
    )
    yield found._replace(notes=[*found.notes, test])


@CAUSE.on(ErrorKind.REMOVED_NAME)
def read_removed_name(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    yield _explain_removed_name(case.platform, Installer.in_log(case), case.error.library or "")


def _explain_removed_name(platform: Platform, installer: Installer, name: str) -> Explanation:
    for kind in FRAMEWORKS:
        for row in (row for row in kind.removed_names if row.name == name):
            install = installer.install(f"{kind.module}=={row.last_release}.*")
            older = remedy(
                platform, "install that release, under a Python that it has wheels for", install
            )
            return Explanation(
                f"the source is written for {kind.title} {row.last_release} or older",
                Basis.LIKELY,
                notes=[f"later releases have no `{name}`, and no flag brings it back"],
                fix=Fix(f"in the source, {row.advice}", alternatives=(older,)),
            )
    return Explanation("the source is written for an older release", Basis.POSSIBLE)
