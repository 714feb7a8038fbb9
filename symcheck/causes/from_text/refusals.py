"""Messages with which the loader refuses a file itself."""

from symcheck.causes import corrupt_file, executable_stack, static_tls
from symcheck.causes.from_text import build_suspects as build
from symcheck.causes.from_text import library_suspects as library
from symcheck.causes.from_text import settling
from symcheck.causes.from_text.account import LogCase
from symcheck.causes.from_text.build_suspects import likely
from symcheck.frameworks.pytorch import PyTorch
from symcheck.loading.failures import Refusal
from symcheck.logs import Dialect
from symcheck.report import Finding, Fix
from symcheck.report.types import any_of

# Words in the loader's message, and the refusal that they are.
_DAMAGE = {
    "aligned": Refusal.MISALIGNED,
    "ELF header": Refusal.BAD_HEADER,
    "executable": Refusal.NOT_A_LIBRARY,
    "ET_DYN": Refusal.NOT_A_LIBRARY,
    "reloc": Refusal.RELOCATION,
    "dlopen()ed": Refusal.NO_DLOPEN,
}
_TORCH_EXTENSION = ("cuda", "torch", "_C", "_ext", "flash", "xformers")


def _whole_path(case: LogCase) -> str:
    """The loader gives a dependency by its bare name."""
    path = case.path or "FILE"
    return f"FOLDER/{path}" if path.startswith("lib") and "/" not in path else path


def rank_static_tls(case: LogCase) -> list[Finding]:
    fixes = [static_tls.recompile_fix()]
    if case.error.dialect is not Dialect.MUSL:
        first = Fix("import the package that has it before any other")
        fixes[:0] = [static_tls.preload_fix(_whole_path(case)), first]
    settle = settling.settle(f"readelf -d {case.word(_whole_path(case))}", "shows `STATIC_TLS`")
    summary = static_tls.CAUSE.summary
    return [static_tls.CAUSE.finding(summary, "likely", notes=[settle], fix=any_of(*fixes))]


def rank_executable_stack(case: LogCase) -> list[Finding]:
    cause = executable_stack.CAUSE
    command = f"readelf -lW {case.word(_whole_path(case))} | grep GNU_STACK"
    notes = [
        "SELinux and WSL 1 refuse it too" * ("Permission" in case.error.text),
        settling.settle(command, "shows `RWE`"),
    ]
    fix = executable_stack.stack_fix(_whole_path(case))
    return [cause.finding(cause.summary, "likely", notes=notes, fix=fix)]


def rank_architecture(case: LogCase) -> list[Finding]:
    found, needed = case.error.found or "", case.error.version
    message = None
    if found in ("ELFCLASS32", "ELFCLASS64"):
        bits = int(found[-2:])
        message = f"the file is {bits}-bit, but this Python is {96 - bits}-bit"
    elif found and needed:
        message = f"the file is for {found}, but this Python is for {needed}"
    foreign = library.foreign(case, message)
    may_be_damage = any(sign in case.error.text for sign in ("format error", "%1", "not a mach"))
    return [foreign, _damaged(case)] if may_be_damage else [likely(foreign)]


def rank_damage(case: LogCase) -> list[Finding]:
    damaged = _damaged(case)
    if "invalid ELF header" not in case.error.text:
        return [likely(damaged)]
    note = "a macOS or Windows binary, copied into a container or a function, gives this message"
    foreign = library.foreign(case, note=note)
    if case.file == "libc.so":  # glibc's is a linker script, and musl's the library
        return [library.other_libc(case, on_musl=False), damaged]
    return [damaged, foreign] if case.file.startswith("lib") else [foreign, damaged]


def rank_refusal(case: LogCase) -> list[Finding]:
    """No cause code stands for the system's own restrictions, so the note names them."""
    if "dlopen()ed" in case.error.text:
        return [likely(_damaged(case))]
    if case.is_linux:
        command, sign = f"findmnt -T {case.word(case.path)}", "shows `noexec`"
        fix = Fix("move it to a folder that allows execution, make it readable, or free memory")
    else:
        command, sign = f"codesign -v {case.word(case.path)}", "finds fault with it"
        fix = Fix("sign it again", commands=(f"codesign -f -s - {case.word(case.path)}",))
    refused = corrupt_file.CAUSE.finding(
        "the system will not map the file: permissions, `noexec`, memory or a signature",
        "possible",
        notes=[settling.settle(command, sign)],
        fix=any_of(fix, Fix("build or download it again")),
    )
    return [refused]


def _damaged(case: LogCase) -> Finding:
    text = case.error.text.removeprefix(f"{case.path}: ")
    reason = next((reason for sign, reason in _DAMAGE.items() if sign in text), Refusal.DAMAGED)
    predicate, fix = corrupt_file.wording(reason)
    if case.is_linux:
        settle = settling.by_check(case)
    else:
        settle = settling.by_libraries(case, "cannot read the file")
    return corrupt_file.CAUSE.finding(
        f"the file {predicate}",
        "possible",
        notes=[settle],
        fix=fix or Fix("build or download it again; in a Git checkout, try `git lfs pull`"),
    )


def rank_windows_module(case: LogCase) -> list[Finding]:
    note = "Windows does not name the DLL that is missing, and it is seldom the file that it blames"
    name = case.library
    pair = [library.absent(case, name, note * (not name)), library.unreachable(case, name)]
    return [*pair, _made_for_another(case)]


def rank_windows_procedure(case: LogCase) -> list[Finding]:
    pair = [library.other_version(case), library.shadowed(case)]
    other = _made_for_another(case)
    return [other, *pair] if other.cause == "framework-version" else [*pair, other]


def rank_windows_failure(case: LogCase) -> list[Finding]:
    note = "an old Visual C++ runtime is the usual one"
    return [
        library.other_version(case, note=note),
        library.absent(case, ""),
        library.shadowed(case),
    ]


def _made_for_another(case: LogCase) -> Finding:
    subject = f"{case.error.module or ''} {case.path or ''}"
    if any(sign in subject for sign in _TORCH_EXTENSION):
        return build.other_release(case, PyTorch)
    return build.other_python(case)
