"""The same function exists with another signature."""

from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case
from symcheck.evidence.known_libraries import is_runtime
from symcheck.evidence.linking import providers, rebuilt
from symcheck.evidence.near_misses import Miss, contrasts
from symcheck.frameworks.base import abi_flag
from symcheck.loading.objects import Loaded
from symcheck.remedies.build_systems import flag_fix
from symcheck.remedies.rebuilding import rebuild_fix, stale_build_commands
from symcheck.report import Fix
from symcheck.symbols import string_abi

CAUSE = Cause(
    "signature-mismatch",
    "the same function with other parameters, constness, inline namespace or C++ standard",
    """\
A C++ symbol spells out its namespaces and parameter types, so the smallest difference between the
header that was compiled and the library that is loaded makes another symbol. The declaration may
have a slip in it, or the headers may be another version's.

Flags can do it too. Under C++17, abseil and others turn their `string_view` and `optional` into the
standard ones, and clang's libc++ has its own `std::__1`. Build with the library's `-std` and
`-stdlib`.""",
)

_DIFFERENCES = {
    "cxx-standard": "was built for another C++ standard than {}",
    "standard-library": "was built with another C++ library (libc++ or libstdc++) than {}",
    "inline-namespace": "names another inline namespace than {} has",
    "abi-tag": "names another ABI tag than {} has",
    "constness": "differs in constness from the definition in {}",
    "parameters": "calls a function with other parameters than it has in {}",
}


def headline(difference: str, provider: str) -> str:
    return _DIFFERENCES[difference].format(provider)


def standard_fix(flag: str, extra: tuple[str, ...] = (), commands: tuple[str, ...] = ()) -> Fix:
    summary = "delete the old object files, then compile every source with"
    return flag_fix(summary, compile_flags=[flag, *extra], commands=commands)


def explain(case: Case) -> Iterator[Explanation]:
    for owner, failures in case.unresolved(lambda name: name.startswith("_Z")).items():
        libraries = providers(case, owner, failures, dropped=True)
        scope = [library for library in libraries if not is_runtime(library.path)]
        found = case.session.near_misses.find(failures, scope, _DIFFERENCES)
        if not case.is_complete(owner):  # the missing library may have that overload
            found = [miss for miss in found if miss.difference.kind == "cxx-standard"]
        if found:
            own = [
                miss for miss in found if (miss.provider is owner) == (found[0].provider is owner)
            ]
            yield _explanation(case, owner, own)


def _explanation(case: Case, owner: Loaded, misses: list[Miss]) -> Explanation:
    first = min(misses, key=lambda miss: list(_DIFFERENCES).index(miss.difference.kind))
    failures = [miss.failure for miss in misses]
    mended = rebuilt(case, owner, misses)
    fix = _fix(case, owner, first)
    provider = "the file itself" if first.provider is owner else case.title_of([first.provider])
    # Any overload would resolve, so only a difference that a flag makes is proof of anything.
    by_flag = bool(fix.compile_flags) and all(
        m.difference.kind == first.difference.kind for m in misses
    )
    finding = CAUSE.finding(
        case.about(owner, headline(first.difference.kind, provider)),
        case.proof(mended.scenario, failures) if by_flag else "likely",
        symbols=[miss.needed for miss in misses],
        contrasts=contrasts(miss.difference for miss in misses),
        notes=[
            f"the definition is in {case.describe(first.provider.path)}"
            * (first.provider is not owner),
            mended.note,
        ],
        fix=mended.complete(fix),
        subject=owner.path,
    )
    return Explanation(finding, failures, mended.scenario if by_flag else None)


def _fix(case: Case, owner: Loaded, miss: Miss) -> Fix:
    difference, stale = miss.difference, stale_build_commands(case, owner)
    if difference.kind == "cxx-standard":
        needed = difference.needs[difference.needs_span[0] :]
        standard = "-std=c++14" if needed.startswith("std::") else "-std=c++17"
        framework = case.framework_of(miss.provider)
        abi = (abi_flag(int(string_abi(miss.provided) == 1)),) if difference.string_abi_too else ()
        return standard_fix(framework.standard_flag if framework else standard, abi, stale)
    if difference.kind == "standard-library":
        if "St3__1" in miss.needed:
            return flag_fix(
                "compile and link without libc++", remove_flags=["-stdlib=libc++"], commands=stale
            )
        flags = ["-stdlib=libc++"]
        return flag_fix(
            "build it with clang++ and", compile_flags=flags, link_flags=flags, commands=stale
        )
    if miss.provider is owner:
        return Fix(
            "make the declaration match the definition, and rebuild every object", commands=stale
        )
    rebuild = rebuild_fix(
        case, owner, f"with the headers that `{miss.provider.file_name}` was built from"
    )
    return Fix(
        rebuild.summary,
        commands=rebuild.commands,
        alternatives=(Fix("correct the declaration, if it is your own"),),
    )
