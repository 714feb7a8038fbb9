"""Messages with which the loader refuses a file itself."""

from symcheck.causes import corrupt_file, executable_stack, static_tls
from symcheck.causes.from_text import build_suspects as build
from symcheck.causes.from_text import library_suspects as library
from symcheck.causes.from_text import settling
from symcheck.causes.from_text.account import Account
from symcheck.causes.from_text.build_suspects import likely
from symcheck.frameworks.pytorch import PyTorch
from symcheck.loader import Refusal
from symcheck.logs import Platform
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


def _whole_path(account: Account) -> str:
    """The loader gives a dependency by its bare name."""
    path = account.path or "FILE"
    return f"FOLDER/{path}" if path.startswith("lib") and "/" not in path else path


def rank_static_tls(account: Account) -> list[Finding]:
    fixes = [static_tls.recompile_fix()]
    if account.error.platform is not Platform.MUSL:
        first = Fix("import the package that has it before any other")
        fixes[:0] = [static_tls.preload_fix(_whole_path(account)), first]
    settle = settling.settle(
        f"readelf -d {account.word(_whole_path(account))}", "shows `STATIC_TLS`"
    )
    summary = static_tls.CAUSE.summary
    return [static_tls.CAUSE.finding(summary, "likely", notes=[settle], fix=any_of(*fixes))]


def rank_executable_stack(account: Account) -> list[Finding]:
    cause = executable_stack.CAUSE
    command = f"readelf -lW {account.word(_whole_path(account))} | grep GNU_STACK"
    notes = [
        "SELinux and WSL 1 refuse it too" * ("Permission" in account.error.text),
        settling.settle(command, "shows `RWE`"),
    ]
    fix = executable_stack.stack_fix(_whole_path(account))
    return [cause.finding(cause.summary, "likely", notes=notes, fix=fix)]


def rank_architecture(account: Account) -> list[Finding]:
    found, needed = account.error.found or "", account.error.version
    message = None
    if found in ("ELFCLASS32", "ELFCLASS64"):
        bits = int(found[-2:])
        message = f"the file is {bits}-bit, but this Python is {96 - bits}-bit"
    elif found and needed:
        message = f"the file is for {found}, but this Python is for {needed}"
    foreign = library.foreign(account, message)
    may_be_damage = any(sign in account.error.text for sign in ("format error", "%1", "not a mach"))
    return [foreign, _damaged(account)] if may_be_damage else [likely(foreign)]


def rank_damage(account: Account) -> list[Finding]:
    damaged = _damaged(account)
    if "invalid ELF header" not in account.error.text:
        return [likely(damaged)]
    note = "a macOS or Windows binary, copied into a container or a function, gives this message"
    foreign = library.foreign(account, note=note)
    if account.file == "libc.so":  # glibc's is a linker script, and musl's the library
        return [library.other_libc(account, on_musl=False), damaged]
    return [damaged, foreign] if account.file.startswith("lib") else [foreign, damaged]


def rank_refusal(account: Account) -> list[Finding]:
    """No cause code stands for the system's own restrictions, so the note names them."""
    if "dlopen()ed" in account.error.text:
        return [likely(_damaged(account))]
    if account.is_linux:
        command, sign = f"findmnt -T {account.word(account.path)}", "shows `noexec`"
        fix = Fix("move it to a folder that allows execution, make it readable, or free memory")
    else:
        command, sign = f"codesign -v {account.word(account.path)}", "finds fault with it"
        fix = Fix("sign it again", commands=(f"codesign -f -s - {account.word(account.path)}",))
    refused = corrupt_file.CAUSE.finding(
        "the system will not map the file: permissions, `noexec`, memory or a signature",
        "possible",
        notes=[settling.settle(command, sign)],
        fix=any_of(fix, Fix("build or download it again")),
    )
    return [refused]


def _damaged(account: Account) -> Finding:
    text = account.error.text.removeprefix(f"{account.path}: ")
    reason = next((reason for sign, reason in _DAMAGE.items() if sign in text), Refusal.DAMAGED)
    predicate, fix = corrupt_file.wording(reason)
    if account.is_linux:
        settle = settling.by_check(account)
    else:
        settle = settling.by_libraries(account, "cannot read the file")
    return corrupt_file.CAUSE.finding(
        f"the file {predicate}",
        "possible",
        notes=[settle],
        fix=fix or Fix("build or download it again; in a Git checkout, try `git lfs pull`"),
    )


def rank_windows_module(account: Account) -> list[Finding]:
    note = "Windows does not name the DLL that is missing, and it is seldom the file that it blames"
    name = account.library
    pair = [library.absent(account, name, note * (not name)), library.unreachable(account, name)]
    return [*pair, _made_for_another(account)]


def rank_windows_procedure(account: Account) -> list[Finding]:
    pair = [library.other_version(account), library.shadowed(account)]
    other = _made_for_another(account)
    return [other, *pair] if other.cause == "framework-version" else [*pair, other]


def rank_windows_failure(account: Account) -> list[Finding]:
    note = "an old Visual C++ runtime is the usual one"
    return [
        library.other_version(account, note=note),
        library.absent(account, ""),
        library.shadowed(account),
    ]


def _made_for_another(account: Account) -> Finding:
    subject = f"{account.error.module or ''} {account.path or ''}"
    if any(sign in subject for sign in _TORCH_EXTENSION):
        return build.other_release(account, PyTorch)
    return build.other_python(account)
