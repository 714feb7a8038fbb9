"""The file was built for instructions that the processor lacks."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.libraries.instruction_sets import compiled_for, is_variant, level_of
from symcheck.formats.image import Image
from symcheck.leads.lead import Lead
from symcheck.loading.failures import Refusal, Refused
from symcheck.loading.objects import Loaded
from symcheck.logs.kinds import ErrorKind
from symcheck.packages.entry_points import expected_entries, module_name
from symcheck.remedies import confirming
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, Result, any_of
from symcheck.simulation.changes import Recompile
from symcheck.wording import listing

if TYPE_CHECKING:
    from symcheck.context.wheel_case import WheelCase

CAUSE = Cause(
    "cpu-level",
    "built for instructions that the processor lacks, or that the wheel's tag does not promise",
    """\
`-march=native` lets the compiler use every instruction of the machine that builds. On an older
processor, or in a virtual machine that hides some, the program dies with `Illegal instruction`.

If the file has a note of its x86-64 level, glibc refuses it, and that is an error. Otherwise
symcheck reads `-march` from debug information or `.GCC.command.line`. That gives a warning, since
nothing shows that such an instruction is ever run. A lone file that records neither is not judged.
Nor is one reported if only some of its sources have the option, or if it is named for a processor:
such code is chosen at run time.

A manylinux or musllinux tag promises only the first x86-64. A wheel that needs more gets a warning,
or a note if x86-64-v2 will do, as nearly every processor in use has that. A wheel's files are
also disassembled, from the init function and the constructors through direct calls: AVX-512 there
is a warning, unless that code asks the processor first.

Build it for the oldest processor that has to run it, or install a build that is.""",
)

_ELSEWHERE = Fix("run it on a newer processor; in a virtual machine, pass the host's through")


def _march_flag(level: int) -> str:
    return f"-march=x86-64-v{level}".removesuffix("-v1")


def _fix(case: Case, path: str, stale: Iterable[str] = ()) -> Fix:
    flag, removed = _march_flag(case.target.system.cpu_level), ("-march=native", *stale)
    change = Recompile(path, (flag,), remove_flags=tuple(dict.fromkeys(removed)))
    return remedy(case.platform, "build it for this processor", change, alternatives=[_ELSEWHERE])


def _level_headline(case: Case, path: str, needed: str) -> str:
    level = case.target.system.cpu_level
    return f"{case.naming(path)} needs an {needed} processor, but this one is x86-64-v{level}"


def explain(case: Case) -> Iterator[Explanation]:
    for failure in case.failures(Refused):
        if failure.reason is Refusal.CPU_LEVEL:
            path, needed = failure.path, failure.detail
            yield Explanation(
                _level_headline(case, path, needed),
                Basis.SEEN,
                notes=[f"it is at {case.describe(path)}" if path != case.path else None],
                fix=_fix(case, path, [f"-march={needed}", "-mneeded", f"-Wl,-z,{needed}"]),
                file=path,
                covers=[failure],
            )


def inspect(case: Case) -> Iterator[Explanation]:
    if not case.target.system.cpu_level:
        return
    refused = {f.path for f in case.attempt.load.failures if isinstance(f, Refused)}
    for loaded in case.attempt.load.new:
        found = None if loaded.path in refused else _explain_newer_cpu(case, loaded)
        if found and not is_variant(loaded.path):
            yield found._replace(severity="warning", file=loaded.path)


def _explain_newer_cpu(case: Case, loaded: Loaded) -> Explanation | None:
    system, note = case.target.system, "it loads, and dies with `Illegal instruction` if one is run"
    if loaded.image.cpu_level > system.cpu_level:  # musl and older glibc do not read the note
        message = _level_headline(case, loaded.path, f"x86-64-v{loaded.image.cpu_level}")
        return Explanation(message, Basis.LIKELY, notes=[note], fix=_fix(case, loaded.path))
    name, features = compiled_for(loaded.image)
    present = system.cpu_features
    if not present or not (lacking := features - present):
        return None
    predicate = (
        f"was built with `-march={name}`, but this processor lacks {listing(sorted(lacking))}"
    )
    fix = _fix(case, loaded.path, [f"-march={name}"])
    return Explanation(case.about(loaded, predicate), Basis.LIKELY, notes=[note], fix=fix)


def audit(case: "WheelCase", members: Sequence[Result], loads: bool) -> Iterator[Explanation]:
    tag = next((tag for tag in case.tags.machines if tag.libc), None)
    if tag is None or tag.architecture != "x86_64":
        return
    asked = {member: _beyond_baseline(image) for member, image in case.images.items()}
    beyond = {
        member: found
        for member, found in asked.items()
        if found and not is_variant(member) and not _is_conditional(case, member)
    }
    if users := [m for m in case.libraries if m not in beyond and _runs_avx512(case, m)]:
        yield Explanation(
            f"its import runs AVX-512 code, but `{tag.tag}` promises any x86-64 processor",
            Basis.LIKELY,
            "warning",
            notes=[f"that goes for {listing(users)}"],
            fix=_baseline_fix(("-march=native",)),
        )
    if not beyond:
        return
    flags = tuple(dict.fromkeys(flag for flag, _ in beyond.values()))
    yield Explanation(
        f"it was built with {listing(flags)}, but `{tag.tag}` promises any x86-64 processor",
        Basis.LIKELY,
        severity="note" if all(is_mild for _, is_mild in beyond.values()) else "warning",
        notes=[f"that goes for {listing(beyond)}"],
        fix=_baseline_fix(flags),
    )


def _baseline_fix(flags: tuple[str, ...]) -> Fix:
    return Fix("compile for the baseline", compile_flags=(_march_flag(1),), remove_flags=flags)


def _runs_avx512(case: "WheelCase", member: str) -> bool:
    entries = expected_entries(module_name(member), (3,))
    code = None if is_variant(member) else case.libraries[member].start_up_code(entries)
    return bool(code and code.uses_avx512()) and not _is_conditional(case, member)


def _beyond_baseline(image: Image) -> tuple[str, bool] | None:
    """Return a file's `-march` flag, if above the baseline, and whether it is at most v2."""
    if image.cpu_level > 1:  # glibc goes by this note, and refuses the file
        return _march_flag(image.cpu_level), False
    name, features = compiled_for(image)
    if not features and name != "native":
        return None
    return f"-march={name}", bool(features) and level_of(features) <= 2


def _is_conditional(case: "WheelCase", member: str) -> bool:
    identity = case.headers[member].identity
    return case.can_be_loaded and case.package_imports.is_conditional(identity)


@CAUSE.on(ErrorKind.MISSING_INSTRUCTIONS)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    error, rebuild = case.error, Fix("install a build for older processors, or build it here")
    is_signal = not error.version and ("Illegal" in error.text or "SIGILL" in error.text)
    wanted = f"`{error.version}`, which" if error.version else "instructions that"
    if is_signal:
        test = confirming.by_command(
            "python -X faulthandler SCRIPT", "ends in a package that was built elsewhere"
        )
    else:
        command = "lscpu" if case.is_linux else "sysctl machdep.cpu"
        test = confirming.by_command(command, "lacks them")
    yield Explanation(
        f"built for {wanted} this processor lacks",
        Basis.POSSIBLE if is_signal else Basis.LIKELY,
        notes=["a compiler's trap for a bug gives the same signal" if is_signal else None, test],
        fix=any_of(rebuild, _ELSEWHERE),
    )
