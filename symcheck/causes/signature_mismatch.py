"""The same function exists with another signature."""

from collections.abc import Iterator, Sequence

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.symbols.linking import candidates
from symcheck.frameworks.base import abi_flag
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.objects import Loaded
from symcheck.platforms.platform import Platform
from symcheck.remedies import confirming
from symcheck.remedies.linking import dropped_note, with_dropped_linked
from symcheck.remedies.rebuilding import logged_rebuild_fix, rebuild_fix, stale_build_commands
from symcheck.remedies.remedy import remedy, with_changes
from symcheck.report.types import Fix, Trait, any_of
from symcheck.search.near_misses import Miss, contrasts, renames
from symcheck.simulation.changes import Recompile
from symcheck.symbols import is_cxx, string_abi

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
    Trait.NEEDS_COMPILER,
)

_LIBCXX = ("-stdlib=libc++",)

_DIFFERENCES = {
    "cxx-standard": "was built for another C++ standard than {}",
    "standard-library": "was built with another C++ library (libc++ or libstdc++) than {}",
    "inline-namespace": "names another inline namespace than {} has",
    "abi-tag": "names another ABI tag than {} has",
    "constness": "differs in constness from the definition in {}",
    "parameters": "calls a function with other parameters than it has in {}",
}


def _headline(difference: str, provider: str) -> str:
    return _DIFFERENCES[difference].format(provider)


def _standard_fix(platform: Platform, change: Recompile, commands: Sequence[str] = ()) -> Fix:
    summary = "delete the old object files, then compile every source with"
    return remedy(platform, summary, change, commands=commands)


def explain(case: Case) -> Iterator[Explanation]:
    for consumer, failures in case.unresolved(is_cxx).items():
        libraries = candidates(case, consumer, failures, dropped=True)
        scope = [library for library in libraries if not case.is_runtime(library)]
        found = case.session.near_misses.find(failures, scope, _DIFFERENCES)
        if not case.is_complete(consumer):  # the missing library may have that overload
            found = [miss for miss in found if miss.difference.kind == "cxx-standard"]
        if found:
            is_inside = found[0].provider is consumer
            own = [miss for miss in found if (miss.provider is consumer) == is_inside]
            yield _explanation(case, consumer, own)


def _explanation(case: Case, consumer: Loaded, misses: list[Miss]) -> Explanation:
    first = min(misses, key=lambda miss: list(_DIFFERENCES).index(miss.difference.kind))
    failures = [miss.failure for miss in misses]
    fix = _fix(case, consumer, first, Recompile(consumer.path, renames=renames(misses)))
    provider = "the file itself" if first.provider is consumer else case.title_of([first.provider])
    # Any overload would resolve, so only a difference that a flag makes is proof of anything.
    by_flag = bool(fix.compile_flags) and all(
        m.difference.kind == first.difference.kind for m in misses
    )
    return Explanation(
        case.about(consumer, _headline(first.difference.kind, provider)),
        Basis.TESTABLE if by_flag else Basis.LIKELY,
        contrasts=contrasts(miss.difference for miss in misses),
        notes=[
            f"the definition is in {case.describe(first.provider.path)}"
            if first.provider is not consumer
            else "",
            dropped_note(misses),
        ],
        fix=with_dropped_linked(case, consumer, misses, fix),
        covers=failures,
    )


def _fix(case: Case, consumer: Loaded, miss: Miss, change: Recompile) -> Fix:
    """Return the fix, with the flags that remove the difference if there are any."""
    platform, difference = case.platform, miss.difference
    stale = stale_build_commands(case, consumer)
    if difference.kind == "cxx-standard":
        needed = difference.needs[difference.needs_span[0] :]
        standard = "-std=c++14" if needed.startswith("std::") else "-std=c++17"
        framework = case.framework_of(miss.provider)
        abi = [abi_flag(int(string_abi(miss.provided) == 1))] if difference.string_abi_too else []
        flags = (framework.standard_flag if framework else standard, *abi)
        return _standard_fix(platform, change._replace(compile_flags=flags), stale)
    if difference.kind == "standard-library":
        if "St3__1" in miss.needed:
            summary = "compile and link without libc++"
            change = change._replace(remove_flags=_LIBCXX)
        else:
            summary = "build it with clang++ and"
            change = change._replace(compile_flags=_LIBCXX, link_flags=_LIBCXX)
        return remedy(platform, summary, change, commands=stale)
    if miss.provider is consumer:
        summary = "make the declaration match the definition, and rebuild every object"
        return remedy(platform, summary, change, commands=stale)
    rebuild = rebuild_fix(
        case, consumer, f"with the headers that `{miss.provider.file_name}` was built from"
    )
    return any_of(
        with_changes(platform, rebuild, change), Fix("correct the declaration, if it is your own")
    )


@CAUSE.on(Suspicion.OTHER_STANDARD)
def read_standard(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    kind, standard = lead.framework, lead.version
    assert kind and standard
    sign = f"gives `{standard}`, or any standard but that of the build"
    yield Explanation(
        _headline("cxx-standard", kind.title),
        Basis.POSSIBLE,
        notes=[
            "abseil's `string_view` and `optional` are the standard types only from C++17 on",
            confirming.by_command(f"symcheck flags {kind.module} --cflags", sign),
        ],
        fix=_standard_fix(case.platform, Recompile(case.file, (standard,))),
    )


@CAUSE.on(Suspicion.OTHER_SIGNATURE, Suspicion.OTHER_CXX_LIBRARY)
def read_signature(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    difference = "parameters" if lead.topic is Suspicion.OTHER_SIGNATURE else "standard-library"
    yield Explanation(
        _headline(difference, "its library"),
        Basis.POSSIBLE,
        notes=[confirming.by_check(case)],
        fix=logged_rebuild_fix(case, "with the headers and flags that the library was built with"),
    )
