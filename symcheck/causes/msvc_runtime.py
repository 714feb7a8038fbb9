"""The Visual C++ runtime is absent or too old."""

import re
from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.libraries.msvc import CONSTEXPR_MUTEX, has_new_mutexes, older_runtime_flag
from symcheck.formats.kinds import Format
from symcheck.formats.names import without_vendor_hash
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import NotFound, Unresolved
from symcheck.loading.objects import ASSUMED
from symcheck.remedies import confirming
from symcheck.remedies.install import Installer
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, any_of
from symcheck.wording import dotted, listing

CAUSE = Cause(
    "msvc-runtime",
    "the Visual C++ runtime is absent or too old",
    """\
Python brings `vcruntime140.dll`, but not the C++ library `msvcp140.dll`, nor OpenMP's
`vcomp140.dll`. Most desktops have them from some other program, while a server or a container does
not. Where symcheck cannot see the machine, this is a note.

Install the Visual C++ Redistributable. A wheel can bundle the DLLs with `delvewheel repair`.

The first `msvcp140.dll` in a process serves every module. Code from Visual C++ 14.40 or later
crashes in `std::mutex` with an older one, such as PyQt5's, though no import is missing.""",
)
_WINGET_NAMES = {"x86_64": "x64", "i686": "x86"}


def _install_fix(machine: str) -> Fix:
    command = f"winget install Microsoft.VCRedist.2015+.{_WINGET_NAMES.get(machine, machine)}"
    return Fix("install the Visual C++ Redistributable", commands=(command,))


def _supply_fix(case: Case, names: list[str]) -> Fix:
    if not all("140" in name for name in names):
        return Fix("install the Visual C++ Redistributable of that year")
    fix = _install_fix(case.target.system.processor.architecture)
    if conda := Installer.conda_of(case):
        return any_of(remedy(case.platform, "install it", conda.install("vc14_runtime")), fix)
    return fix


def _is_redistributable(case: Case, name: str) -> bool:
    return bool(re.fullmatch(case.platform.libraries.redistributable, name))


def explain(case: Case) -> Iterator[Explanation]:
    missing = [f for f in case.failures(NotFound) if _is_redistributable(case, f.name)]
    if names := [failure.name for failure in missing]:
        symbols = [f for f in case.failures(Unresolved) if f.symbol.library in names]
        message = f"needs Visual C++'s {listing(names)}, which this Windows lacks"
        yield Explanation(
            case.about(missing[0].consumer, message),
            Basis.SEEN,
            fix=_supply_fix(case, names),
            symbols=(),
            file="",  # the fault is the machine's
            covers=[*missing, *symbols],
        )


def note_assumed(case: Case) -> Iterator[Explanation]:
    if case.platform.format is not Format.PE:
        return
    assumed = (one.name for one in case.attempt.load.scope if one.route == ASSUMED)
    if names := sorted(name for name in assumed if _is_redistributable(case, name)):
        bundle = Fix("bundle them, with `delvewheel repair`")
        is_new = any(has_new_mutexes(one.image) for one in case.attempt.load.new)
        yield Explanation(
            f"needs Visual C++'s {listing(names)}, which a clean Windows lacks",
            Basis.SEEN,
            "note",
            notes=[f"it crashes with one before {dotted(CONSTEXPR_MUTEX)}" if is_new else None],
            fix=any_of(_supply_fix(case, names), bundle),
            libraries=names,
        )


def inspect_mutexes(case: Case) -> Iterator[Explanation]:
    load = case.attempt.load
    for user in (one for one in load.new if has_new_mutexes(one.image)):
        for library in filter(None, (edge.provider for edge in load.after.edges[user])):
            is_runtime = without_vendor_hash(library.file_name.lower()) == "msvcp140.dll"
            if is_runtime and () < (version := library.image.file_version) < CONSTEXPR_MUTEX:
                built, first = dotted(user.image.linker_version), case.attempt.importer_of(library)
                message = (
                    f"was built with Visual C++ {built}, but gets the runtime of {dotted(version)}"
                )
                fixes = [Fix(f"import it before `{first}`")] if first else []
                macro = (older_runtime_flag(CONSTEXPR_MUTEX),)
                fixes += [Fix("replace that DLL with a current one"), Fix("compile it with", macro)]
                yield Explanation(
                    case.about(user, message),
                    Basis.LIKELY,
                    notes=[
                        f"it is {case.describe(library.path)}",
                        "it crashes when it locks a `std::mutex`",
                    ],
                    fix=any_of(*fixes),
                    file=library.path,
                )


@CAUSE.on(Suspicion.NO_MSVC_RUNTIME, Suspicion.OLD_MSVC_RUNTIME)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    message, fix = "needs the Visual C++ runtime, which is not installed", _install_fix("x86_64")
    if lead.topic is Suspicion.OLD_MSVC_RUNTIME:
        message = "gets a Visual C++ runtime that is older than its compiler"
        fix = any_of(fix, Fix("import it before a package that bundles an old one, as PyQt5 does"))
    yield Explanation(message, Basis.POSSIBLE, notes=[confirming.by_check(case)], fix=fix)
